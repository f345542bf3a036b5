import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, precision_recall_curve, roc_curve

from ids_core.models.thresholds import budget_threshold, class_thresholds, decide, youden_threshold

RANDOM = np.random.default_rng(0)
ATTACKS = RANDOM.random(500) < 0.3
SCORES = np.round(RANDOM.beta(2 + 3 * ATTACKS, 4), 2)
WEIGHTS = RANDOM.uniform(1, 3, 500)


@given(st.lists(st.sampled_from([0.0, 0.6, 1.0]) | st.floats(0, 1), min_size=1), st.floats(0, 0.5))
def test_the_budget_is_a_ceiling_even_with_ties(scores, budget):
    scores = np.array(scores)
    assert (scores >= budget_threshold(scores, budget, 0.01)).mean() <= budget


def test_the_budget_holds_for_new_rows_and_is_used():
    random = np.random.default_rng(0)
    rates = [1 - budget_threshold(random.random(2000), 0.002, 0.01) for _ in range(400)]
    assert 0.0015 < np.mean(rates) < 0.0021


def test_a_model_that_needs_no_false_alarms_raises_none():
    assert budget_threshold(np.linspace(0, 1e-4, 5000), 0.002, 0.2) == 0.2


def test_youdens_threshold_reaches_the_top_of_the_roc_curve():
    false_alarms, hits, _ = roc_curve(ATTACKS, SCORES, sample_weight=WEIGHTS)
    alerts = youden_threshold(SCORES, ATTACKS, WEIGHTS) <= SCORES
    sensitivity, false_rate = (
        np.average(alerts[side], weights=WEIGHTS[side]) for side in (ATTACKS, ~ATTACKS)
    )
    assert sensitivity - false_rate == pytest.approx((hits - false_alarms).max())


def test_a_class_threshold_gives_the_greatest_f1():
    precision, recall, _ = precision_recall_curve(ATTACKS, SCORES, sample_weight=WEIGHTS)
    threshold = class_thresholds(np.column_stack([1 - SCORES, SCORES]), ATTACKS.astype(int), WEIGHTS)[1]
    best = (2 * precision * recall / (precision + recall + 1e-12)).max()
    assert f1_score(ATTACKS, threshold <= SCORES, sample_weight=WEIGHTS) == pytest.approx(best)


def test_class_thresholds_can_overrule_the_likeliest_class():
    probabilities = np.array([[0.7, 0.3]])
    assert (decide(probabilities, None), decide(probabilities, [0.9, 0.2])) == ([0], [1])
