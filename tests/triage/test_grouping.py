from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.intake.rows import iter_batch
from ids_core.settings.report import ReportSettings
from ids_core.sources.schema import ACTOR, BATCH, BENIGN, LABEL, ROW, TARGET, TIME
from ids_core.storage.batches import list_batches
from ids_core.triage.grouping import ATTACK, CONFIDENCE, HISTORY, RULE, group_alerts
from ids_core.triage.incident import INCIDENT, LISTED
from tests.nights import START, alert, alerts_of


def group(alerts, **settings):
    frame = alerts if isinstance(alerts, pl.DataFrame) else alerts_of(alerts)
    files = dict.fromkeys(frame[BATCH], "conn.log")
    return group_alerts(frame, "edge", files, ReportSettings(**settings))


def test_a_scan_of_a_thousand_ports_is_one_incident():
    (scan,) = group([alert(port=port, minute=port / 100) for port in range(1, 1001)]).incidents
    assert (scan.shape, scan.alerts, scan.port_count, len(scan.ports)) == ("pair", 1000, 1000, LISTED)
    assert (scan.first_time, scan.last_time) == (
        START + timedelta(seconds=0.6),
        START + timedelta(minutes=10),
    )


def test_a_flood_from_a_thousand_sources_is_one_incident_that_lists_the_busiest_first():
    alerts = [alert(actor=f"a{n}") for n in range(1000)] + [alert(actor="a777")] * 5
    (flood,) = group(alerts).incidents
    assert (flood.shape, flood.actor_count, flood.target_count, flood.actors[0]) == (
        "fan-in",
        1000,
        1,
        "a777",
    )


def test_a_sweep_over_many_targets_is_one_incident():
    (sweep,) = group([alert(target=f"t{n}") for n in range(300)]).incidents
    assert (sweep.shape, sweep.actor_count, sweep.target_count) == ("fan-out", 1, 300)


@pytest.mark.parametrize(
    "other",
    [{"actor": "b", "target": "y"}, {"actor": "b"}, {"label": "DDoS"}, {"minute": 61}, {"history": True}],
)
def test_unrelated_attacks_stay_apart(other):
    incidents = group([alert()] * 50 + [alert(**other)] * 50).incidents
    assert [incident.alerts for incident in incidents] == [50, 50]


def test_one_shared_actor_does_not_chain_two_floods():
    alerts = [alert(actor=f"{target}{n}", target=target) for target in "xy" for n in range(100)]
    alerts += [alert(actor="both", target=target) for target in "xy"]
    assert sorted((i.targets, i.actor_count) for i in group(alerts).incidents) == [
        (("x",), 101),
        (("y",), 101),
    ]


def test_a_slow_attack_with_no_long_pause_is_one_incident():
    assert len(group([alert(minute=59 * step) for step in range(24)]).incidents) == 1


def test_logs_with_no_addresses_are_grouped_by_label_and_time():
    bare = {"actor": None, "target": None, "port": None}
    alerts = [alert(**bare, minute=minute) for minute in (0, 1, 500, None, None)]
    incidents = group([*alerts, alert(**bare, label="DDoS")]).incidents
    assert sorted((i.label, i.alerts) for i in incidents) == [
        ("DDoS", 1),
        *[("Portscan", n) for n in (1, 2, 2)],
    ]
    assert {(i.actors, i.actor_count, i.ports, i.port_count) for i in incidents} == {((), 0, (), 0)}
    assert sum(incident.first_time is None for incident in incidents) == 1


def test_an_incident_points_to_its_raw_rows_and_its_most_confident_alert():
    alerts = [
        alert(minute=9 - n, confidence=0.99 if n == 3 else 0.6, signatures=["ET SCAN"]) for n in range(9)
    ]
    (incident,) = group(alerts).incidents
    assert [pivot.row for pivot in incident.pivots] == [9, 8, 7, 6, 5]
    assert incident.representative.model_dump() == {
        "batch": "batch",
        "file": "conn.log",
        "row": 4,
        "line": 5,
        "reference": "uid4",
    }
    assert (incident.confidence, incident.sensor_alerts) == (0.99, ("ET SCAN",))


