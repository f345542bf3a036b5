"""Every attack on a saved model, by name."""

from typing import Literal

import numpy as np

from ids_core.models.detector import Detector
from ids_core.robustness.box import Box
from ids_core.robustness.gradient import fgsm, label_lead, pgd, restarted_pgd
from ids_core.robustness.realistic import RealisticAttacker, why_not_realistic
from ids_core.robustness.search import search
from ids_core.settings.robustness import RobustnessSettings

Attack = Literal["fgsm", "pgd", "restarts", "query", "realistic"]


def attacked_matrix(
    detector: Detector,
    matrix: np.ndarray,
    truth: np.ndarray,
    settings: RobustnessSettings,
    seed: int,
    attack: Attack = "pgd",
) -> np.ndarray:
    """The rows after the attack, in order. A stack gets gradient attacks by transfer from its own network.

    `truth` indexes the detector's classes; any other code is an attack that the model does not know, and is
    pushed away from its prediction. The realistic attacker leaves benign rows alone, and every row where it
    does not apply.
    """
    if attack == "realistic":
        return _realistic(detector, matrix, truth != 0, settings, seed)
    labels, unknown = truth.astype(np.int64), (truth < 0) | (truth >= len(detector.classes))
    if unknown.any():
        labels[unknown] = detector.predict(matrix[unknown])
    box = Box.of(detector.encoder, settings.epsilon)
    if attack == "fgsm":
        return fgsm(detector.network, matrix, labels, box)
    if attack == "pgd":
        return pgd(detector.network, matrix, labels, box, settings.steps)
    if attack == "restarts":
        tries = restarted_pgd(detector.network, matrix, labels, box, settings.steps, settings.restarts, seed)
        leads = [_lead(detector, tried, labels) for tried in tries]
        return np.stack(tries)[np.argmin(leads, axis=0), np.arange(len(matrix))]
    return _query(detector, matrix, labels, box, settings.queries, seed)


def _lead(detector: Detector, matrix: np.ndarray, labels: np.ndarray) -> np.ndarray:
    scores = np.log(detector.probabilities(matrix).clip(1e-300) / (detector.class_thresholds or 1))
    return label_lead(scores, labels)


def _query(
    detector: Detector, matrix: np.ndarray, labels: np.ndarray, box: Box, queries: int, seed: int
) -> np.ndarray:
    """Tries corners of the box."""
    random, (least, most) = np.random.default_rng(seed), box.around(matrix)
    return search(
        matrix,
        lambda rows, tried: _lead(detector, tried, labels[rows]),
        lambda rows: np.where(
            random.integers(2, size=least[rows].shape, dtype=bool), least[rows], most[rows]
        ),
        queries,
        random,
    )


def _realistic(
    detector: Detector, matrix: np.ndarray, hostile: np.ndarray, settings: RobustnessSettings, seed: int
) -> np.ndarray:
    attacked, names = matrix.copy(), detector.encoder.names
    if not why_not_realistic(detector.schema.format, names):
        attacked[hostile] = RealisticAttacker(detector.schema.format, names, settings.attacker).evade(
            matrix[hostile],
            lambda rows: 1 - detector.probabilities(rows)[:, 0] - detector.threshold,
            settings.queries,
            seed,
        )
    return attacked
