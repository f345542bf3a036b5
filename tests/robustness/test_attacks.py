from functools import cache

import numpy as np
import polars as pl
import pytest

from ids_core.explain.detector import explain
from ids_core.robustness.assessment import assess_attacks
from ids_core.robustness.attacks import attacked_matrix
from ids_core.robustness.box import Box
from ids_core.robustness.sample import draw_sample
from ids_core.robustness.stability import sample_stability
from ids_core.settings.robustness import RobustnessSettings
from ids_core.sources.schema import LABEL
from tests.trained import simulated_rows, small_detector

SETTINGS = RobustnessSettings(epsilon=0.05, restarts=1, queries=24, sweep=(0.001,), explained_rows=30)


@cache
def unseen():
    return simulated_rows(1500, seed=7)


def sample_for(kind, rows=150):
    return draw_sample(small_detector(kind), [unseen()], rows, 0)


@pytest.mark.parametrize("kind", ["dnn", "stack"])
def test_box_attacks_stay_in_the_box_and_restarts_are_the_strongest_by_gradient(kind):
    detector, sample = small_detector(kind), sample_for(kind)
    least, most = Box.of(detector.encoder, SETTINGS.epsilon).around(sample.matrix)
    right = {"clean": detector.predict(sample.matrix) == sample.truth}
    for attack in ("fgsm", "pgd", "restarts", "query"):
        attacked = attacked_matrix(detector, sample.matrix, sample.truth, SETTINGS, 0, attack)
        assert ((least <= attacked) & (attacked <= most)).all()
        right[attack] = detector.predict(attacked) == sample.truth
        assert right[attack].sum() < right["clean"].sum()
    assert (right["restarts"] <= right["pgd"] & right["fgsm"]).all()


def test_the_realistic_attacker_never_raises_a_score_or_touches_a_benign_row():
    detector, sample = small_detector("stack"), sample_for("stack")
    attacked = attacked_matrix(detector, sample.matrix, sample.truth, SETTINGS, 0, "realistic")
    before, after = (detector.probabilities(rows)[:, 0] for rows in (sample.matrix, attacked))
    assert (attacked[sample.truth == 0] == sample.matrix[sample.truth == 0]).all()
    assert (after >= before - 1e-5).all()
    assert after.mean() > before.mean()


def test_a_sample_keeps_rare_classes_and_the_mix_whatever_the_chunks():
    detector = small_detector("dnn")
    rows = unseen().with_columns(
        pl.when(pl.int_range(pl.len()) == 900).then(pl.lit("New")).otherwise(LABEL).alias(LABEL)
    )
    whole, chunked = (draw_sample(detector, chunks, 60, 0) for chunks in ([rows], rows.iter_slices(170)))
    counts = dict(rows.group_by(LABEL).len().iter_rows())
    assert len(whole) == 60
    assert dict(zip(whole.classes, np.bincount(whole.truth, whole.weights), strict=True)) == pytest.approx(
        counts
    )
    assert (whole.matrix == chunked.matrix).all()
    np.testing.assert_allclose(whole.weights, chunked.weights)


def test_stability_explains_the_clean_prediction_even_after_it_flips():
    detector = small_detector("dnn")
    robustness, explained = assess_attacks(
        detector, sample_for("dnn"), SETTINGS.model_copy(update={"epsilon": 0.3}), 0
    )
    clean, sample = explained.predicted["clean"], explained.sample
    attacked = attacked_matrix(
        detector, sample.matrix, sample.truth, SETTINGS.model_copy(update={"epsilon": 0.3}), 0
    )
    assert (explained.predicted["pgd"] != clean).any()
    np.testing.assert_allclose(
        explained.explanations["pgd"].values, explain(detector, attacked, clean).values, atol=1e-3
    )
    assert robustness.sweep[0.3]["pgd"].macro_f1 == robustness.conditions["pgd"].macro_f1
    assert robustness.sweep[0.001]["pgd"].macro_f1 > robustness.conditions["pgd"].macro_f1
    assert robustness.class_stability("Benign", "realistic").stability == 1
    assert robustness.metrics()["pgd_stability"] == min(
        c.stability for c in robustness.conditions["pgd"].classes.values()
    )


def test_a_rows_stability_falls_as_the_box_grows():
    detector, matrix = small_detector("dnn"), sample_for("dnn", 20).matrix
    narrow, wide = (
        sample_stability(detector, matrix, detector.predict(matrix), RobustnessSettings(epsilon=epsilon))
        for epsilon in (1e-12, 0.2)
    )
    for attack in ("fgsm", "pgd"):
        assert narrow[attack].stability.shape == (20,)
        assert narrow[attack].stability.mean() > 0.95 > wide[attack].stability.mean()
