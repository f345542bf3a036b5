"""How far each feature of some rows lies from the rows that a model was trained on."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel

if TYPE_CHECKING:
    from ids_core.models.detector import Detector

# The usual reading of the population stability index: under 0.1 is steady, over 0.25 is a real shift.
DRIFTED_PSI = 0.25
_BINS = 10
_MOST_ROWS = 20_000


class FeatureDrift(BaseModel):
    """`unseen_share` is of rows outside the training range, or in a category that training never saw."""

    feature: str
    psi: float
    drifted: bool
    unseen_share: float
    training_median: float | None
    median: float | None


def drift(
    detector: "Detector", matrix: np.ndarray, reference: np.ndarray | None = None
) -> list[FeatureDrift]:
    """Every feature, the most changed first. `reference` defaults to a sample of all the training rows."""
    reference = detector.reference if reference is None else reference
    if not len(matrix) or not len(reference):
        return []
    if len(matrix) > _MOST_ROWS:
        matrix = matrix[np.random.default_rng(0).choice(len(matrix), _MOST_ROWS, replace=False)]
    encoder, found = detector.encoder, []
    for index, name in enumerate(encoder.names):
        before, now = reference[:, index], matrix[:, index]
        category = name in encoder.categories
        psi, by_chance = stability_index(before, now, category)
        unseen = now < 0 if category else (now < encoder.low[index]) | (now > encoder.high[index])
        found.append(
            FeatureDrift(
                feature=name,
                psi=psi,
                drifted=psi > DRIFTED_PSI + by_chance,
                unseen_share=unseen.mean(),
                training_median=None if category else np.median(before),
                median=None if category else np.median(now),
            )
        )
    return sorted(found, key=lambda feature: -feature.psi)


def stability_index(before: np.ndarray, now: np.ndarray, category: bool = False) -> tuple[float, float]:
    """The population stability index, and how high sampling alone could plausibly push it."""
    if category:
        values, counts = np.unique(before, return_counts=True)
        edges = np.sort(values[np.argsort(-counts, kind="stable")[: 2 * _BINS]])
    else:
        edges = np.unique(np.quantile(before, np.arange(1, _BINS) / _BINS, method="lower"))

    def binned(column: np.ndarray) -> np.ndarray:
        # A value on an edge has a bin of its own, so a mostly constant feature still shows a move off it.
        bins = np.searchsorted(edges, column, "left") + np.searchsorted(edges, column, "right")
        return np.bincount(bins * (bins % 2) if category else bins, minlength=2 * len(edges) + 1)

    counts = np.array([binned(before), binned(now)], dtype=float)
    counts = counts[:, counts.any(axis=0)]
    # One more row on each side, spread as all the rows are, keeps the logarithm finite.
    counts += counts.sum(axis=0) / counts.sum()
    expected, seen = counts / counts.sum(axis=1, keepdims=True)
    # With no drift, the index is (1/n + 1/m) times a chi-squared variable; this is far in its tail.
    freedom = len(seen) - 1
    by_chance = (1 / len(before) + 1 / len(now)) * (freedom + 4 * np.sqrt(2 * freedom))
    return float((seen - expected) @ np.log(seen / expected)), float(by_chance)
