import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from ids_core.evaluation.assessment import threshold_warnings
from ids_core.evaluation.curves import trace_curves
from ids_core.evaluation.intervals import auc_interval, rate_interval
from ids_core.evaluation.metrics import confusion_matrix, kappa, macro_auc, macro_f1, measure
from ids_core.evaluation.predictions import Predictions

CLASSES = ("Benign", "DoS", "Scan", "Worm")


def guesses(seed, rows=300, weighted=True, skill=2.0):
    """Noisy predictions whose rounded probabilities tie often."""
    random = np.random.default_rng(seed)
    truth = np.append(np.arange(4), random.choice(4, rows - 4, p=[0.6, 0.25, 0.12, 0.03]))
    odds = np.exp(np.round(random.normal(size=(rows, 4)) + skill * np.eye(4)[truth]))
    weights = random.integers(1, 9, rows) if weighted else None
    labels = pl.Series(np.array(CLASSES)[truth])
    return Predictions.of(CLASSES, labels, odds / odds.sum(axis=1, keepdims=True), weights=weights)


@settings(max_examples=12)
@given(seed=st.integers(0, 10_000), rows=st.integers(5, 300), weighted=st.booleans())
def test_figures_agree_with_scikit_learn(seed, rows, weighted):
    said = guesses(seed, rows, weighted)
    found, weight = measure(said), {"sample_weight": said.weights}
    for average in ("macro", "weighted"):
        expected = reference.precision_recall_fscore_support(
            said.truth, said.predicted, average=average, zero_division=0, **weight
        )
        figures = [getattr(found, f"{average}_{name}") for name in ("precision", "recall", "f1")]
        assert figures == pytest.approx(expected[:3])
    one_hot = np.eye(4)[said.truth]
    assert found.macro_auc == pytest.approx(reference.roc_auc_score(one_hot, said.probabilities, **weight))
    assert found.macro_average_precision == pytest.approx(
        reference.average_precision_score(one_hot, said.probabilities, **weight)
    )
    assert found.accuracy == pytest.approx(reference.accuracy_score(said.truth, said.predicted, **weight))
    assert found.attack_f1 == pytest.approx(reference.f1_score(said.attack, said.alert, **weight))
    assert found.brier == pytest.approx(
        reference.brier_score_loss(said.attack, said.attack_probability, **weight)
    )
    assert macro_f1(said.truth, said.predicted, said.weights) == pytest.approx(found.macro_f1)
    assert macro_auc(said.truth, said.probabilities, said.weights) == pytest.approx(found.macro_auc)
    assert kappa(confusion_matrix(said.truth, said.predicted, 4, said.weights)) == pytest.approx(
        reference.cohen_kappa_score(said.truth, said.predicted, **weight)
    )


def test_misses_and_false_alarms_follow_the_alert_and_not_the_label():
    labels = pl.Series(["Benign", "Benign", "DoS", "DoS", "DoS"])
    probabilities = np.array([[0.9, 0.1], [0.7, 0.3], [0.6, 0.4], [0.95, 0.05], [0.1, 0.9]])
    found = measure(Predictions.of(CLASSES[:2], labels, probabilities, alert=probabilities[:, 1] >= 0.25))
    assert (found.missed_attacks, found.false_alarms, found.false_alarms_per_million) == (1, 1, 500_000)
    assert found.confusion == {"Benign": {"Benign": 2, "DoS": 0}, "DoS": {"Benign": 2, "DoS": 1}}
    assert found.classes["DoS"].alerts == 2


def test_a_threshold_that_silences_known_attacks_is_warned_of():
    labels, probabilities = pl.Series(["Benign", "DoS", "DoS"]), np.array([[1, 0], [0.3, 0.7], [0, 1]])
    usual = Predictions.of(CLASSES[:2], labels, probabilities)
    strict = Predictions.of(CLASSES[:2], labels, probabilities, alert=probabilities[:, 1] > 0.9)
    assert threshold_warnings(usual) == []
    assert "1 of 2 test attacks" in threshold_warnings(strict)[0]


