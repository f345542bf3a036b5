"""The figures by which a model is judged. They agree with scikit-learn's, and do not need its import."""

import numpy as np
from pydantic import BaseModel

from ids_core.evaluation.curves import Ranking, class_rankings, reliability_bins
from ids_core.evaluation.intervals import (
    Interval,
    auc_interval,
    central_interval,
    effective_rows,
    plausible_confusions,
    rate_interval,
)
from ids_core.evaluation.predictions import Predictions


class ClassMetrics(BaseModel):
    rows: int
    alerts: int
    precision: float
    recall: float
    f1: float
    auc: float | None
    intervals: dict[str, Interval]


class Metrics(BaseModel):
    """Counts are of rows; rates are weighted. A figure that the rows cannot give is None.

    The `attack_` figures, the misses and the false alarms go by the alert, not the predicted label.
    ECE and the Brier score are of the attack probability.
    """

    rows: int
    attacks: int
    benign_rows: int
    accuracy: float
    macro_f1: float
    macro_precision: float
    macro_recall: float
    macro_auc: float | None
    macro_average_precision: float | None
    weighted_f1: float
    weighted_precision: float
    weighted_recall: float
    missed_attacks: int
    false_alarms: int
    false_positive_rate: float | None
    false_alarms_per_million: float | None
    attack_recall: float | None
    attack_precision: float | None
    attack_f1: float | None
    attack_auc: float | None
    ece: float
    brier: float
    intervals: dict[str, Interval]
    classes: dict[str, ClassMetrics]
    confusion: dict[str, dict[str, int]]

    def flat(self) -> dict[str, float]:
        return {name: value for name, value in self if isinstance(value, int | float)}


def confusion_matrix(
    truth: np.ndarray, predicted: np.ndarray, size: int, weights: np.ndarray | None = None
) -> np.ndarray:
    return np.bincount(truth * size + predicted, weights, size * size).reshape(size, size)


def precision_recall_f1(confusion: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per class, of one confusion matrix or a stack of them. Zero where undefined."""
    right = np.diagonal(confusion, axis1=-2, axis2=-1)
    said, real = confusion.sum(axis=-2), confusion.sum(axis=-1)
    precision, recall, f1 = (
        right / np.where(whole > 0, whole, 1) for whole in (said, real, (said + real) / 2)
    )
    return precision, recall, f1


def macro_f1(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The mean F1 of the classes that occur or are predicted. Takes codes or names."""
    classes, codes = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    confusion = confusion_matrix(codes[: len(truth)], codes[len(truth) :], len(classes), weights)
    return float(precision_recall_f1(confusion)[2].mean())


def macro_auc(truth: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The mean one-against-the-rest AUC of the classes that occur; NaN if only one does."""
    weights = np.ones(len(truth)) if weights is None else weights
    rankings = (Ranking.of(truth == code, column, weights) for code, column in enumerate(probabilities.T))
    areas = [ranking.auc for ranking in rankings if ranking]
    return float(np.mean(areas)) if areas else float("nan")


def expected_calibration_error(happened: np.ndarray, probability: np.ndarray, weights: np.ndarray) -> float:
    total, expected, observed = reliability_bins(happened, probability, weights)
    return float(np.abs(expected - observed).sum() / total.sum())


def kappa(confusion: np.ndarray) -> float:
    """Cohen's kappa: 1 for no error, and 0 for guessing, whatever the class mix."""
    shares = confusion / confusion.sum()
    by_chance = shares.sum(axis=0) @ shares.sum(axis=1)
    return float((np.trace(shares) - by_chance) / (1 - by_chance)) if by_chance < 1 else 0.0


def measure(predictions: Predictions) -> Metrics:
    truth, weights, size = predictions.truth, predictions.weights, len(predictions.classes)
    counts = confusion_matrix(truth, predictions.predicted, size)
    confusion = confusion_matrix(truth, predictions.predicted, size, weights)
    occurring = np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1)).tolist()
    shares = confusion.sum(axis=1) / confusion.sum()
    class_rows = np.array([effective_rows(weights[truth == code]) for code in range(size)])
    seen = dict(zip(("precision", "recall", "f1"), precision_recall_f1(confusion), strict=True))
    plausible = plausible_confusions(confusion, class_rows)
    drawn = dict(zip(seen, precision_recall_f1(plausible), strict=True))
    rankings = class_rankings(predictions)
    ranked = [ranking for ranking in rankings if ranking]
    alerts = np.bincount(truth[predictions.alert], minlength=size)

    def class_metrics(code: int) -> ClassMetrics:
        figures = {name: float(values[code]) for name, values in seen.items()}
        intervals = {}
        if class_rows[code]:
            intervals = {name: central_interval(drawn[name][:, code], figures[name]) for name in seen}
        auc = ranking.auc if (ranking := rankings[code]) else None
        if auc is not None:
            intervals["auc"] = auc_interval(auc, class_rows[code], effective_rows(weights[truth != code]))
        return ClassMetrics(
            rows=counts[code].sum(), alerts=alerts[code], auc=auc, intervals=intervals, **figures
        )

    overall = {
        "accuracy": np.trace(confusion) / confusion.sum(),
        **{f"macro_{name}": values[occurring].mean() for name, values in seen.items()},
        **{f"weighted_{name}": values @ shares for name, values in seen.items()},
    }
    alerting, alert_intervals = _alerting(predictions)
    attack, probability = predictions.attack, predictions.attack_probability
    names = predictions.classes
    return Metrics(
        rows=len(truth),
        **overall,
        **alerting,
        macro_auc=np.mean([ranking.auc for ranking in ranked]) if ranked else None,
        macro_average_precision=np.mean([each.average_precision for each in ranked]) if ranked else None,
        ece=expected_calibration_error(attack, probability, weights),
        brier=np.average((probability - attack) ** 2, weights=weights),
        intervals={
            "macro_f1": central_interval(drawn["f1"][:, occurring].mean(axis=1), overall["macro_f1"]),
            "accuracy": rate_interval(min(overall["accuracy"], 1), effective_rows(weights)),
            **alert_intervals,
        },
        classes={names[code]: class_metrics(code) for code in occurring},
        confusion={
            names[real]: {names[said]: counts[real, said] for said in occurring} for real in occurring
        },
    )


def _alerting(predictions: Predictions) -> tuple[dict, dict[str, Interval]]:
    attack, alert, weights = predictions.attack, predictions.alert, predictions.weights
    (quiet, false), (missed, caught) = confusion_matrix(attack.astype(np.intp), alert, 2, weights)
    false_rate, recall = _share(false, false + quiet), _share(caught, caught + missed)
    ranking = Ranking.of(attack, predictions.attack_probability, weights)
    figures = {
        "attacks": attack.sum(),
        "benign_rows": (~attack).sum(),
        "missed_attacks": (attack & ~alert).sum(),
        "false_alarms": (~attack & alert).sum(),
        "false_positive_rate": false_rate,
        "false_alarms_per_million": None if false_rate is None else false_rate * 1e6,
        "attack_recall": recall,
        "attack_precision": _share(caught, caught + false),
        "attack_f1": _share(2 * caught, 2 * caught + false + missed),
        "attack_auc": ranking.auc if ranking else None,
    }
    rates = ("false_positive_rate", false_rate, ~attack), ("attack_recall", recall, attack)
    return figures, {
        name: rate_interval(rate, effective_rows(weights[rows]))
        for name, rate, rows in rates
        if rate is not None
    }


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
