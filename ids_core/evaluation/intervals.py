"""95% intervals that stay honest for a class of three rows, and for a score with no error seen."""

from statistics import NormalDist

import numpy as np

Interval = tuple[float, float]

_TAILS = (0.025, 0.975)
_DRAWS = 2000
# Each draw is a whole confusion matrix, so many classes get fewer draws.
_MOST_CELLS = 8_000_000


def effective_rows(weights: np.ndarray) -> float:
    """Kish's count: as many equal rows as would be as informative as these unequal ones."""
    return float(weights.sum() ** 2 / (weights @ weights)) if len(weights) else 0.0


def plausible_confusions(confusion: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Draws [draws, truth, predicted] from the posterior of a confusion matrix, given each class's rows.

    Jeffreys' prior gives each class half a right row, and half a wrong one spread over the other classes.
    """
    size = len(confusion)
    totals = confusion.sum(axis=1, keepdims=True)
    counts = confusion / np.where(totals > 0, totals, 1) * rows[:, None]
    prior = np.where(np.eye(size, dtype=bool), 0.5, 0.5 / max(size - 1, 1))
    draws = min(_DRAWS, max(200, _MOST_CELLS // size**2))
    drawn = np.random.default_rng(0).gamma(counts + prior, size=(draws, size, size))
    return drawn / drawn.sum(axis=2, keepdims=True) * totals


def central_interval(draws: np.ndarray, seen: float) -> Interval:
    low, high = np.quantile(draws, _TAILS)
    return float(min(low, seen)), float(max(high, seen))


def rate_interval(rate: float, rows: float) -> Interval:
    """Wilson's score interval."""
    z2 = NormalDist().inv_cdf(_TAILS[1]) ** 2
    centre = (rate + z2 / (2 * rows)) / (1 + z2 / rows)
    half = np.sqrt(z2 * (rate * (1 - rate) / rows + z2 / (4 * rows**2))) / (1 + z2 / rows)
    return float(np.clip(centre - half, 0, rate)), float(np.clip(centre + half, rate, 1))


def auc_interval(auc: float, positives: float, negatives: float) -> Interval:
    """Every AUC from which the one seen is a likely draw, by Hanley and McNeil's variance made symmetric."""
    true = np.append(np.linspace(0, 1, 20_001), auc)
    spread = ((positives + negatives) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
    variance = true * (1 - true) * (1 + spread) / (positives * negatives)
    likely = true[(true - auc) ** 2 <= NormalDist().inv_cdf(_TAILS[1]) ** 2 * variance]
    return float(likely.min()), float(likely.max())
