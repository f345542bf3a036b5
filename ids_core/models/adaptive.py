"""The adaptive threshold. It follows the errors of ordinary traffic, and an attack cannot lead it.

It moves as far as the 90th percentile of recent errors has moved since training. Alerts are left out of that
window, so a sustained attack does not move it at all. No host counts for more than a fixed number of rows,
and whatever the window holds, the threshold moves by a bounded step a night and a bounded distance in all.
"""

from datetime import date
from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from ids_core.settings.anomaly import AnomalySettings

_PERCENTILE = 0.9
_HOST_ROWS = 50
_KEPT_ERRORS = 200  # of each night, evenly spaced by rank
_FEWEST_ROWS = 50


def ordinary_errors(hosts: pl.Series, errors: np.ndarray, threshold: float) -> np.ndarray:
    """A fixed number of errors that stand for those below the threshold; none, if too few are."""
    quiet = errors < threshold
    if quiet.sum() < _FEWEST_ROWS:
        return np.zeros(0)
    rows = hosts.filter(quiet).to_frame("host").select(pl.len().over("host")).to_series().to_numpy()
    ranks = (np.arange(_KEPT_ERRORS) + 0.5) / _KEPT_ERRORS
    return np.quantile(errors[quiet], ranks, weights=np.minimum(1, _HOST_ROWS / rows), method="inverted_cdf")


def usual_error(ordinary: np.ndarray) -> float:
    return float(np.quantile(ordinary, _PERCENTILE))


class AdaptiveThreshold(BaseModel):
    """The state of one model version, whose own threshold and usual error are `trained` and `usual`."""

    version: Literal[1] = 1
    trained: float
    usual: float
    rise: float = 0.0
    window: dict[date, list[float]] = {}

    def threshold(self, settings: AnomalySettings) -> float:
        return self.trained + min(self.rise, settings.furthest * self.trained)

    def after(self, day: date, hosts: pl.Series, errors: np.ndarray, settings: AnomalySettings) -> Self:
        """The state for the next night. A night counts once, and not at all if a later one has."""
        tonight = ordinary_errors(hosts, errors, self.threshold(settings))
        if not len(tonight) or any(day <= night for night in self.window):
            return self
        window = dict([*self.window.items(), (day, tonight.tolist())][-settings.window_nights :])
        wanted = usual_error(np.concatenate(list(window.values()))) - self.usual
        step = settings.nightly_step * self.trained
        moved = np.clip(wanted, self.rise - step, self.rise + step)
        # A quiet spell must not turn the next ordinary day into alerts, so it never falls below its start.
        rise = float(np.clip(moved, 0, settings.furthest * self.trained))
        return self.model_copy(update={"rise": rise, "window": window})
