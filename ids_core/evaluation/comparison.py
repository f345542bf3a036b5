"""Two models on the same rows: what one loses to the other, and how much of that could be chance."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ids_core.evaluation.metrics import confusion_matrix, expected_calibration_error, precision_recall_f1
from ids_core.evaluation.predictions import Predictions
from ids_core.evaluation.verdict import Check
from ids_core.settings.gate import GateSettings

MACRO_F1 = "macro-F1"
FEWEST_CLASS_ROWS = 10  # distinct rows; a smaller class is too noisy to judge on its own
_RESAMPLES = 200


@dataclass(frozen=True)
class Figure:
    """`of` takes a weight for each row, so that it can be resampled."""

    of: Callable[[np.ndarray], float]
    tolerance: float
    higher_is_better: bool = True


def figures(
    said: Predictions, keys: np.ndarray, settings: GateSettings, rival_classes: tuple[str, ...] | None = None
) -> dict[str, Figure]:
    """What the gate looks at. `keys` are equal for identical rows.

    An old attack called by the name of a new one, which the rival could not have done, still counts as found.
    """
    size, attack, probability = len(said.classes), said.attack, said.attack_probability
    judged = [code for code in range(size) if len(np.unique(keys[said.truth == code])) >= FEWEST_CLASS_ROWS]
    old = np.isin(said.classes, rival_classes or said.classes)
    predicted = np.where(attack & old[said.truth] & ~old[said.predicted], said.truth, said.predicted)

    def macro_f1(weights: np.ndarray) -> float:
        f1 = precision_recall_f1(confusion_matrix(said.truth, predicted, size, weights))[2]
        return f1[judged or np.unique(said.truth)].mean()

    found = {MACRO_F1: Figure(macro_f1, settings.macro_f1_tolerance)}
    if attack.any():
        found["attack recall"] = share(said.alert, attack, settings.attack_recall_tolerance)
    if not attack.all():
        found["false-alarm rate"] = share(said.alert, ~attack, settings.false_alarm_tolerance, False)
    found["ECE"] = Figure(
        lambda weights: expected_calibration_error(attack, probability, weights),
        settings.calibration_tolerance,
        higher_is_better=False,
    )
    right = predicted == said.truth
    return found | {
        f"recall of {said.classes[code]}": share(right, said.truth == code, settings.class_recall_tolerance)
        for code in judged
        if code
    }


def share(hit: np.ndarray, among: np.ndarray, tolerance: float, higher_is_better: bool = True) -> Figure:
    rows = np.flatnonzero(among)
    hits = hit[rows].astype(float)
    return Figure(lambda weights: weights[rows] @ hits / weights[rows].sum(), tolerance, higher_is_better)


def compare(
    challenger: Mapping[str, Figure],
    rival: Mapping[str, Figure],
    rival_name: str,
    weights: np.ndarray,
    keys: np.ndarray,
    confidence: float,
    families: np.ndarray | None = None,
) -> list[Check]:
    """A check for each figure that both have.

    The noise is that of a paired Bayesian bootstrap in which identical rows are one draw. It is widened for
    the number of figures (Bonferroni), so that `confidence` holds for all of them together. Where rows
    tend to stand or fall with their family, `families` gives each row's code, and those are drawn too.
    """
    names = [name for name in challenger if name in rival]
    if not names:
        return []
    distinct, group = np.unique(keys, return_inverse=True)
    random, gaps = np.random.default_rng(0), []
    for _ in range(_RESAMPLES):
        resampled = weights * random.exponential(size=len(distinct))[group]
        if families is not None:
            resampled *= random.exponential(size=families.max() + 1)[families]
        gaps.append([rival[name].of(resampled) - challenger[name].of(resampled) for name in names])
    noise = NormalDist().inv_cdf(1 - (1 - confidence) / len(names)) * np.std(gaps, axis=0)
    checks = []
    for name, by_chance in zip(names, noise, strict=True):
        figure = challenger[name]
        ours, theirs = figure.of(weights), rival[name].of(weights)
        checks.append(
            Check(
                figure=name,
                rival=rival_name,
                rows=len(keys),
                challenger_value=ours,
                rival_value=theirs,
                loss=theirs - ours if figure.higher_is_better else ours - theirs,
                allowed=figure.tolerance + by_chance,
            )
        )
    return checks
