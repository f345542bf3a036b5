"""Flows that keep their label and their sender's largest packet, and borrow other values from another flow.

An attack tool decides how large its requests are. Timing, replies and how a flow ends depend on the victim,
and change as the attack goes on. Left alone, a learner relies on those too, and then loses the attack.
"""

from collections.abc import Sequence

import numpy as np

from ids_core.features.examples import Examples

_KEPT = "Fwd Packet Length Max"


def can_mix(names: Sequence[str]) -> bool:
    """Only CICFlowMeter records the size of the sender's largest packet."""
    return _KEPT in names


def mixed_rows(
    examples: Examples, names: Sequence[str], count: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """`count` rows, evenly by class, and their labels.

    An attack borrows from any attack, and a benign flow from a benign one.
    """
    random, attack = np.random.default_rng(seed), examples.labels > 0
    chances = 1 / np.bincount(examples.labels)[examples.labels]
    own = random.choice(len(examples), count, p=chances / chances.sum())
    lender = own.copy()
    for side in np.unique(attack):
        among, borrowers = chances * (attack == side), attack[own] == side
        lender[borrowers] = random.choice(len(examples), borrowers.sum(), p=among / among.sum())

    share = random.random((count, 1)) ** random.choice([1, 0.5], (count, 1))
    borrowed = random.random((count, len(names)), np.float32) < share
    borrowed[:, names.index(_KEPT)] = False
    return np.where(borrowed, examples.matrix[lender], examples.matrix[own]), examples.labels[own]
