import json
import re
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest

from ids_core.errors import StorageError
from ids_core.jobs.audit import list_entries, verify_audit
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.nightly import report as steps
from ids_core.jobs.nightly.incidents import list_incidents
from ids_core.jobs.nightly.report import report
from ids_core.jobs.workspace import Workspace
from ids_core.reporting.night import RECORD, Night, file_name
from ids_core.storage import keys
from ids_core.storage.batches import list_batches
from ids_core.storage.folder import FolderStore
from ids_core.storage.incidents import Filter
from tests.nights import few, land, reporting_home

TODAY = datetime.now(UTC).date()
YESTERDAY, TOMORROW = TODAY - timedelta(days=1), TODAY + timedelta(days=1)


class Killed(BaseException):
    pass


@pytest.fixture
def ws(home, monkeypatch):
    return reporting_home(home, monkeypatch)


def record(ws, day=TODAY):
    return ws.store.read_record(keys.night(day, RECORD), Night)


def everything(ws):
    objects = {key: ws.store.read(key) for folder in ("reports", "audit") for key in ws.store.keys(folder)}
    return objects, list_entries(ws, limit=10_000)


def kinds(result):
    return [concern.kind for concern in result.concerns if concern.blind]


def test_a_night_gives_verified_reports_for_exactly_the_alerts_that_scoring_raises(ws, ids, tmp_path):
    file = land(ws, "night.csv", rows=600)
    outcome = ids("report", "--json")
    assert (outcome.status, outcome.json["date"]) == (0, TODAY.isoformat())
    incidents = outcome.json["incidents"]
    assert ids("score", file, "--out", tmp_path / "scores.csv").status == 0
    assert sum(one["alerts"] for one in incidents) == pl.read_csv(tmp_path / "scores.csv")["alert"].sum()
    assert [one["severity"] for one in incidents] == sorted(
        (one["severity"] for one in incidents), reverse=True
    )

    flood = max((one for one in incidents if one["label"] == "DDoS"), key=lambda one: one["alerts"])
    assert re.fullmatch(r"\d\d hosts → 10\.20\.1\.80, port 80", flood["route"])
    assert ids("verify", flood["report"], "--evidence", flood["evidence"]).status == 0
    stages = [entry["action"] for entry in list_entries(ws, flood["id"])]
    assert stages == ["detect", "retrieve", "score", "draft", "verify", "decide"]

    digest = Path(outcome.json["digest"])
    page = digest.read_text(encoding="utf-8")
    assert page.count('class="signals"') == len(incidents)
    assert "already known, so they raise no incident" in page
    for address in set(re.findall(r'(?:href|src)="([^"]*)"', page)):
        assert (
            f'id="{address[1:]}"' in page if address.startswith("#") else (digest.parent / address).is_file()
        )
    assert {file_name(batch.file): batch.use for batch in record(ws).batches} == {
        "night-0.csv": "learnt",
        "night.csv": "scored",
    }


def test_the_row_explained_is_the_row_that_the_incident_points_to(ws):
    flows = pl.read_csv(land(ws, "night.csv"))
    report(ws)
    for case in record(ws).cases:
        row = flows.row(case.incident.representative.line - 2, named=True)
        signals = json.loads(ws.store.read(case.key("evidence.json")))["signals"]
        assert row["Flow ID"] == case.incident.representative.reference
        assert signals[0]["value"] == pytest.approx(row[signals[0]["feature"]], rel=1e-3)


def test_training_logs_alone_are_replayed_and_do_not_make_later_attacks_recurring(ws):
    first = report(ws)
    assert first.headline.startswith("No new traffic")
    assert {one.label for one in first.incidents} == {"DDoS", "Portscan", "DoS Slowloris", "SSH-Patator"}
    assert all(one.history for one in first.incidents)

    land(ws, "night.csv", change=few)
    new = [one for one in report(ws).incidents if not one.history]
    assert new
    assert not any(one.recurring for one in new)


def test_running_a_night_again_changes_nothing(ws):
    land(ws, "night.csv", change=few)
    first, before = report(ws), everything(ws)
    assert report(Workspace()) == first
    assert everything(ws) == before

    Path(first.digest).unlink()
    report(ws)
    assert everything(ws) == before


