"""SHAP and LIME for the anomaly detector. They explain an event's error, given its host's history."""

import numpy as np
import polars as pl

from ids_core.explain.explanation import Explanation
from ids_core.explain.lime import SecondOpinion, agreement, lime_weights
from ids_core.explain.paths import Predict, explain_paths
from ids_core.features.windows import PADDING, sliding_windows
from ids_core.models.anomaly import AnomalyDetector


def explain_event(detector: AnomalyDetector, window: np.ndarray) -> Explanation:
    """`window` is a raw matrix that ends with the event."""
    background = detector.background
    return explain_paths(
        _error(detector, window), window[-1:], background, np.zeros(1, int), steps=background.size
    )


def explain_events(detector: AnomalyDetector, rows: pl.DataFrame) -> Explanation:
    """Each row, after its host's earlier events among `rows`."""
    matrix = detector.encoder.matrix(rows)
    explanation = Explanation(np.empty(matrix.shape), np.empty(len(rows)), np.empty(len(rows)))
    for row, window in enumerate(sliding_windows(rows)):
        one = explain_event(detector, matrix[window[window != PADDING]])
        explanation.values[row], explanation.base[row], explanation.output[row] = (
            one.values[0],
            one.base[0],
            one.output[0],
        )
    return explanation


def second_opinion_on_event(detector: AnomalyDetector, window: np.ndarray, shap: np.ndarray) -> SecondOpinion:
    weights = lime_weights(_error(detector, window), window[-1], detector.background, 0)
    return SecondOpinion(weights, agreement(shap, weights))


def _error(detector: AnomalyDetector, window: np.ndarray) -> Predict:
    return lambda matrix: detector.errors_after(window[:-1], matrix)[:, None]