def test_an_attack_that_returns_has_a_new_id_and_the_same_fingerprint():
    def flood(batch, first):
        alerts = alerts_of([alert(actor=f"a{n}") for n in range(first, first + 9)], batch)
        return group(alerts).incidents[0]

    monday, tuesday = flood("monday", 0), flood("tuesday", 100)
    assert monday.id != tuesday.id
    assert monday.fingerprint == tuesday.fingerprint != group([alert()]).incidents[0].fingerprint


def test_past_the_limit_the_smallest_incidents_are_gathered_and_no_alert_is_dropped():
    alerts = [alert(actor=f"a{n}", target=f"t{n}") for n in range(1, 21) for _ in range(n)]
    found = sorted((i.shape, i.alerts) for i in group(alerts, max_incidents=2).incidents)
    assert found == [("pair", 19), ("pair", 20), ("scattered", sum(range(19)))]


def test_no_alerts_give_no_incidents():
    assert group([]).incidents == []


_ALERTS = st.builds(
    alert,
    label=st.sampled_from(["DDoS", "Portscan"]),
    actor=st.sampled_from([*"abcde", None]),
    target=st.sampled_from([*"vwxyz", None]),
    minute=st.none() | st.integers(0, 300),
)


@given(st.lists(_ALERTS, min_size=1, max_size=60))
def test_every_alert_is_in_one_incident_with_one_hub_whatever_the_order(alerts):
    frame = alerts_of(alerts)
    grouped = group(frame)
    assert grouped.incidents == group(frame.reverse()).incidents
    assert sorted(grouped.alerts[ROW]) == frame[ROW].to_list()
    for incident in grouped.incidents:
        own = grouped.alerts.filter(pl.col(INCIDENT) == incident.id)
        assert (len(own), set(own[ATTACK])) == (incident.alerts, {incident.label})
        assert min(own[ACTOR].n_unique(), own[TARGET].n_unique()) == 1
        assert (own[TIME].diff().max() or timedelta()) <= timedelta(minutes=60)
        assert incident.actor_count == own[ACTOR].drop_nulls().n_unique()


def true_attacks(workspace, file):
    (result,) = ingest(workspace, [file])
    (batch,) = list_batches(workspace.store, result.source)
    attacks = pl.concat(iter_batch(workspace, batch)).filter(pl.col(LABEL) != BENIGN)
    fixed = {ATTACK: pl.col(LABEL), CONFIDENCE: 1.0, HISTORY: False, RULE: pl.lit(None, pl.Int64)}
    return attacks.with_columns(**fixed)


@pytest.mark.parametrize(
    "file",
    [
        "cicids2017-improved/later.csv.gz",
        "zeek/iot23-malware-34.conn.log.gz",
        *[f"zeek/ctu-host-{host}.conn.log.gz" for host in "abc"],
        "ton-iot/linux-process.csv.gz",
    ],
)
def test_real_attacks_give_a_hundred_times_fewer_incidents_than_alerts(workspace, datasets, file):
    attacks = true_attacks(workspace, datasets / file)
    incidents = group(attacks).incidents
    assert 100 * len(incidents) <= len(attacks) == sum(incident.alerts for incident in incidents)
    assert {incident.label for incident in incidents} == set(attacks[LABEL])


def test_real_attacks_on_different_hosts_with_one_label_stay_apart(workspace, datasets):
    files = [datasets / f"zeek/ctu-host-{host}.conn.log.gz" for host in "ab"]
    ingest(workspace, files)
    rows = [
        chunk for batch in list_batches(workspace.store, "zeek") for chunk in iter_batch(workspace, batch)
    ]
    attacks = pl.concat(rows, how="diagonal").filter(pl.col(LABEL) != BENIGN)
    # Some attackers hit both hosts, and here they do so on the same day.
    same_day = pl.col(TIME) - pl.col(TIME).min().over(BATCH) + pl.lit(datetime(2026, 1, 1, tzinfo=UTC))
    fixed = {ATTACK: pl.lit("Attack"), CONFIDENCE: 1.0, HISTORY: False, RULE: pl.lit(None, pl.Int64)}
    incidents = group(attacks.with_columns(same_day, **fixed)).incidents
    assert sorted((i.targets, i.alerts) for i in incidents) == [
        (("147.32.81.167",), 4201),
        (("147.32.83.234",), 3373),
    ]
