"""How much the explanations of single rows move under attack, for an incident's confidence notes."""

import numpy as np

from ids_core.explain.detector import explain
from ids_core.models.detector import Detector
from ids_core.robustness.agreement import Agreement, agreement
from ids_core.robustness.attacks import attacked_matrix
from ids_core.settings.robustness import RobustnessSettings


def sample_stability(
    detector: Detector,
    matrix: np.ndarray,
    targets: np.ndarray,
    settings: RobustnessSettings | None = None,
    clean: np.ndarray | None = None,
) -> dict[str, Agreement]:
    """Each row's agreement under `fgsm` and `pgd`. `clean` saves explaining the rows again.

    An alert has no true label, so the attacks push it away from its target, the class that is explained.
    """
    settings, targets = settings or RobustnessSettings(), np.asarray(targets)
    clean = explain(detector, matrix, targets).values if clean is None else clean
    figures: dict[str, Agreement] = {}
    for attack in ("fgsm", "pgd"):
        attacked = attacked_matrix(detector, matrix, targets, settings, 0, attack)
        figures[attack] = agreement(clean, explain(detector, attacked, targets).values, settings.top_k)
    return figures
