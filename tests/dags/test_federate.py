"""The real DAG over three sites, one of which never answers, and a search of all that left the other two."""

import json
import re
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from safetensors.numpy import load_file, save_file

from ids_core.features.fingerprints import row_keys
from ids_core.federated.enrolment import LOT, draw_lots
from ids_core.jobs.federating.federation_runs import list_runs
from ids_core.jobs.intake.history import read_parts
from ids_core.jobs.workspace import Workspace
from ids_core.service.embedded import EmbeddedAirflow
from ids_core.service.environment import airflow_environment
from ids_core.settings import Settings
from ids_core.sources.schema import ACTOR, LABEL, REFERENCE, TARGET
from ids_core.storage.batches import list_batches
from tests.sites import CLASSES, FEATURES, site_home

SETTINGS = """
[federation]
source = "cicflow"
exchange = "exchange"
classes = {classes}
rounds = 1
local_steps = 2
[federation.sites]
north = {{ rows = 3000, store = "{sites}/north/store" }}
south = {{ rows = 3000, store = "{sites}/south/store", queue = "behind-the-firewall" }}
west = {{ rows = 1000 }}
"""
NAMES = [column.name for column in FEATURES.columns]


def workspace_at(home):
    return Workspace(Settings.model_construct(home=home))


@pytest.fixture(scope="module")
def federated(tmp_path_factory):
    sites, home = tmp_path_factory.mktemp("sites"), tmp_path_factory.mktemp("coordinator")
    for seed, (site, rows) in enumerate({"north": 2917, "south": 3163}.items()):
        site_home(sites / site, seed, rows)
    with EmbeddedAirflow(airflow_environment(home)) as airflow:
        (home / "ids.toml").write_text('federation.site = "north"')
        unconfigured = airflow.run("ids_federate")
        (home / "ids.toml").write_text(SETTINGS.format(classes=json.dumps(CLASSES), sites=sites))
        return sites, home, unconfigured, airflow.run("ids_federate")


def test_the_run_is_skipped_where_no_sites_are_configured(federated):
    unconfigured = federated[2]
    assert unconfigured.state == "success"
    assert {state for states in unconfigured.tasks.values() for state in states} == {"skipped"}


def test_a_sites_worker_finds_its_tasks_without_the_coordinators_settings(federated):
    *_, at_site, at_coordinator = federated
    assert {task for task in at_coordinator.tasks if "north" in task} < at_site.tasks.keys()


def test_each_step_is_on_its_sites_queue_and_the_run_survives_a_missing_site(federated):
    _, home, _, outcome = federated
    assert outcome.state == "success"
    assert {task.partition(".")[2] for task in outcome.failed} == {"site-west"}
    with closing(sqlite3.connect(home / "airflow" / "airflow.db")) as database:
        queues = dict(
            database.execute("SELECT task_id, queue FROM task_instance WHERE task_id LIKE 'round-01%'")
        )
    assert queues == {
        "round-01.site-north": "site-north",
        "round-01.site-south": "behind-the-firewall",
        "round-01.site-west": "site-west",
        "round-01.merge": "default",
    }
    (run,) = list_runs(workspace_at(home))
    assert (run.status, run.model_version) == ("finished", 1)
    assert run.notices == ["west took no part in any stage: no answer"]
    assert [round(site.run_epsilon, 1) for site in run.ledgers.values()] == [3, 3]


class Secrets:
    """A site's rows and exact statistics, in the forms in which a file could hold them."""

    def __init__(self, home):
        ws = workspace_at(home)
        (batch,) = list_batches(ws.store, "cicflow")
        rows = draw_lots(pl.concat(read_parts(ws, batch)))
        self.matrix = rows.select(NAMES).fill_null(0).to_numpy().astype(float)
        training = rows[LOT].to_numpy() % 5 != 0
        parts = (
            self.matrix,
            self.matrix[training],
            self.matrix[training & (rows[LABEL] == "Benign").to_numpy()],
        )
        statistics = np.array(
            [of(part, axis=0) for part in parts for of in (np.min, np.max, np.mean, np.std)]
        )
        self.statistics = distinctive(statistics)
        self.counts = {len(rows), int(training.sum()), *batch.labels.values()}

        values = np.concatenate([distinctive(self.matrix), self.statistics])
        self.words = {*rows[REFERENCE], *rows[ACTOR], *rows[TARGET], batch.id, batch.file.rpartition("/")[2]}
        self.words |= set(map(repr, values.tolist()))
        # Eight bytes at any offset: a double, a hash, or two neighbouring features as singles.
        singles = np.concatenate([self.matrix, statistics]).astype(np.float32)
        pairs = np.stack([singles[:, :-1], singles[:, 1:]], axis=-1).reshape(-1, 2)
        pairs = pairs[np.isin(pairs, values.astype(np.float32)).all(axis=1)]
        hashes = rows[LOT].to_numpy(), row_keys(rows, FEATURES.columns)
        self.patterns = np.unique(
            np.concatenate([values.view(np.uint64), pairs.view(np.uint64)[:, 0], *hashes])
        )

    def found_in(self, file):
        content = file.read_bytes()
        found = self.words & set(re.findall(r"[\w.-]+", content.decode("latin-1")))
        for offset in range(8):
            eights = np.frombuffer(content[offset:], np.uint64, max(0, len(content) - offset) // 8)
            nearest = self.patterns.take(np.searchsorted(self.patterns, eights), mode="clip")
            found |= set(eights[nearest == eights].tolist())
        return found


def distinctive(values):
    """Those with too many digits to turn up by chance."""
    values = np.unique(values[np.isfinite(values)])
    return values[(values > 10) & (values.round(6) != values)]


def test_no_row_or_exact_statistic_is_in_anything_that_left_a_site(federated, tmp_path):
    sites, home, *_ = federated
    files = [file for file in home.rglob("*") if file.is_file()]
    names = {file.name for file in files}
    assert {
        "airflow.db",
        "embedded.log",
        "mlflow.db",
        "nightshift.db",
        "card.html",
        "north.safetensors",
    } <= names
    assert not [name for name in names if name.endswith((".parquet", ".gz", ".zip", ".npz"))]  # unsearchable

    for site in ("north", "south"):
        secrets = Secrets(sites / site)
        assert {str(file): found for file in files if (found := secrets.found_in(file))} == {}
        for file in home.glob(f"exchange/**/sites/{site}.safetensors"):
            for array in load_file(file).values():
                assert (array == array.round()).mean() < 0.3, file  # an exact count is whole
        for file in home.glob(f"exchange/**/sites/{site}.json"):
            assert not secrets.counts & set(map(int, re.findall(r"\b(?<!\.)\d{3,}\b", file.read_text())))

    # The search does find a line of the log, one row, and the features' means.
    assert secrets.found_in(next((sites / "south").glob("*.csv")))
    for leak in (secrets.matrix[secrets.matrix[:, 2].argmax()], secrets.matrix.mean(axis=0)):
        save_file({"leak": leak.astype(np.float32)}, tmp_path / "leak")
        assert secrets.found_in(tmp_path / "leak")


def test_xcom_holds_only_the_runs_name(federated):
    home = federated[1]
    with closing(sqlite3.connect(home / "airflow" / "airflow.db")) as database:
        values = {value for (value,) in database.execute("SELECT value FROM xcom_v2")}
    (run,) = list_runs(workspace_at(home))
    assert values == {json.dumps(each) for each in ("cicflow", run.id, {"source": "cicflow", "run": run.id})}
