"""SHAP values of a saved model, in the user's own columns."""

import numpy as np

from ids_core.explain.deep import explain_network
from ids_core.explain.explanation import Explanation
from ids_core.explain.paths import Predict, explain_paths
from ids_core.models.detector import Detector


def explained_output(detector: Detector) -> Predict:
    """What attributions add up to: the DNN's logits, or the stack's calibrated probabilities."""
    return detector.probabilities if detector.kind == "stack" else detector.network.logits


def explain(detector: Detector, matrix: np.ndarray, targets: np.ndarray | None = None) -> Explanation:
    """`targets` are indices into the detector's classes; by default, each row's likeliest."""
    if targets is None:
        targets = detector.probabilities(matrix).argmax(1)
    # Scans and floods repeat one row thousands of times.
    cases = np.ascontiguousarray(np.column_stack([matrix, targets]), np.float32)
    as_bytes = cases.view(f"V{cases.shape[1] * cases.itemsize}").ravel()
    _, first, repeats = np.unique(as_bytes, return_index=True, return_inverse=True)
    distinct = matrix[first], detector.background, np.asarray(targets)[first]
    if detector.kind == "stack":
        return explain_paths(detector.probabilities, *distinct).take(repeats)
    return explain_network(detector.network, *distinct).take(repeats)
