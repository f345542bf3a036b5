"""The DAGs, really run by Airflow against a store on S3. Each test carries on from the one before."""

import os
import sqlite3
from contextlib import closing
from unittest.mock import patch

import pytest

from ids_core.jobs.training.study import STEPS
from ids_core.jobs.training.train import due_sources
from ids_core.jobs.workspace import Workspace
from ids_core.reporting.night import DIGEST, RECORD, Night
from ids_core.service.embedded import EmbeddedAirflow
from ids_core.service.environment import airflow_environment
from ids_core.storage import keys
from ids_core.storage.batches import list_batches, list_quarantined
from tests.registered import QUICK, flows


@pytest.fixture(scope="module")
def site(tmp_path_factory, s3_server):
    home = tmp_path_factory.mktemp("site")
    (home / "landing").mkdir()
    store = {"IDS_STORE": "s3://dag-runs", "IDS_S3_ENDPOINT": s3_server, "IDS_INGEST__SETTLE_SECONDS": "0"}
    small = {"IDS_ANOMALY__STEPS": "20", "IDS_TRAINING__STUDY_ROWS": "300"}
    with patch.dict(os.environ, QUICK | store, IDS_HOME=str(home), **small):
        ws, environment = Workspace(), airflow_environment(home)
    ws.store.client.create_bucket(Bucket="dag-runs")
    with EmbeddedAirflow(environment) as airflow:
        yield ws, airflow, home / "landing"


def report_triggers(ws):
    """How often `ids_retrain` has emitted the asset on which `ids_report` is scheduled."""
    with closing(sqlite3.connect(ws.settings.home / "airflow" / "airflow.db")) as database:
        query = """select count(*) from asset_event join dag_schedule_asset_reference using (asset_id)
                   where source_dag_id = 'ids_retrain' and dag_id = 'ids_report'"""
        return database.execute(query).fetchone()[0]


def last_night(ws):
    return keys.night(file=ws.store.folders(keys.night())[-1])


def test_a_bad_file_is_quarantined_and_a_repeated_one_stored_once(site):
    ws, airflow, landing = site
    flows(0).write_csv(landing / "monday.csv")
    flows(0).write_csv(landing / "monday-again.csv.gz", compression="gzip")
    flows(5, rows=50).drop("Flow Duration").write_csv(landing / "broken.csv")

    outcome = airflow.run("ids_ingest")

    assert (outcome.state, outcome.tasks["announce"]) == ("success", ["success"])
    assert [batch.rows_accepted for batch in list_batches(ws.store, "cicflow")] == [2000]
    assert len(list_quarantined(ws.store)) == 1
    assert len(list(landing.iterdir())) == 3


def test_a_failed_retrain_fails_its_run_and_still_starts_the_report(site):
    ws, airflow, _ = site
    outcome = airflow.run("ids_retrain", {"source": "no-such-source"})
    assert outcome.state == "failed"
    assert report_triggers(ws) == 1


def test_a_retrain_promotes_every_first_model(site):
    ws, airflow, _ = site
    outcome = airflow.run("ids_retrain")
    assert (outcome.state, outcome.tasks["fit_fold"]) == ("success", ["success", "success"])
    assert [ws.registry.champion(f"cicflow-{model}").number for model in ("stack", "dnn", "anomaly")] == [
        1
    ] * 3
    assert report_triggers(ws) == 2


def test_a_retrain_with_nothing_new_skips_and_still_starts_the_report(site):
    ws, airflow, _ = site
    outcome = airflow.run("ids_retrain")
    assert (outcome.state, outcome.tasks["snapshot"]) == ("success", ["skipped"])
    assert len(ws.registry.versions("cicflow-stack")) == 1
    assert report_triggers(ws) == 3


def test_the_report_publishes_the_nights_attacks(site):
    ws, airflow, landing = site
    flows(1, rows=600).drop("Label").write_csv(landing / "tuesday.csv")

    assert airflow.run("ids_ingest").state == airflow.run("ids_report").state == "success"

    night = ws.store.read_record(f"{last_night(ws)}/{RECORD}", Night)
    assert {"DDoS", "Portscan"} <= {case.incident.label for case in night.cases}
    assert b"203.0.113.7" in ws.store.read(f"{last_night(ws)}/{DIGEST}")


def test_running_the_night_again_changes_nothing(site):
    ws, airflow, _ = site
    before = ws.store.versions()
    again = airflow.run("ids_ingest"), airflow.run("ids_report", {"date": last_night(ws).split("/")[-1]})
    assert [outcome.state for outcome in again] == ["success", "success"]
    assert ws.store.versions() == before


def test_a_study_runs_every_experiment(site):
    ws, airflow, _ = site
    outcome = airflow.run("ids_study", {"adopt": True})
    assert (outcome.state, outcome.tasks["experiment"]) == ("success", ["success"] * len(STEPS))
    assert due_sources(ws, model="dnn")["classifier"] == ["cicflow"]