def test_a_class_that_the_model_does_not_know_counts_against_it():
    labels = pl.Series(["Benign", "DoS", "Worm"])
    found = measure(Predictions.of(CLASSES[:2], labels, np.array([[1.0, 0], [0, 1], [0, 1]])))
    assert found.classes["Worm"].recall == 0
    assert found.macro_f1 == pytest.approx((1 + 2 / 3 + 0) / 3)
    assert found.missed_attacks == 0


def test_rows_of_one_class_give_none_for_what_they_cannot_show():
    said = Predictions.of(CLASSES[:2], pl.Series(["DoS"] * 3), np.array([[0.2, 0.8]] * 3))
    found = measure(said)
    assert (found.macro_f1, found.false_positive_rate, found.macro_auc) == (1, None, None)
    assert "false_positive_rate" not in found.flat()
    assert trace_curves(said) is None


def test_reliability_and_youden_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    probability = random.random(2000)
    attack = random.random(2000) < probability**2
    labels = pl.Series(np.where(attack, "DoS", "Benign"))
    said = Predictions.of(CLASSES[:2], labels, np.column_stack([1 - probability, probability]))
    curves = trace_curves(said)

    observed, expected = calibration_curve(attack, probability, n_bins=10)
    assert curves.reliability.y == pytest.approx(observed, abs=1e-5)
    assert measure(said).ece == pytest.approx(np.abs(observed - expected) @ curves.reliability_share)
    false_rate, recall, thresholds = reference.roc_curve(attack, probability, drop_intermediate=False)
    assert curves.youden.j == pytest.approx(np.max(recall - false_rate))
    assert curves.youden.threshold == pytest.approx(thresholds[np.argmax(recall - false_rate)])
    halfway = curves.sensitivity.x.index(0.5)
    assert curves.sensitivity.y[halfway] == pytest.approx((probability[attack] >= 0.5).mean(), abs=1e-5)
    assert curves.specificity.y[halfway] == pytest.approx((probability[~attack] < 0.5).mean(), abs=1e-5)


def test_a_perfect_ranking_lifts_by_the_inverse_of_the_attack_share():
    attack = np.arange(700) < 100
    labels = pl.Series(np.where(attack, "DoS", "Benign"))
    curves = trace_curves(Predictions.of(CLASSES[:2], labels, np.eye(2)[attack.astype(int)]))
    assert curves.max_lift == pytest.approx(7)
    assert set(curves.roc.y) == {1}


@given(rows=st.integers(1, 5000), share=st.floats(0, 1))
def test_the_interval_of_a_rate_is_wilsons(rows, share):
    hits = round(rows * share)
    expected = stats.binomtest(hits, rows).proportion_ci(method="wilson")
    assert rate_interval(hits / rows, rows) == pytest.approx(tuple(expected), abs=1e-9)


def test_three_rows_without_an_error_prove_little():
    labels = pl.Series(["Benign"] * 500 + ["DoS"] * 3)
    found = measure(Predictions.of(CLASSES[:2], labels, np.eye(2)[(labels == "DoS").cast(int)]))
    low, high = found.classes["DoS"].intervals["recall"]
    assert (low, high) == (pytest.approx(stats.beta(3.5, 0.5).ppf(0.025), abs=0.04), 1)
    assert found.classes["DoS"].intervals["auc"][0] < 0.9
    assert auc_interval(1, 500, 500)[0] > 0.99


def test_intervals_cover_the_true_figures():
    true = measure(guesses(0, rows=100_000))
    samples = [measure(guesses(seed, rows=400)) for seed in range(1, 61)]
    for name in ("precision", "recall", "f1", "auc"):
        intervals = [sample.classes["Scan"].intervals[name] for sample in samples]
        assert sum(low <= getattr(true.classes["Scan"], name) <= high for low, high in intervals) >= 50
    intervals = [sample.intervals["macro_f1"] for sample in samples]
    assert sum(low <= true.macro_f1 <= high for low, high in intervals) >= 50
