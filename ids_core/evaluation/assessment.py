"""How a candidate did on its run's test rows."""

from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl
from pydantic import BaseModel

from ids_core.evaluation.curves import Curves
from ids_core.evaluation.metrics import Metrics
from ids_core.evaluation.predictions import Predictions

if TYPE_CHECKING:
    from ids_core.models.detector import Detector

_MUFFLED_SHARE = 0.2


class Assessment(BaseModel):
    """Members and the yardstick have no threshold: they alert where their likeliest class is an attack."""

    version: Literal[1] = 1
    metrics: Metrics
    curves: Curves | None
    members: dict[str, Metrics]
    yardstick: Metrics
    threshold: float
    calibration: str


def predictions_of(
    detector: "Detector", labels: pl.Series, probabilities: np.ndarray, weights: np.ndarray | None = None
) -> Predictions:
    """Labels and alerts exactly as the detector gives them when it scores."""
    alert = 1 - probabilities[:, 0] >= detector.threshold
    return Predictions.of(
        detector.classes, labels, probabilities, detector.decide(probabilities), alert, weights
    )


def threshold_warnings(said: Predictions) -> list[str]:
    """Where a few benign rows look like attacks, the false-alarm budget can silence known attacks."""
    attacks = int(said.attack.sum())
    muffled = int((said.attack & (said.predicted != 0) & ~said.alert).sum())
    if muffled <= _MUFFLED_SHARE * attacks:
        return []
    return [
        f"{muffled:,} of {attacks:,} test attacks are called attacks but stay under the alert threshold; "
        'to hear of them, raise training.false_alarm_budget or set training.threshold = "youden"'
    ]
