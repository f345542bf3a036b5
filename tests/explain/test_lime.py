import numpy as np
import pytest

from ids_core.explain.detector import explain
from ids_core.explain.lime import agreement, lime_weights, second_opinion
from tests.trained import simulated_rows, small_detector


def test_weights_are_an_additive_models_effects():
    random = np.random.default_rng(0)
    slopes, row = random.normal(size=12), random.normal(size=12)
    background = random.normal(scale=0.3, size=(50, 12))
    background[:, 5] = row[5]
    weights = lime_weights(lambda matrix: (matrix @ slopes)[:, None], row, background, 0)
    np.testing.assert_allclose(weights, slopes * (row - background.mean(0)), atol=0.1)
    assert weights[5] == 0


def test_agreement_needs_both_the_rank_and_the_sign():
    values = np.arange(20.0)
    assert agreement(values, values) == 1
    assert agreement(values, -values) == 0
    assert agreement(values, np.roll(values, -3)) == pytest.approx(0.7)


def test_lime_mostly_agrees_with_shap_on_the_network():
    detector = small_detector("dnn")
    matrix = detector.encoder.matrix(simulated_rows(20, seed=9))
    cases = zip(matrix, detector.predict(matrix), explain(detector, matrix).values, strict=True)
    assert np.mean([second_opinion(detector, *case).agreement for case in cases]) > 0.6
