"""Plain XGBoost: what the rows give with no effort, and so the least to ask of a model."""

from typing import Any

import numpy as np

from ids_core.features.examples import Examples

YARDSTICK = "plain XGBoost"


def plain_xgboost(learnt: Examples, matrix: np.ndarray, threads: int, **options: Any) -> np.ndarray:
    """Fits with the library's defaults, and gives the probabilities [rows, classes] of `matrix`."""
    from xgboost import XGBClassifier

    present, labels = np.unique(learnt.labels, return_inverse=True)
    probabilities = np.zeros((len(matrix), learnt.n_classes), np.float32)
    if len(present) == 1:
        probabilities[:, present] = 1
    else:
        model = XGBClassifier(n_jobs=threads, random_state=0, **options)
        model.fit(learnt.matrix, labels, sample_weight=learnt.weights)
        probabilities[:, present] = model.predict_proba(matrix)
    return probabilities
