"""Both models' thresholds, from noised counts of normal rows in fixed bands of score."""

import numpy as np

# Where each band of attack odds begins, in multiples of the even odds. One more band lies below them.
ODDS_BANDS = np.exp([0, 1, 2, 3, 4, 6, 8])
ERROR_BANDS = np.linspace(0.04, 1.2, 30)
_HIGHEST_EVEN_ODDS = 20.0
_USUAL_SPREADS, _ALERT_SPREADS = 1.3, 2.5  # a normal distribution has 90% and 99.4% below these


def even_odds(benign: float, attacks: float) -> float:
    """Where attacks outnumber benign rows in training, even a row that tells nothing scores their odds."""
    return float(np.clip(attacks / benign, 1, _HIGHEST_EVEN_ODDS))


def count_bands(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.bincount(np.searchsorted(starts, values, side="right"), minlength=len(starts) + 1)


def alert_odds(even: float, counts: np.ndarray, noise: float, budget: float) -> float:
    """The even odds, raised for as long as false alarms exceed the budget by more than noise explains."""
    above = counts[:0:-1].cumsum()[::-1]
    doubt = 2 * noise * np.sqrt(np.arange(len(above), 0, -1))
    within = np.flatnonzero(above - doubt <= budget * max(counts.sum(), 0))
    return float(even * ODDS_BANDS[within[0] if len(within) else -1])


def error_marks(counts: np.ndarray, noise: float) -> tuple[float, float]:
    """The autoencoder's highest usual error, and its threshold.

    The far tail is lost in the noise, so the threshold is set from the mean and spread of the clear bands.
    """
    clear = np.where(counts > 2 * noise, counts, 0)
    width = ERROR_BANDS[0]
    if not clear.any():
        return float(ERROR_BANDS[-1]), float(ERROR_BANDS[-1])
    middles = np.append(ERROR_BANDS, ERROR_BANDS[-1] + width) - width / 2
    mean = np.average(middles, weights=clear)
    spread = max(np.average((middles - mean) ** 2, weights=clear) ** 0.5, width)
    return float(mean + _USUAL_SPREADS * spread), float(mean + _ALERT_SPREADS * spread)
