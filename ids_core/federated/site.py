"""A site's answer at each stage. It is the only thing computed from rows that leaves the site."""

import numpy as np
import polars as pl

from ids_core.features.windows import PADDING
from ids_core.federated import entropy, sequences
from ids_core.federated.enrolment import HELD_OUT, SAMPLED, WINDOW_KEY, windows
from ids_core.federated.releases import noise_levels
from ids_core.federated.stages import CALIBRATION, SURVEY, is_round
from ids_core.federated.state import Arrays, State
from ids_core.federated.thresholds import ERROR_BANDS, ODDS_BANDS, count_bands
from ids_core.models.detector import Detector
from ids_core.sources.schema import ACTOR, BENIGN, LABEL

_TRAINING = pl.col(SAMPLED) & ~pl.col(HELD_OUT)
_IN_WINDOW = pl.col(WINDOW_KEY).is_not_null()


def answer(state: State, stage: str, site: str, rows: pl.DataFrame, rival: State | None = None) -> Arrays:
    """`rows` are the site's enrolled rows, and `rival` is the finished run of the champion."""
    if is_round(stage):
        return _train(state, stage, site, rows)
    exact, noise = exact_counts(state, stage, rows, rival), noise_levels(state, stage, rival)
    return {
        name: (counts + noise[name] * entropy.gaussian(counts.shape)).astype(np.float32)
        for name, counts in exact.items()
    }


def exact_counts(state: State, stage: str, rows: pl.DataFrame, rival: State | None = None) -> Arrays:
    if stage == SURVEY:
        return _survey(state, rows)
    if stage == CALIBRATION:
        return _calibrate(state, rows)
    labelled = rows.filter(SAMPLED, HELD_OUT).drop_nulls(LABEL)
    alerts, confusion = _evaluate(state.detector, labelled)
    counts = {"alerts": alerts, "confusion": confusion}
    if rival:
        alerts, confusion = _evaluate(rival.detector, labelled)
        counts |= {"rival_alerts": alerts, "rival_right": np.array([confusion.trace()])}
    return counts


def _survey(state: State, rows: pl.DataFrame) -> Arrays:
    training, grid = rows.filter(_TRAINING), state.grid
    attack = (training[LABEL].fill_null(BENIGN) != BENIGN).to_numpy()
    matrix, unlabelled = grid.encoder.matrix(training), training[LABEL].null_count()
    sizes = [(~attack).sum() - unlabelled, attack.sum(), unlabelled, rows[WINDOW_KEY].drop_nulls().n_unique()]
    return {
        "knots": np.stack([grid.tally(matrix[~attack]), grid.tally(matrix[attack])]),
        "sizes": np.array(sizes),
    }


def _train(state: State, stage: str, site: str, rows: pl.DataFrame) -> Arrays:
    encoder, classes = state.survey.encoder, state.plan.classes
    labelled, events = rows.filter(_TRAINING, pl.col(LABEL).is_in(classes)), rows.filter(_IN_WINDOW)
    return {
        "classifier": state.classifier.train(
            state.arrays["classifier"],
            encoder.matrix(labelled),
            _codes(labelled, classes),
            state.pace("classifier", stage, site),
        ),
        "autoencoder": sequences.train(
            state.survey,
            state.arrays["autoencoder"],
            encoder.matrix(events),
            windows(events),
            state.pace("autoencoder", stage, site),
        ),
    }


def _calibrate(state: State, rows: pl.DataFrame) -> Arrays:
    detector, events = state.detector, rows.filter(_IN_WINDOW)
    assert detector.anomaly
    benign = detector.encoder.matrix(rows.filter(_TRAINING, pl.col(LABEL) == BENIGN))
    odds = ODDS_BANDS * detector.threshold / (1 - detector.threshold)
    # Each window is scored as a host of its own, so that no row's error depends on another window.
    errors = detector.anomaly.errors(events.with_columns(pl.col(WINDOW_KEY).cast(pl.String).alias(ACTOR)))
    last = np.where((found := windows(events)) != PADDING, found, 0).max(axis=1)
    return {
        "scores": count_bands(1 - detector.probabilities(benign)[:, 0], odds / (1 + odds)),
        "errors": count_bands(errors[last], ERROR_BANDS),
    }


def _evaluate(detector: Detector, rows: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Counts by [attack, alert], and by [class, predicted class] with a last line for undeclared classes."""
    truth, size = _codes(rows, detector.classes), len(detector.classes)
    probabilities = detector.probabilities(detector.encoder.matrix(rows))
    alerts, confusion = np.zeros((2, 2)), np.zeros((size + 1, size))
    np.add.at(alerts, (truth.clip(max=1), (1 - probabilities[:, 0] >= detector.threshold).astype(int)), 1)
    np.add.at(confusion, (truth, detector.decide(probabilities)), 1)
    return alerts, confusion


def _codes(rows: pl.DataFrame, classes: list[str]) -> np.ndarray:
    codes = rows[LABEL].replace_strict(
        classes, range(len(classes)), default=len(classes), return_dtype=pl.Int64
    )
    return codes.to_numpy(writable=True)
