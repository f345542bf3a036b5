import shutil

import numpy as np
import pandas as pd
import polars as pl
import pytest
from safetensors.numpy import load, save

from ids_core.demo.simulate import simulate_flows
from ids_core.errors import NightshiftError, StorageError
from ids_core.explain.detector import explain
from ids_core.federated.stages import SURVEY
from ids_core.jobs.federating import federation_runs as runs
from ids_core.jobs.federating.federation import federate, merge_stage, start_run
from ids_core.jobs.federating.site import site_step
from ids_core.jobs.federating.site_ledger import list_spending
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.release.champion import load_champion
from ids_core.jobs.workspace import Workspace
from ids_core.settings import Settings
from ids_core.settings.federation import FederationSettings
from ids_core.storage import keys
from ids_core.storage.folder import FolderStore
from tests.sites import CLASSES, SHORT, site_home
from tests.trained import simulated_rows

SITES = ("north", "south", "west")


@pytest.fixture(scope="module")
def ingested(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sites")
    for seed, site in enumerate(SITES):
        site_home(folder / site, seed)
    return folder


class Federation:
    """A coordinator with no rows, and sites that each have a home and settings of their own."""

    def __init__(self, folder):
        self.folder = folder
        self.coordinator = self.machine("coordinator", sites={site: {"rows": 1500} for site in SITES})
        self.exchange = runs.open_exchange(self.coordinator)

    def machine(self, name, **given):
        shared = {"exchange": str(self.folder / "exchange"), "source": "cicflow", "classes": CLASSES, **SHORT}
        settings = FederationSettings(**shared | {"site": name} | given)
        return Workspace(Settings.model_construct(home=self.folder / name, threads=1, federation=settings))

    def step(self, run, stage, *sites, **given):
        return [site_step(self.machine(site, **given), run.source, run.id, stage, site) for site in sites]

    def merge(self, run, stage):
        return merge_stage(self.coordinator, run.source, run.id, stage)

    def surveyed(self):
        run = start_run(self.coordinator)
        self.step(run, SURVEY, *SITES)
        self.merge(run, SURVEY)
        return run

    def spent(self, site):
        return [batch.epsilon for batch in list_spending(self.machine(site))]

    def charges(self, site):
        return [key for key in self.machine(site).store.keys(keys.privacy_ledger()) if "enrolment" not in key]


@pytest.fixture
def sites(ingested, tmp_path):
    return Federation(shutil.copytree(ingested, tmp_path / "federation"))


def test_a_round_waits_for_a_quorum_and_the_run_resumes_there_without_paying_twice(sites):
    run = sites.surveyed()
    sites.step(run, "round-01", "north")
    with pytest.raises(NightshiftError, match=r"1 of 3 sites, and needs 2\. south, west: no answer"):
        sites.merge(run, "round-01")

    assert start_run(sites.coordinator).id == run.id
    sent = sites.exchange.read(run.update_key("round-01", "north"))
    for stage in (SURVEY, "round-01"):
        sites.step(run, stage, "north", "south")
        merged = sites.merge(run, stage)
    assert (merged.sites, merged.absent) == (["north", "south"], {"west": "no answer"})
    assert sites.exchange.read(run.update_key("round-01", "north")) == sent
    assert [len(sites.charges(site)) for site in SITES] == [2, 2, 1]

    assert start_run(sites.coordinator, restart=True).id != run.id
    assert [(r.status, r.stages_done) for r in runs.list_runs(sites.coordinator)] == [
        ("unfinished", 0),
        ("given up", 2),
    ]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda sent: sent + bytes(10_000), "oversized"),
        (lambda sent: save({name: array * np.inf for name, array in load(sent).items()}), "non-finite"),
    ],
)
def test_a_bad_update_is_named_and_left_out(sites, spoil, cause):
    run = start_run(sites.coordinator)
    sites.step(run, SURVEY, *SITES)
    key = run.update_key(SURVEY, "south")
    sites.exchange.write(key, spoil(sites.exchange.read(key)))
    assert sites.merge(run, SURVEY).sites == ["north", "west"]
    (notice,) = runs.list_runs(sites.coordinator)[0].notices
    assert "south" in notice
    assert f"rejected as {cause}" in notice


