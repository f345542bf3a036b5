"""What a learner is given."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Examples:
    """A raw matrix, each row's class code (0 is benign), and how much each row counts."""

    matrix: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    n_classes: int

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, matrix=self.matrix[rows], labels=self.labels[rows], weights=self.weights[rows])

    def plus(self, matrix: np.ndarray, labels: np.ndarray, weight: float = 1.0) -> Self:
        return replace(
            self,
            matrix=np.concatenate([self.matrix, matrix], dtype=np.float32),
            labels=np.concatenate([self.labels, labels]),
            weights=np.concatenate([self.weights, np.full(len(labels), weight)]),
        )

    def thinned(self, share: float, fewest: int, seed: int) -> Self:
        """A share of each attack class, but at least `fewest` rows, which take on the weight of the rest."""
        counts = np.bincount(self.labels)
        chances = np.clip(fewest / counts.clip(min=1), share, 1)
        chances[0] = 1
        kept = np.random.default_rng(seed).random(len(self)) < chances[self.labels]
        return replace(self, weights=self.weights / chances[self.labels])[kept]

    @property
    def mix(self) -> np.ndarray:
        """Each class's share of the weight."""
        return np.bincount(self.labels, self.weights, self.n_classes) / self.weights.sum()
