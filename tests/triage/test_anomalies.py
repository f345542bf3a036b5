from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from ids_core.settings.report import ReportSettings
from ids_core.sources.schema import ACTOR, ANOMALY, BATCH, ENVELOPE, ROW, TARGET, TARGET_PORT, TIME
from ids_core.triage.anomalies import incident_confidence
from ids_core.triage.grouping import ATTACK, CONFIDENCE, HISTORY, RULE, group_alerts

START = datetime(2026, 1, 5, tzinfo=UTC)


def incidents(alerts, label=ANOMALY, **settings):
    """Alerts are (actor, target, port, hour, confidence)."""
    rows = pl.DataFrame(
        [(a, t, port, START + timedelta(hours=hour), sure) for a, t, port, hour, sure in alerts],
        schema=[ACTOR, TARGET, TARGET_PORT, TIME, CONFIDENCE],
        orient="row",
    ).with_columns(
        **{ROW: pl.int_range(pl.len()), BATCH: pl.lit("b"), ATTACK: pl.lit(label), HISTORY: False},
        **{RULE: pl.lit(None, pl.Int64)},
    )
    rows = pl.concat([ENVELOPE.to_frame(), rows], how="diagonal_relaxed")
    return group_alerts(rows, "zeek", {"b": "conn.log"}, ReportSettings(**settings)).incidents


def test_one_hosts_services_are_separate_incidents_with_separate_fingerprints():
    found = incidents([("bot", f"t{target}", port, 0, 0.8) for port in (23, 80) for target in range(5)])
    assert sorted((one.shape, one.ports) for one in found) == [("fan-out", (23,)), ("fan-out", (80,))]
    assert len({one.fingerprint for one in found}) == 2


def test_a_port_scan_and_a_slow_beacon_are_one_incident_each():
    scan = [("scanner", "victim", port, 0, 0.8) for port in range(100)]
    beacon = [("bot", "master", 443, 3 * hour, 0.8) for hour in range(8)]
    assert sorted(one.alerts for one in incidents(scan + beacon)) == [8, 100]


def test_beyond_the_limit_the_least_confident_are_gathered_and_named_attacks_are_not():
    alerts = [(f"a{n}", f"t{n}", 1000 + n, 0, 0.51) for n in range(30)] + [("thief", "drop", 22, 0, 0.95)]
    alerts += [("bot", "master", 443, 0, 0.55)] * 20
    found = incidents(alerts, max_anomalies=2)
    assert {one.actors for one in found if one.shape != "scattered"} == {("thief",), ("bot",)}
    assert [one.alerts for one in found if one.shape == "scattered"] == [30]
    assert len(incidents(alerts, "DDoS", max_anomalies=2)) == 32


def test_confidence_grows_with_the_margin_and_with_the_alerts():
    confidence = incident_confidence(np.array([0.6, 0.7, 0.7]), np.array([1, 1, 100]))
    assert confidence[0] == 0.6
    assert confidence[0] < confidence[1] < confidence[2] < 1