def fail_writes(monkeypatch, when):
    write = FolderStore.write

    def failing(store, key, content):
        if when(store.url(key)):
            raise StorageError("away")
        write(store, key, content)

    monkeypatch.setattr(FolderStore, "write", failing)


def test_nothing_leaves_a_site_whose_ledger_cannot_be_charged(sites, monkeypatch):
    run = start_run(sites.coordinator)
    fail_writes(monkeypatch, lambda url: "privacy-ledger" in url and SURVEY in url)
    with pytest.raises(StorageError, match="north failed"):
        sites.step(run, SURVEY, "north")
    assert sites.exchange.keys(run.key()) == [run.key(runs.PLAN)]


def test_a_retry_that_draws_new_noise_is_charged_and_the_run_still_keeps_to_its_epsilon(sites, monkeypatch):
    run = sites.surveyed()
    with monkeypatch.context() as crash:
        fail_writes(crash, lambda url: url.endswith("round-01.safetensors"))
        with pytest.raises(StorageError):
            sites.step(run, "round-01", "north")
    absences = {}
    for stage in run.plan.stages[1:]:
        sites.step(run, stage, "north", "south", "west")
        absences[stage] = "north" in sites.merge(run, stage).absent
    assert absences == {"round-01": False, "round-02": True, "calibration": False, "evaluation": False}
    assert sum("round-01" in key for key in sites.charges("north")) == 2
    assert sites.spent("north") == sites.spent("south") == [pytest.approx(2.995, abs=0.005)]
    assert not [key for key in sites.machine("north").store.keys("federation") if key.endswith(".parquet")]


def test_spent_rows_are_left_out_and_a_site_with_none_left_is_skipped(sites):
    sites.surveyed()
    before = sites.spent("north")
    run = start_run(sites.coordinator, restart=True)
    site_home(sites.folder / "south", seed=9, rows=300)
    north, south = sites.step(run, SURVEY, "north", "south", lifetime_epsilon=3.05)
    assert (north, south) == ([runs.NOTICES["spent"]], [runs.NOTICES["some spent"]])
    assert sites.spent("north") == before
    assert sites.spent("south") == pytest.approx(2 * before)  # the old batch once, and the new one once

    sites.step(run, SURVEY, "west")
    assert sites.spent("west")[0] > before[0]
    assert "lifetime privacy budget" in sites.merge(run, SURVEY).absent["north"]


def test_two_runs_at_once_cannot_pass_the_lifetime_limit_between_them(sites):
    first = sites.surveyed()
    second = start_run(sites.coordinator, restart=True)
    sites.step(second, SURVEY, *SITES)
    sites.merge(second, SURVEY)
    notices = [sites.step(run, "round-01", "north", lifetime_epsilon=2.8)[0] for run in (first, second)]
    assert notices == [[], [runs.NOTICES["spent"]]]
    assert sites.spent("north")[0] <= 2.8


def test_a_site_keeps_its_own_limit_whatever_the_plan_says(sites):
    run = start_run(sites.coordinator)
    assert sites.step(run, SURVEY, "north", epsilon=1) == [[runs.NOTICES["over the run's limit"]]]
    budget = run.plan.budget.model_copy(
        update={"survey": run.plan.budget.survey.model_copy(update={"noise": 0})}
    )
    quiet = run.model_copy(update={"plan": run.plan.model_copy(update={"budget": budget})})
    sites.exchange.write_record(run.key(runs.PLAN), quiet)
    assert sites.step(run, SURVEY, "south") == [[runs.NOTICES["over the run's limit"]]]
    assert not [key for key in sites.exchange.keys(run.key()) if key.endswith(".safetensors")]


def test_a_step_runs_only_at_its_site_and_never_keeps_rows_in_the_exchange(sites):
    run = start_run(sites.coordinator)
    with pytest.raises(NightshiftError, match="this machine is not the site south"):
        site_step(sites.machine("north"), run.source, run.id, SURVEY, "south")
    north = sites.machine("north")
    north.settings = north.settings.model_copy(update={"store": str(sites.folder / "exchange")})
    with pytest.raises(NightshiftError, match="keeps its rows in the exchange"):
        site_step(north, run.source, run.id, SURVEY, "north")
    with pytest.raises(NightshiftError, match="trigger the ids_federate DAG"):
        federate(sites.coordinator)


