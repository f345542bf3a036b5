"""The tables of counts that sites release, and the noise on each."""

import math
from dataclasses import dataclass

import numpy as np

from ids_core.federated.stages import CALIBRATION, SURVEY
from ids_core.federated.state import State
from ids_core.federated.thresholds import ERROR_BANDS, ODDS_BANDS


@dataclass(frozen=True)
class Table:
    """Adding a row moves the counts by at most `sensitivity`, as a Euclidean length.

    `share` is its part of the stage's budget, in proportion to the stage's other tables.
    """

    shape: tuple[int, ...]
    sensitivity: float
    share: float


def tables(state: State, stage: str, rival: State | None) -> dict[str, Table]:
    if stage == SURVEY:
        return {
            "knots": Table((2, len(state.grid.knot)), math.sqrt(len(state.plan.features.columns)), 19),
            # A row counts once by its label, and may open a window.
            "sizes": Table((4,), math.sqrt(2), 1),
        }
    if stage == CALIBRATION:
        return {
            "scores": Table((len(ODDS_BANDS) + 1,), 1, 1),
            # A row may move its window from one band to another.
            "errors": Table((len(ERROR_BANDS) + 1,), math.sqrt(2), 1),
        }
    classes = len(state.plan.classes)
    found = {"alerts": Table((2, 2), 1, 7), "confusion": Table((classes + 1, classes), 1, 3)}
    return found | ({"rival_alerts": Table((2, 2), 1, 3), "rival_right": Table((1,), 1, 1)} if rival else {})


def noise_levels(state: State, stage: str, rival: State | None) -> dict[str, float]:
    """One site's standard deviations. Together the tables are one Gaussian mechanism, the stage's."""
    (mechanism,), released = state.plan.mechanisms(stage), tables(state, stage, rival)
    whole = sum(table.share for table in released.values())
    return {
        name: float(mechanism.noise * table.sensitivity * np.sqrt(whole / table.share))
        for name, table in released.items()
    }