def test_a_file_that_arrives_later_today_is_added_and_tomorrow_is_told_of_it(ws):
    land(ws, "night.csv", change=few)
    first = {one.id for one in report(ws).incidents}
    land(ws, "late.csv", seed=2, change=few)
    both = report(ws).incidents
    late = [one for one in both if one.id not in first]
    assert first < {one.id for one in both}
    assert max(late, key=lambda one: one.alerts).recurring
    assert record(ws).edition == 2

    tomorrow = report(ws, TOMORROW)
    assert (tomorrow.incidents, kinds(tomorrow)) == ([], ["silent"])
    listed = {case.incident.id for _, case in record(ws, TOMORROW).backlog.listed}
    assert {one.id for one in late if one.decision != "auto-close"} <= listed


def test_a_past_night_is_final_and_a_late_file_is_in_the_next(ws):
    land(ws, "night.csv", change=few)
    first, before = report(ws, YESTERDAY), everything(ws)
    land(ws, "late.csv", seed=2, change=few)
    again = report(ws, YESTERDAY)
    assert (again.incidents, again.waiting, everything(ws)) == (first.incidents, 1, before)
    assert report(ws).incidents
    assert [file_name(batch.file) for batch in record(ws).batches] == ["late.csv"]


def test_with_no_logs_the_digest_is_published_and_blind(workspace, ids):
    outcome = ids("report")
    assert (outcome.status, record(workspace).headline) == (0, "Blind night: nothing was scored")
    assert "No logs have been accepted" in outcome.err


def test_batches_wait_for_the_first_model(ws, home):
    land(ws, "early.csv", change=few)
    registry = (home / "mlflow.db").rename(home / "not-yet.db")
    blind = report(Workspace(), YESTERDAY)
    assert (blind.incidents, kinds(blind), blind.failures, blind.waiting) == ([], ["no-model"], [], 2)
    registry.replace(home / "mlflow.db")
    seeing = report(Workspace())
    assert (bool(seeing.incidents), kinds(seeing), seeing.waiting) == (True, [], 0)


def test_a_quarantined_file_is_shown_on_one_night(ws, home):
    (home / "empty.csv").touch()
    ingest(ws, [home / "empty.csv"])
    land(ws, "night.csv", change=few)
    assert kinds(report(ws)) == ["quarantine"]
    assert kinds(report(ws, TOMORROW)) == ["silent"]


def test_a_damaged_batch_is_named_and_waits_while_the_rest_is_reported(ws, ids):
    land(ws, "damaged.csv", seed=2, change=few)
    land(ws, "night.csv", change=few)
    part = next(
        batch for batch in list_batches(ws.store, "cicflow") if file_name(batch.file) == "damaged.csv"
    ).part_keys[0]
    whole = ws.store.read(part)
    ws.store.write(part, whole[:100])
    outcome = ids("report", "--json")
    assert (outcome.status, outcome.json["waiting"]) == (1, 1)
    assert outcome.json["incidents"]
    assert "damaged.csv" in Path(outcome.json["digest"]).read_text(encoding="utf-8")

    ws.store.write(part, whole)
    mended = report(ws)
    assert (mended.waiting, mended.failures, kinds(mended)) == (0, [], [])


def test_a_batch_that_can_never_be_scored_can_be_given_up(ws, ids):
    land(ws, "lost.csv", change=few)
    lost = list_batches(ws.store, "cicflow")[-1]
    ws.store.write(lost.part_keys[0], "")
    assert ids("report", "--give-up", "nope").status == 1
    outcome = ids("report", "--give-up", lost.id, "--json")
    assert (outcome.status, outcome.json["waiting"]) == (0, 0)
    assert "never to be scored: lost.csv" in outcome.err
    assert list_entries(ws, lost.id)[-1]["action"] == "give-up"


def test_labelled_attacks_that_raise_no_alert_are_counted(ws):
    def with_tunnel(flows):
        tunnel = pl.when(pl.col("Dst Port") == 53, pl.col("Label") == "BENIGN").then(pl.lit("DNS tunnel"))
        return few(flows).with_columns(Label=tunnel.otherwise("Label"))

    rows = pl.read_csv(land(ws, "night.csv", labelled=True, change=with_tunnel))
    (concern,) = [concern for concern in report(ws).concerns if concern.kind == "missed"]
    assert f"DNS tunnel {(rows['Label'] == 'DNS tunnel').sum()}" in concern.text