def test_the_cause_of_a_failure_stays_at_the_site(sites):
    run, store = start_run(sites.coordinator), sites.machine("north").store
    (part,) = (key for key in store.keys(keys.batch("cicflow")) if key.endswith(".parquet"))
    store.write(part, "damaged")
    with pytest.raises(NightshiftError) as caught:
        sites.step(run, SURVEY, "north")
    assert part not in str(caught.value)
    assert caught.value.__context__ is None
    assert part in store.read(run.key("north", "survey-error.txt")).decode()


def test_sites_share_an_exchange_on_s3(sites, s3_workspace):
    shared = {"exchange": s3_workspace.settings.store, "exchange_endpoint": s3_workspace.settings.s3_endpoint}
    coordinator = sites.machine("coordinator", sites={"north": {"rows": 1500}}, **shared)
    run = start_run(coordinator)
    sites.step(run, SURVEY, "north", **shared)
    assert merge_stage(coordinator, run.source, run.id, SURVEY).sites == ["north"]
    assert s3_workspace.store.exists(run.update_key(SURVEY, "north"))


def test_simulated_sites_train_a_model_that_scores_explains_and_meets_the_next(
    ids, home, monkeypatch, tmp_path
):
    import mlflow.pyfunc

    monkeypatch.setenv("IDS_FEDERATION__ROUNDS", "5")
    monkeypatch.setenv("IDS_FEDERATION__LOCAL_STEPS", "3")
    site_home(home, seed=0, rows=6000)
    first = ids("federate", "--simulate-sites", 3, "--json").json
    assert (first["version"], first["epsilon"], first["delta"], first["promoted"]) == (1, 3, 1e-5, True)
    assert first["metrics"]["accuracy"] > 0.82  # always saying Benign gives 0.75

    later, out = tmp_path / "later.csv", tmp_path / "scores.csv"
    simulate_flows(600, seed=1).write_csv(later)
    assert ids("evaluate", later, "--model", "federated", "--json").json["accuracy"] > 0.82
    assert ids("score", later, "--model", "federated", "--out", out).status == 0
    ws, scores = Workspace(), pl.read_csv(out)
    model = ws.registry.address(ws.registry.champion("cicflow-federated"), "model")
    served = mlflow.pyfunc.load_model(model).predict(pd.read_csv(later))
    for column in ("attack_probability", "anomaly_score"):
        np.testing.assert_allclose(served[column], scores[column], atol=1e-3)

    detector = load_champion(ws, "cicflow", "federated").detector
    shap = explain(detector, detector.encoder.matrix(simulated_rows(50, seed=2)))
    np.testing.assert_allclose(shap.base + shap.values.sum(axis=1), shap.output, atol=0.02)
    (incident, *_) = ids("report", "--json").json["incidents"]
    assert incident["label"] in CLASSES

    monkeypatch.setenv("IDS_FEDERATION__PARTITION", "host")
    second = ids("federate", "--simulate-sites", 2)
    assert "version 2" in second.out
    assert len(ids("models", "show", 2, "--model", "federated", "--json").json["verdict"]["checks"]) == 3
    # Dealing the rows out anew renews nobody's budget, and sites that share no row do not add up.
    (batch,) = ids("federate", "--ledger", "--json").json["batches"]
    assert (batch["runs"], batch["epsilon"]) == (2, pytest.approx(4.45, abs=0.1))
    assert "finished" in ids("federate", "--ledger").out

    monkeypatch.setenv("IDS_FEDERATION__LIFETIME_EPSILON", "5")
    spent = ids("federate", "--simulate-sites", 2)
    assert spent.status == 1
    assert "lifetime privacy budget" in spent.err


def test_what_cannot_be_federated_gets_one_message(ids, workspace, tmp_path):
    assert "no sites are configured" in ids("federate").err
    assert "nothing has been ingested" in ids("federate", "--simulate-sites", 2).err
    assert ids("federate", "--simulate-sites", 0).status == 2
    simulate_flows(30, labelled=False).write_csv(file := tmp_path / "flows.csv")
    ingest(workspace, [file])
    assert "at least one class of attack" in ids("federate", "--simulate-sites", 2).err
