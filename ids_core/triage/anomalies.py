"""What sets unknown anomalies apart in triage. They all have one label, and most single ones are harmless."""

import numpy as np
import polars as pl

from ids_core.sources.schema import ACTOR, TARGET, TARGET_PORT

CONFIRMED = "confirmed anomaly"  # the class of a true positive that the analyst did not name
_SCANNED_PORTS = 10


def service(is_anomaly: pl.Expr) -> pl.Expr:
    """The port stands in for the behaviour that the label does not name, unless many ports are tried."""
    port = pl.when(is_anomaly).then(TARGET_PORT)
    return pl.when(port.n_unique().over(ACTOR, TARGET) < _SCANNED_PORTS).then(port)


def incident_confidence(mean_confidence: np.ndarray, alerts: np.ndarray) -> np.ndarray:
    """The odds of the mean alert, times the cube root of their number: alerts are far from independent."""
    weight = mean_confidence * np.cbrt(alerts)
    return weight / (weight + 1 - mean_confidence)
