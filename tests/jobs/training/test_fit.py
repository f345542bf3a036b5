from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from ids_core.features.splits import KEY, PARTS, VERDICT
from ids_core.jobs.training.fit import fit_fold, fit_model, open_fitter
from ids_core.jobs.training.runs import load_candidate, load_fit, read_part
from ids_core.sources.schema import BATCH, BENIGN, LABEL, ROW
from tests.trained import run_over, simulated_rows, small_detector, tiny_workspace


@pytest.fixture(scope="module")
def rows():
    return simulated_rows().with_columns(**{BATCH: pl.lit("batch"), VERDICT: False})


def trained(ws, rows, model="stack", **options):
    run = run_over(ws, rows, **options)
    fit_model(ws, run, model)
    return run, load_candidate(ws, run, model)


def test_the_same_rows_and_seed_give_the_same_stack_in_any_order_of_steps(home, rows):
    ws = tiny_workspace(home)
    run = run_over(ws, rows.reverse())
    for fold in reversed(range(run.folds)):
        fit_fold(ws, run, fold)
    fit_model(ws, run, "stack")
    assert load_candidate(ws, run, "stack").score(rows).equals(small_detector("stack").score(rows))

    seconds = load_fit(ws, run, "stack").seconds
    fit_model(ws, run, "stack")
    assert load_fit(ws, run, "stack").seconds == seconds
    assert not small_detector("stack").has_seen(read_part(ws, run, "test")).any()


def test_nothing_of_a_held_out_fold_reaches_its_members(home, rows):
    ws = tiny_workspace(home)
    fitter = open_fitter(ws, run_over(ws, rows))
    altered = fitter.training.rows.with_columns(
        pl.when(pl.col("_fold") == 0).then(12_345.0).otherwise("Flow Duration").alias("Flow Duration")
    )
    other = replace(fitter, training=replace(fitter.training, rows=altered))
    ours, theirs = (each.enlarged(each.outside(0)) for each in (fitter, other))
    assert len(ours) > 1.5 * len(fitter.outside(0))
    np.testing.assert_array_equal(ours.matrix, theirs.matrix)


def test_classes_of_one_to_ten_rows_train_and_are_recognised(home, rows):
    rare = [
        rows.filter(pl.col(LABEL) == BENIGN)
        .head(size)
        .with_columns(
            **{LABEL: pl.lit(f"Rare {size}"), ROW: pl.col(ROW) + 10_000 * size},
            **{name: pl.lit(100.0 * size) for name in ("URG Flag Count", "CWR Flag Count", "ECE Flag Count")},
        )
        for size in (1, 2, 10)
    ]
    _, detector = trained(tiny_workspace(home, boosting_rounds=15), pl.concat([rows, *rare]))
    scores = detector.score(pl.concat(rare))
    assert (scores["predicted_label"] == pl.concat(rare)[LABEL]).mean() > 0.8


@pytest.mark.parametrize("model", ["stack", "dnn"])
def test_a_false_positive_verdict_removes_that_false_alarm_and_no_more(model, home, rows):
    new = simulated_rows(4000, seed=3).with_columns(**{BATCH: pl.lit("new"), VERDICT: True})
    before = small_detector(model).score(new)
    benign, attacks = new[LABEL] == BENIGN, new.filter(pl.col(LABEL) != BENIGN)
    # A harmless tool that behaves much as an attack does.
    lookalikes = attacks.with_columns(**{LABEL: pl.lit(BENIGN), "FWD Init Win Bytes": 777.0})
    scores = small_detector(model).score(lookalikes)
    harmless = lookalikes[scores["attack_probability"].arg_max()]
    assert small_detector(model).score(harmless)["alert"][0]

    ws = tiny_workspace(home, epochs=None, boosting_rounds=15)
    _, after = trained(ws, pl.concat([rows, harmless]), model)
    assert after.score(harmless).select("predicted_label", "alert").row(0) == (BENIGN, False)
    assert after.score(attacks)["alert"].mean() > before.filter(~benign)["alert"].mean() - 0.05


def test_the_alert_threshold_keeps_to_the_budget_on_new_rows(home, rows):
    benign = simulated_rows(4000, seed=3).filter(pl.col(LABEL) == BENIGN)
    _, loose = trained(tiny_workspace(home, false_alarm_budget=0.2), rows, "dnn")
    assert small_detector("stack").score(benign)["alert"].mean() < 0.01
    assert small_detector("dnn").score(benign)["alert"].mean() < loose.score(benign)["alert"].mean() < 0.2


def test_the_papers_recipe_splits_at_random_and_balances_fully(home, rows):
    ws = tiny_workspace(home, epochs=2)
    run, dnn = trained(ws, rows.head(1200), "dnn", recipe="paper")
    train, calibration, test = (read_part(ws, run, part) for part in PARTS)
    assert (len(calibration), len(test)) == (0, pytest.approx(360, abs=5))
    assert (dnn.network.recipe.scaling, dnn.network.recipe.loss) == ("minmax", "focal")
    assert len(dnn.class_thresholds) == len(run.classes)

    fitter = open_fitter(ws, run)
    assert len(set(np.bincount(fitter.enlarged(fitter.outside(0)).labels))) == 1
    fit_model(ws, run, "stack")
    stack = load_candidate(ws, run, "stack")
    assert set(stack.trained_keys) == set(train[KEY])
    assert (stack.score(test)["predicted_label"] == test[LABEL]).mean() > 0.85
