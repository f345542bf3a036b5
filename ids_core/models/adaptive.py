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
_HOST_ROWS = 200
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


class WindowNight(BaseModel):
    day: date
    threshold: float  # that was used
    errors: list[float]


class AdaptiveThreshold(BaseModel):
    """The state of one model version, whose own figures are `trained` and `usual`."""

    version: Literal[1] = 1
    trained: float
    usual: float
    nights: list[WindowNight] = []

    def on(self, day: date, settings: AnomalySettings) -> float:
        """Only earlier nights count, so a night has one threshold however often it is run."""
        if same := next((night for night in self.nights if night.day == day), None):
            return same.threshold
        window = [night for night in self.nights if night.day < day][-settings.window_nights :]
        last = window[-1].threshold if window else self.trained
        errors = np.array([error for night in window for error in night.errors])
        wanted = self.trained + usual_error(errors) - self.usual if len(errors) else last
        step, furthest = settings.nightly_step * self.trained, settings.furthest * self.trained
        # A quiet spell must not turn the next ordinary day into alerts, so it never falls below its start.
        return float(
            np.clip(np.clip(wanted, last - step, last + step), self.trained, self.trained + furthest)
        )

    def after(self, day: date, hosts: pl.Series, errors: np.ndarray, settings: AnomalySettings) -> Self:
        """With this night in the window. A night that is there already stays as it is."""
        if any(night.day == day for night in self.nights):
            return self
        threshold = self.on(day, settings)
        tonight = WindowNight(
            day=day, threshold=threshold, errors=ordinary_errors(hosts, errors, threshold).tolist()
        )
        nights = sorted([*self.nights, tonight], key=lambda night: night.day)
        return self.model_copy(update={"nights": nights[-settings.window_nights - 1 :]})
