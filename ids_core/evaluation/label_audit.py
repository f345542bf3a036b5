"""Whether labels have anything to do with their rows.

Test rows cannot tell: where a night's labels are shuffled, so are its test rows', and on those a good
champion does no better than a ruined challenger. So the labels themselves are examined.
"""

from dataclasses import dataclass

import numpy as np

from ids_core.evaluation.metrics import confusion_matrix, kappa
from ids_core.evaluation.yardstick import plain_xgboost
from ids_core.features.examples import Examples

FAINT_SKILL = 0.2
_FEWEST_CLASS_ROWS = 20
_MOST_CLASS_ROWS = 1000


@dataclass(frozen=True)
class Skill:
    """Cohen's kappa with every class weighing the same: 0 for guessing, 1 for no error."""

    value: float
    error: float  # the standard error that guessing would have

    def below(self, floor: float) -> bool:
        return self.value + 2 * self.error < floor


def confusion_skill(counts: np.ndarray) -> Skill | None:
    """None unless two classes have enough rows to tell skill from luck."""
    rows = counts.sum(axis=1)
    judged = rows >= _FEWEST_CLASS_ROWS
    if (classes := judged.sum()) < 2:
        return None
    error = np.sqrt((1 / rows[judged]).sum() / (classes - 1)) / classes
    return Skill(kappa(counts * (judged / rows.clip(1))[:, None]), float(error))


def skill(labels: np.ndarray, predicted: np.ndarray) -> Skill | None:
    size = max(labels.max(initial=0), predicted.max(initial=0)) + 1
    return confusion_skill(confusion_matrix(labels, predicted, size))


def audit_sample(labels: np.ndarray) -> np.ndarray:
    """The positions of a bounded number of rows from each class."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    return np.concatenate(
        [shuffled[labels[shuffled] == code][:_MOST_CLASS_ROWS] for code in np.unique(labels)]
    )


def learnable_skill(matrix: np.ndarray, labels: np.ndarray, keys: np.ndarray, threads: int) -> Skill | None:
    """How well each half of the rows predicts the other's labels. Identical rows stay in one half."""
    counts = np.bincount(labels)
    examples = Examples(matrix, labels, counts.max() / counts[labels], len(counts))
    predicted, first_half = np.zeros_like(labels), keys % 2 == 0
    if first_half.all() or not first_half.any():
        return None
    for half in (first_half, ~first_half):
        probabilities = plain_xgboost(examples[~half], matrix[half], threads, n_estimators=10, max_bin=64)
        predicted[half] = probabilities.argmax(axis=1)
    return skill(labels, predicted)


def neighbour_skill(labels: np.ndarray) -> Skill | None:
    """How well each label predicts the next. Real attacks come in runs, even where no feature shows them."""
    return skill(labels[1:], labels[:-1])
