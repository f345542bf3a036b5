"""Figures that follow from ranking rows by a score: ROC, precision-recall, lift, Youden's J, reliability."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel

from ids_core.evaluation.predictions import Predictions

RELIABILITY_BINS = 10
_POINTS = 200


@dataclass(frozen=True)
class Ranking:
    """The weight of positive and of negative rows that score at least each threshold, highest first."""

    thresholds: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, positive: np.ndarray, score: np.ndarray, weights: np.ndarray) -> Self | None:
        """None unless both kinds of row are present."""
        if positive.all() or not positive.any():
            return None
        order = np.argsort(-score)
        score, positive, weights = score[order], positive[order], weights[order]
        last_of_tie = np.append(score[1:] != score[:-1], True)
        found, mistaken = np.cumsum(weights * positive), np.cumsum(weights * ~positive)
        return cls(score[last_of_tie], found[last_of_tie], mistaken[last_of_tie])

    @property
    def recall(self) -> np.ndarray:
        return self.positives / self.positives[-1]

    @property
    def false_positive_rate(self) -> np.ndarray:
        return self.negatives / self.negatives[-1]

    @property
    def precision(self) -> np.ndarray:
        return self.positives / (self.positives + self.negatives)

    @property
    def auc(self) -> float:
        area = np.trapezoid(np.append(0, self.recall), np.append(0, self.false_positive_rate))
        return min(float(area), 1.0)

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.precision)


def class_rankings(predictions: Predictions) -> list[Ranking | None]:
    """Each class against the rest."""
    return [
        Ranking.of(predictions.truth == code, column, predictions.weights)
        for code, column in enumerate(predictions.probabilities.T)
    ]


def reliability_bins(
    happened: np.ndarray, probability: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each equal-width bin of probability: its weight, the weight expected, and the weight observed."""
    bins = np.minimum((probability * RELIABILITY_BINS).astype(np.intp), RELIABILITY_BINS - 1)
    total, expected, observed = (
        np.bincount(bins, amount, RELIABILITY_BINS)
        for amount in (weights, weights * probability, weights * happened)
    )
    return total, expected, observed


class Line(BaseModel):
    x: list[float]
    y: list[float]

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray) -> Self:
        return cls(x=np.round(x, 7).tolist(), y=np.round(y, 7).tolist())


class Youden(BaseModel):
    """The threshold at which sensitivity + specificity - 1 is highest."""

    threshold: float
    sensitivity: float
    specificity: float
    j: float


class Curves(BaseModel):
    roc: Line
    precision_recall: Line
    reliability: Line
    reliability_share: list[float]
    gain: Line
    attack_share: float
    max_lift: float
    sensitivity: Line
    specificity: Line
    youden: Youden


def trace_curves(predictions: Predictions) -> Curves | None:
    """ROC and precision-recall are means over classes; the rest are of the attack probability.

    None unless the rows hold both attacks and benign rows.
    """
    attack, probability = predictions.attack, predictions.attack_probability
    ranking = Ranking.of(attack, probability, predictions.weights)
    if ranking is None:
        return None
    by_class = [each for each in class_rankings(predictions) if each]
    even = np.linspace(0, 1, _POINTS + 1)
    # A detector's whole ROC story lies below 1% false positives, so the grid is dense there.
    rates = np.geomspace(1e-5, 1, _POINTS)
    roc = [_step(each.false_positive_rate, each.recall, rates) for each in by_class]
    precision = [each.precision[np.searchsorted(each.recall, even)] for each in by_class]

    total, expected, observed = reliability_bins(attack, probability, predictions.weights)
    filled = total > 0

    reviewed = ranking.positives + ranking.negatives
    attack_share = ranking.positives[-1] / reviewed[-1]
    shares = np.union1d(even, np.geomspace(1e-4, 1, _POINTS // 4))
    gain = np.interp(shares, np.append(0, reviewed / reviewed[-1]), np.append(0, ranking.recall))

    sensitivity, specificity = ranking.recall, 1 - ranking.false_positive_rate
    best = int(np.argmax(sensitivity + specificity))
    return Curves(
        roc=Line.of(rates, np.mean(roc, axis=0)),
        precision_recall=Line.of(even, np.mean(precision, axis=0)),
        reliability=Line.of(expected[filled] / total[filled], observed[filled] / total[filled]),
        reliability_share=(total[filled] / total.sum()).tolist(),
        gain=Line.of(shares, gain),
        attack_share=attack_share,
        max_lift=np.max(gain[1:] / shares[1:]),
        sensitivity=Line.of(even, _step(-ranking.thresholds, sensitivity, -even)),
        specificity=Line.of(even, 1 - _step(-ranking.thresholds, ranking.false_positive_rate, -even)),
        youden=Youden(
            threshold=ranking.thresholds[best],
            sensitivity=sensitivity[best],
            specificity=specificity[best],
            j=sensitivity[best] + specificity[best] - 1,
        ),
    )


def _step(x: np.ndarray, y: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The last y whose x is not past each point, or zero before the first."""
    return np.append(0, y)[np.searchsorted(x, at, side="right")]
