"""LIME: a weighted linear fit to the model around one row, as a second opinion on its SHAP values."""

from dataclasses import dataclass

import numpy as np

from ids_core.explain.detector import explained_output
from ids_core.explain.explanation import top_features
from ids_core.explain.paths import Predict
from ids_core.models.detector import Detector

_SAMPLES = 2_000
_KERNEL_WIDTH = 0.75  # LIME's for tables, times the root of the number of features
_RIDGE = 1.0


@dataclass(frozen=True)
class SecondOpinion:
    weights: np.ndarray  # [features]
    agreement: float  # the share of SHAP's top ten that LIME has in its own top ten, with the same sign


def lime_weights(predict: Predict, row: np.ndarray, background: np.ndarray, target: int) -> np.ndarray:
    """The effect of keeping each of the row's values, where the others come from a background row."""
    random = np.random.default_rng(0)
    varies = (background != row).any(0)
    kept = random.random((_SAMPLES, len(row))) < random.random((_SAMPLES, 1))
    donor = np.arange(_SAMPLES) % len(background)
    outputs = predict(np.where(kept, row, background[donor]))[:, target].astype(np.float64)
    # Which background row a sample drew says nothing about the row's features, so that noise is taken out.
    alone = predict(background)[:, target]
    outputs -= (alone - alone.mean())[donor] * (1 - kept[:, varies].sum(1) / max(varies.sum(), 1))

    present = kept[:, varies].astype(np.float64)
    swapped = (1 - present).sum(1)
    closeness = np.exp(-swapped / (2 * _KERNEL_WIDTH**2 * max(varies.sum(), 1)))
    present -= closeness @ present / closeness.sum()
    weighted = present.T * closeness
    weights = np.zeros(len(row))
    weights[varies] = np.linalg.solve(weighted @ present + _RIDGE * np.eye(varies.sum()), weighted @ outputs)
    return weights


def agreement(shap_values: np.ndarray, weights: np.ndarray) -> float:
    ranked = top_features(shap_values)
    agreed = np.isin(ranked, top_features(weights)) & (np.sign(shap_values) == np.sign(weights))[ranked]
    return float(agreed.mean())


def second_opinion(
    detector: Detector, row: np.ndarray, target: int, shap_values: np.ndarray
) -> SecondOpinion:
    weights = lime_weights(explained_output(detector), row, detector.background, target)
    return SecondOpinion(weights, agreement(shap_values, weights))
