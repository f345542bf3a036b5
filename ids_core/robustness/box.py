"""The threat of LEXIS: every number may move by a share epsilon of its training range."""

from dataclasses import dataclass

import numpy as np

from ids_core.features.encoding import Encoder


@dataclass(frozen=True, eq=False)
class Box:
    """In raw values, so it is the same threat whatever transform a model uses inside."""

    low: np.ndarray
    high: np.ndarray
    reach: np.ndarray  # how far each column may move; zero for a category

    @classmethod
    def of(cls, encoder: Encoder, epsilon: float) -> "Box":
        reach = np.where(encoder.categorical, 0, epsilon * (encoder.high - encoder.low))
        return cls(encoder.low, encoder.high, reach.astype(np.float32))

    def around(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that each value may become.

        The paper clips to [0, 1]. A value that is already outside the training range may only move towards
        it, since clipping would carry it further than epsilon.
        """
        return (
            np.maximum(matrix - self.reach, np.minimum(matrix, self.low)),
            np.minimum(matrix + self.reach, np.maximum(matrix, self.high)),
        )