def test_the_digest_is_published_while_the_registry_is_away(ws, monkeypatch):
    land(ws, "night.csv", change=few)

    def away(*_):
        raise StorageError("MLflow did not answer")

    with monkeypatch.context() as patch:
        patch.setattr(type(ws.registry), "champion", away)
        blind = report(ws)
    assert (kinds(blind), blind.failures) == (["failed"], ["cicflow: MLflow did not answer"])
    assert report(ws).incidents


def test_an_llm_that_is_away_loses_no_report_and_its_prompts_are_audited(ws, monkeypatch):
    land(ws, "night.csv", change=few)
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{refusing.getsockname()[1]}/v1"
        llm = {"provider": "openai", "model": "local", "base_url": address, "retries": 0}
        monkeypatch.setenv("IDS_LLM", json.dumps(llm))
        night = report(Workspace())
    assert (night.failures, [concern.kind for concern in night.concerns]) == ([], ["drafts"])
    prompts = [entry for entry in list_entries(ws, night.incidents[0].id) if entry["action"] == "prompt"]
    assert night.incidents[0].label in prompts[0]["detail"]["prompt"]
    assert prompts[0]["detail"]["failure"]


def test_shifted_ordinary_traffic_is_drift_and_attacks_are_not(ws):
    def slower(flows):
        timing = pl.selectors.matches("IAT|Duration|Flow Time")
        return flows.with_columns(timing * 50, pl.selectors.matches("/s$") / 50)

    land(ws, "usual.csv", rows=600)
    land(ws, "slow.csv", rows=600, seed=2, change=slower)
    report(ws)
    drifted = {file_name(batch.file): batch.drift.drifted for batch in record(ws).batches if batch.drift}
    assert drifted["usual.csv"] == 0
    assert drifted["slow.csv"] >= 5


@pytest.mark.parametrize(
    ("file", "times", "retry_on"),
    [
        ("manifest.json", 1, TODAY),
        ("report.json", 1, TODAY),
        ("head.json", 1, TOMORROW),
        ("1.json", 1, TOMORROW),
        ("head.json", 2, TODAY),
        ("digest.html", 1, TOMORROW),
    ],
)
def test_a_run_killed_at_any_step_loses_and_doubles_nothing(ws, monkeypatch, file, times, retry_on):
    """It dies as it is about to write a file. The audit's head is written just after each commit."""
    land(ws, "night.csv", change=few)
    writes, real = Counter(), FolderStore.write

    def write(store, key, content):
        writes[file_name(key)] += 1
        if writes[file] >= times:
            raise Killed
        real(store, key, content)

    def run_steps():
        steps.triage(ws)
        steps.publish(ws)

    with monkeypatch.context() as patch:
        patch.setattr(FolderStore, "write", write)
        with pytest.raises(Killed):
            run_steps()
    report(Workspace(), retry_on)

    days = [day for day in (TODAY, TOMORROW) if ws.store.exists(keys.night(day, "digest.html"))]
    cases = [case for day in days for case in record(ws, day).cases]
    (batch,) = [batch for day in days for batch in record(ws, day).batches if batch.use == "scored"]
    assert sum(case.incident.alerts for case in cases) == batch.alerts > 0
    assert all(ws.store.exists(case.key("report.json")) for case in cases)
    actions = Counter(entry["action"] for entry in list_entries(ws, limit=10_000))
    assert (actions["detect"], actions["publish"], verify_audit(ws).problems) == (len(cases), len(days), [])


def test_two_runs_at_once_report_each_incident_once(ws):
    land(ws, "night.csv", change=few)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(report, [Workspace(), Workspace()])
    assert first.incidents == second.incidents
    assert list_incidents(ws, Filter(), 1)[0] == len(first.incidents) > 0


def test_the_steps_of_the_dag_publish_to_s3(home, s3_workspace, monkeypatch):
    reporting_home(home, monkeypatch)
    land(s3_workspace, "night.csv", change=few)
    day = TODAY.isoformat()
    scored = [
        steps.score_source(s3_workspace, source) for source in steps.sources_to_report(s3_workspace, day)
    ]
    counts, published = steps.triage(s3_workspace, day), steps.publish(s3_workspace, day)
    assert json.loads(json.dumps([scored, counts, published]))
    assert published["digest"] == f"s3://{s3_workspace.store.bucket}/nightshift/reports/{day}/digest.html"
    assert published["incidents"] == counts["cicflow"] > 0
    assert scored[0]["alerts"] == sum(case.incident.alerts for case in record(s3_workspace).cases)
    assert (steps.sources_to_report(s3_workspace, day), verify_audit(s3_workspace).problems) == ([], [])
