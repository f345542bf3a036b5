"""Where probabilities become decisions. A row passes a threshold when its score is at least that."""

import numpy as np


def budget_threshold(benign_scores: np.ndarray, budget: float, attack_share: float) -> float:
    """The lowest useful threshold that a new benign row passes with a chance of at most `budget`.

    A new row outscores all but k of n held-out ones with a chance of (k + 1) / (n + 1). With too few rows for
    that, the threshold clears them all. The budget is a ceiling, not a quota: under `attack_share`, a score
    says that the row is more like the benign rows than the attacks, and it does not alert.
    """
    floor = min(0.5, attack_share)
    if not len(benign_scores):
        return 0.5
    allowed = max(int(budget * (len(benign_scores) + 1)) - 1, 0)
    # Scores pass through float32 sums, so an identical row may score a shade higher elsewhere.
    highest_quiet = float(np.sort(benign_scores)[-allowed - 1])
    return max(floor, highest_quiet + 1e-4 * highest_quiet * (1 - highest_quiet) + 1e-12)


def youden_threshold(scores: np.ndarray, attacks: np.ndarray, weights: np.ndarray) -> float:
    """The threshold of greatest sensitivity plus specificity."""
    if attacks.all() or not attacks.any():
        return 0.5
    cuts, hits, false_alarms = _passing(scores, attacks, weights)
    return float(cuts[np.argmax(hits / hits[-1] - false_alarms / false_alarms[-1])])


def class_thresholds(probabilities: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> list[float]:
    """LEXIS's thresholds: for each class, the one of greatest F1 against the rest."""
    thresholds = [0.5] * probabilities.shape[1]
    for label in np.unique(labels):
        cuts, hits, false_alarms = _passing(probabilities[:, label], labels == label, weights)
        thresholds[label] = max(float(cuts[np.argmax(hits / (hits + false_alarms + hits[-1]))]), 1e-6)
    return thresholds


def decide(probabilities: np.ndarray, thresholds: list[float] | None) -> np.ndarray:
    """The likeliest class, or with per-class thresholds, the one furthest above its own."""
    return (probabilities / thresholds if thresholds else probabilities).argmax(axis=1)


def _passing(
    scores: np.ndarray, positive: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cuts midway between scores, from the top, and the weight of positives and of negatives above each."""
    negated, step = np.unique(-scores, return_inverse=True)
    cuts = -(negated + np.append(negated[1:], negated[-1])) / 2
    return (
        cuts,
        np.bincount(step, weights * positive).cumsum(),
        np.bincount(step, weights * ~positive).cumsum(),
    )
