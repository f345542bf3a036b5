"""Turns a model's logits into probabilities that mean what they say at the real class mix."""

from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy.special import expit, logit, softmax

from ids_core.settings.training import CalibrationChoice

Method = Literal["none", "temperature", "sigmoid", "isotonic"]
_SIMPLEST_FIRST: tuple[Method, ...] = ("temperature", "sigmoid", "isotonic")
_FOLDS = 4
_FEWEST_ROWS = 20  # of attacks and of benign rows, for a curve
_SURE = 1e-9
_TIE_BREAK = 1e-3  # the share of the model's own probability that keeps isotonic steps in order


class Calibration(BaseModel):
    """Adds `offsets` to the logits and divides by `temperature`; then may bend the attack probability.

    The attack classes keep their proportions, so calibration never turns one attack into another.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    method: Method = "none"
    offsets: list[float]
    temperature: float = 1.0
    sigmoid: tuple[float, float] | None = None  # slope and intercept, on the log odds of an attack
    steps: tuple[list[float], list[float]] | None = None
    held_out_loss: dict[Method, float] = {}

    def apply(self, logits: np.ndarray) -> np.ndarray:
        scaled = (logits + np.array(self.offsets)) / self.temperature
        probabilities = softmax(scaled, axis=1)
        attack = 1 - probabilities[:, :1]
        if self.sigmoid:
            attack = expit(self.sigmoid[0] * _odds(attack) + self.sigmoid[1])
        elif self.steps:
            attack = (1 - _TIE_BREAK) * np.interp(attack, *self.steps) + _TIE_BREAK * attack
        else:
            return probabilities
        return np.hstack([1 - attack, attack * softmax(scaled[:, 1:], axis=1)])

    def losses(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return -np.log(self.apply(logits)[np.arange(len(labels)), labels].clip(_SURE))

    def fitted(self, method: Method, logits: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Self:
        if method == "none" or not len(labels):
            return self
        temperature = _temperature(logits + np.array(self.offsets), labels, weights)
        tempered = self.model_copy(update={"method": "temperature", "temperature": temperature})
        attacks = labels > 0
        if method == "temperature" or min(attacks.sum(), (~attacks).sum()) < _FEWEST_ROWS:
            return tempered
        field, fit = ("sigmoid", _sigmoid) if method == "sigmoid" else ("steps", _isotonic)
        curve = fit(1 - tempered.apply(logits)[:, 0], _targets(attacks), weights)
        return tempered.model_copy(update={"method": method, field: curve})


def calibrate(
    logits: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    choice: CalibrationChoice,
) -> Calibration:
    """`offsets` move the logits from the class mix that the model learnt to the real one.

    "auto" takes the method of least cross-validated log loss. A more flexible one must win by more than the
    standard error of the difference.
    """
    plain = Calibration(offsets=offsets.tolist())
    if choice != "auto":
        return plain.fitted(choice, logits, labels, weights)
    if len(labels) < _FEWEST_ROWS:
        return plain
    folds = _class_blocks(labels)
    losses = {method: np.zeros(len(labels)) for method in _SIMPLEST_FIRST}
    for held in (folds == fold for fold in np.unique(folds)):
        for method, loss in losses.items():
            trial = plain.fitted(method, logits[~held], labels[~held], weights[~held])
            loss[held] = trial.losses(logits[held], labels[held]) * weights[held] / weights.mean()
    best = _SIMPLEST_FIRST[0]
    for method in _SIMPLEST_FIRST[1:]:
        gain = losses[best] - losses[method]
        if gain.mean() > gain.std() / np.sqrt(len(gain)):
            best = method
    means = {method: float(loss.mean()) for method, loss in losses.items()}
    return plain.fitted(best, logits, labels, weights).model_copy(update={"held_out_loss": means})


def _class_blocks(labels: np.ndarray) -> np.ndarray:
    """Neighbouring rows are alike, so each fold is a run of each class's rows."""
    folds = np.zeros(len(labels), int)
    for label, count in zip(*np.unique(labels, return_counts=True), strict=True):
        folds[labels == label] = np.arange(count) * _FOLDS // count
    return folds


def _odds(probabilities: np.ndarray) -> np.ndarray:
    return logit(probabilities.clip(_SURE, 1 - _SURE))


def _temperature(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """As in Platt's method, one row's worth of doubt keeps a faultless sample from implying certainty."""
    from scipy.optimize import minimize_scalar
    from scipy.special import logsumexp

    doubt = 1 / (len(labels) + 2)
    aimed_at = (1 - doubt) * logits[np.arange(len(labels)), labels] + doubt * logits.mean(axis=1)

    def loss(log_temperature: float) -> float:
        scale = np.exp(-log_temperature)
        return np.average(logsumexp(logits * scale, axis=1) - aimed_at * scale, weights=weights)

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 3), options={"xatol": 1e-3}).x))


def _targets(hits: np.ndarray) -> np.ndarray:
    """Platt's: just short of 0 and 1, by as much as a sample of this size leaves in doubt."""
    return np.where(hits, 1 - 1 / (hits.sum() + 2), 1 / ((~hits).sum() + 2))


def _sigmoid(probabilities: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The slope stays positive, so rows keep their order."""
    from scipy.optimize import minimize

    odds, shares = _odds(probabilities), weights / weights.sum()

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        bent = line[0] * odds + line[1]
        errors = shares * (expit(bent) - targets)
        return shares @ (np.logaddexp(0, bent) - targets * bent), np.array([errors @ odds, errors.sum()])

    slope, intercept = minimize(loss, [1.0, 0.0], jac=True, bounds=[(0.05, 20), (None, None)]).x
    return float(slope), float(intercept)


def _isotonic(
    probabilities: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[list[float], list[float]]:
    from sklearn.isotonic import IsotonicRegression

    curve = IsotonicRegression().fit(probabilities, targets, sample_weight=weights)
    return curve.X_thresholds_.tolist(), curve.y_thresholds_.tolist()
