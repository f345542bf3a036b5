"""Fits the anomaly detector to a sample of normal rows, and sets its threshold."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ids_core.features.encoding import Encoder
from ids_core.features.fingerprints import row_keys
from ids_core.features.splits import PART, VERDICT
from ids_core.features.windows import sliding_windows
from ids_core.models.adaptive import ordinary_errors, usual_error
from ids_core.models.anomaly import AnomalyDetector
from ids_core.models.autoencoder_training import fit_autoencoder
from ids_core.settings.anomaly import AnomalySettings
from ids_core.sources.schema import ACTOR, LABEL, Column, Schema

_BACKGROUND_ROWS = 32
_BENIGN_ROWS = 2000
_VERDICT_SHARE = 0.1  # of the windows drawn, so that a small incident that was called harmless is learnt
_MOST_REPEATS = 20
_LEAST_THRESHOLD = 0.01  # a log that only repeats itself is rebuilt exactly
_LEAST_TAIL = 0.25  # of the budget


def fit_detector(
    rows: pl.DataFrame,
    schema: Schema,
    features: Sequence[Column],
    excluded: dict[str, str],
    settings: AnomalySettings,
    seed: int,
    set_aside: float = 0.0,
    progress: Callable[[str], None] = lambda step: None,
) -> AnomalyDetector:
    """`rows` come from `sample_runs`. `set_aside` is the share that was taken out of them as suspect."""
    training, calibration = (rows.filter(pl.col(PART) == part) for part in ("train", "calibration"))
    encoder = Encoder.fit(training, features)
    matrix, unlabelled = encoder.matrix(training), training[LABEL].is_null().to_numpy()
    windows = _stressed(sliding_windows(training), training[VERDICT].to_numpy())
    trim, members = max(0.0, settings.trim - set_aside), []
    for number, own_seed in enumerate(np.random.SeedSequence(seed).generate_state(settings.members), 1):
        progress(f"fitting autoencoder {number} of {settings.members}")
        members.append(
            fit_autoencoder(matrix, windows, encoder, settings.steps, int(own_seed), trim, unlabelled)
        )
    keys = np.unique(row_keys(pl.concat([training, calibration]), features))
    fitted = AnomalyDetector(schema, encoder, excluded, tuple(members), 1.0, 0.0, matrix, matrix, keys)

    errors, budget = fitted.errors(calibration), settings.false_alarm_budget
    # What was set aside will alert again, so it counts towards the tail; or the tail would grow every night.
    tail = max(budget + settings.trim * unlabelled.mean() - set_aside, _LEAST_TAIL * budget)
    # A little above, in case the rows at the quantile are all alike.
    threshold = max(1.001 * float(np.quantile(errors, 1 - tail)), _LEAST_THRESHOLD)
    ordinary = ordinary_errors(calibration[ACTOR], errors, threshold)
    normal = np.random.default_rng(seed).permutation(matrix[fitted.errors(training) < threshold])
    return replace(
        fitted,
        error_threshold=threshold,
        usual_error=usual_error(ordinary if len(ordinary) else errors),
        background=normal[:_BACKGROUND_ROWS],
        benign=normal[:_BENIGN_ROWS],
    )


def _stressed(windows: np.ndarray, reviewed: np.ndarray) -> np.ndarray:
    repeats = np.clip(_VERDICT_SHARE * len(windows) // max(1, reviewed.sum()), 1, _MOST_REPEATS)
    return windows.repeat(np.where(reviewed, int(repeats), 1), axis=0)
