import numpy as np
import pytest
from scipy.special import expit, logit, softmax

from ids_core.models.calibration import calibrate

ROWS = 6000
RANDOM = np.random.default_rng(0)
ODDS = RANDOM.normal(0, 2, ROWS)
LOGITS = np.column_stack([np.zeros(ROWS), ODDS])


@pytest.mark.parametrize(
    ("truth", "method"),
    [
        (expit(ODDS / 3), "temperature"),
        (expit(ODDS - 2), "sigmoid"),
        (np.where(ODDS > 0, 0.85, 0.05), "isotonic"),
    ],
    ids=["overconfident", "biased", "a step"],
)
def test_the_method_that_suits_the_fault_is_chosen_and_mends_it(truth, method):
    labels = (np.random.default_rng(1).random(ROWS) < truth).astype(int)
    calibration = calibrate(LOGITS, labels, np.ones(ROWS), np.zeros(2), "auto")
    assert calibration.method == method
    assert np.abs(calibration.apply(LOGITS)[:, 1] - truth).mean() < 0.02


@pytest.mark.parametrize("method", ["none", "temperature", "sigmoid", "isotonic"])
def test_probabilities_hold_at_the_real_mix_not_the_sampled_one(method):
    labels = (np.random.default_rng(1).random(ROWS) < expit(ODDS)).astype(int)
    stands_for = np.array([50.0, 1.0])
    attack = calibrate(LOGITS, labels, stands_for[labels], np.log(stands_for), method).apply(LOGITS)[:, 1]
    real_share = np.average(labels, weights=stands_for[labels])
    assert np.average(attack, weights=stands_for[labels]) == pytest.approx(real_share, rel=0.1)


@pytest.mark.parametrize("method", ["temperature", "sigmoid", "isotonic"])
def test_a_faultless_sample_gives_no_certainty_and_reorders_no_attack(method):
    labels = np.arange(300) % 3
    logits = 4 * np.eye(3)[labels] + np.random.default_rng(0).normal(0, 0.3, (300, 3))
    probabilities = calibrate(logits, labels, np.ones(300), np.zeros(3), method).apply(logits)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert np.abs(logit(probabilities[:, 0])).max() < 15
    assert (probabilities[:, 1:].argmax(axis=1) == logits[:, 1:].argmax(axis=1)).all()


def test_with_no_rows_the_model_is_left_as_it_is():
    calibration = calibrate(LOGITS[:0], np.zeros(0, int), np.ones(0), np.zeros(2), "auto")
    np.testing.assert_allclose(calibration.apply(LOGITS), softmax(LOGITS, axis=1))
