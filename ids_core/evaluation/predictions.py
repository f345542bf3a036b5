"""What a model said about labelled rows: the one input of every metric, curve and comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from ids_core.sources.schema import BENIGN


@dataclass(frozen=True)
class Predictions:
    """`truth` and `predicted` index `classes`, whose first is Benign. A weight counts real rows."""

    classes: tuple[str, ...]
    truth: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    alert: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(
        cls,
        classes: Sequence[str],
        labels: pl.Series,
        probabilities: np.ndarray,
        predicted: np.ndarray | None = None,
        alert: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> Self:
        """By default the likeliest class is predicted, and any attack class alerts.

        A label that the model does not know becomes a class to which it gave no probability.
        """
        if classes[0] != BENIGN:
            raise ValueError(f"the first class is {classes[0]!r}, not {BENIGN!r}")
        unknown = sorted(set(labels.unique()) - set(classes))
        names = (*classes, *unknown)
        predicted = probabilities.argmax(axis=1) if predicted is None else predicted
        return cls(
            classes=names,
            truth=class_codes(labels, names),
            predicted=predicted,
            probabilities=np.pad(probabilities, ((0, 0), (0, len(unknown)))) if unknown else probabilities,
            alert=predicted != 0 if alert is None else alert,
            weights=np.ones(len(labels)) if weights is None else weights.astype(float),
        )

    @property
    def attack(self) -> np.ndarray:
        return self.truth != 0

    @property
    def attack_probability(self) -> np.ndarray:
        return np.clip(1 - self.probabilities[:, 0].astype(float), 0, 1)

    def take(self, rows: np.ndarray) -> Self:
        parts = self.truth, self.predicted, self.probabilities, self.alert, self.weights
        return type(self)(self.classes, *(part[rows] for part in parts))


def class_codes(labels: pl.Series, classes: Sequence[str]) -> np.ndarray:
    return labels.cast(pl.Enum(classes)).to_physical().to_numpy().astype(np.intp)
