"""What an attack does to a model's decisions."""

import numpy as np

from ids_core.evaluation.metrics import macro_f1
from ids_core.models.detector import Detector
from ids_core.robustness.records import Outcome
from ids_core.robustness.sample import Sample


def share(happened: np.ndarray, weights: np.ndarray | None = None) -> float | None:
    return float(np.average(happened, weights=weights)) if len(happened) else None


def outcome(
    detector: Detector, sample: Sample, scores: np.ndarray, clean: np.ndarray | None = None
) -> Outcome:
    """From the model's probabilities for the sample's rows and, after an attack, those from before it."""

    def alerts(probabilities: np.ndarray) -> np.ndarray:
        return 1 - probabilities[:, 0] >= detector.threshold

    alert, hostile, weights = alerts(scores), sample.truth != 0, sample.weights
    caught = np.zeros_like(hostile) if clean is None else hostile & alerts(clean)
    return Outcome(
        macro_f1=macro_f1(sample.truth, detector.decide(scores), weights),
        false_positive_rate=share(alert[~hostile], weights[~hostile]),
        attack_recall=share(alert[hostile], weights[hostile]),
        evasion_rate=share(~alert[caught], weights[caught]),
    )
