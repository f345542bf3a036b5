"""What an explainer returns."""

from dataclasses import dataclass

import numpy as np

TOP_FEATURES = 10  # the k of LEXIS's evidence set


@dataclass(frozen=True)
class Explanation:
    """SHAP values of some rows, each for one class. On every row, `base + values.sum() == output`."""

    values: np.ndarray  # [rows, features]
    base: np.ndarray  # [rows]: the mean output over the background
    output: np.ndarray  # [rows]

    def take(self, rows: np.ndarray) -> "Explanation":
        return Explanation(self.values[rows], self.base[rows], self.output[rows])


def top_features(values: np.ndarray, count: int = TOP_FEATURES) -> np.ndarray:
    """The features with the largest absolute attribution along the last axis, strongest first."""
    return np.argsort(-np.abs(values), axis=-1, kind="stable")[..., :count]
