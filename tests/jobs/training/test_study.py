import numpy as np
import pytest

from ids_core.demo.simulate import simulate_flows
from ids_core.jobs.training import experiments
from ids_core.jobs.training.fit import open_fitter
from ids_core.jobs.training.snapshot import order_run
from ids_core.jobs.training.study import paired_test
from ids_core.jobs.training.study_record import Scores
from tests.trained import run_over, simulated_rows, tiny_settings, tiny_workspace


def test_a_study_screens_compares_searches_and_can_be_adopted(ids, home, monkeypatch, request):
    for name, value in (tiny_settings | {"IDS_TRAINING__EPOCHS": "4"}).items():
        monkeypatch.setenv(name, value)
    simulate_flows(900, 0).write_csv(home / "flows.csv")
    ids("ingest", home / "flows.csv")
    ws = request.getfixturevalue("workspace")
    before = order_run(ws, "cicflow")

    found = ids("study", "--json").json
    assert found["stack_against"].keys() == {"forest", "xgboost", "catboost", "cnn", "dnn", "tabnet", "mlp"}
    assert all(len(folds) == 2 and folds[0]["macro_auc"] > 0.5 for folds in found["learners"].values())
    assert (len(found["treatments"]), len(found["trials"])) == (8, 2)
    assert order_run(ws, "cicflow").id == before.id

    printed = ids("study", "--adopt").out
    assert "tabnet" in printed
    assert "SIMULATED" in printed
    assert order_run(ws, "cicflow").plan.dnn.model_dump(mode="json") == found["dnn"]
    assert ids("study", "--reset").status == 0
    assert order_run(ws, "cicflow").id == before.id
    assert ids("study", "--recipe", "paper", "--adopt").status == 1


def test_a_folds_meta_learner_never_sees_that_folds_votes(home, monkeypatch):
    ws = tiny_workspace(home, folds=3)
    fitter = open_fitter(ws, run_over(ws, simulated_rows(600)))
    shape = 3, len(fitter.run.classes)
    votes = [np.full((np.sum(fitter.training.folds == k), *shape), k / 8, np.float32) for k in range(3)]
    seen, fit_meta = [], experiments.fit_meta
    monkeypatch.setattr(
        experiments,
        "fit_meta",
        lambda votes, *rest: seen.append(set(votes.ravel() * 8)) or fit_meta(votes, *rest),
    )
    experiments.screen_stack(fitter, votes)
    assert seen == [{1, 2}, {0, 2}, {0, 1}]


def test_winning_all_five_folds_gives_the_papers_p_value():
    def folds(*areas):
        return [Scores(accuracy=1, precision=1, recall=1, f1=1, macro_f1=1, macro_auc=area) for area in areas]

    stack = folds(0.99, 0.98, 0.97, 0.96, 0.95)
    test = paired_test(stack, folds(0.9, 0.9, 0.9, 0.9, 0.9))
    assert (test.statistic, test.p_value, test.folds_won) == (0, pytest.approx(0.0625), 5)
    assert paired_test(stack, stack).p_value == 1
