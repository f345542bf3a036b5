"""Flows that keep their label and their sender's packet sizes, and borrow other values from another flow.

An attack tool decides how large its packets are. Timing, replies and how a flow ends depend on the victim,
and change as the attack goes on. Left alone, a learner relies on those too, and then loses the attack.
"""

from collections.abc import Sequence

import numpy as np

from ids_core.features.examples import Examples

_EXTREMES = ("Fwd Packet Length Max", "Fwd Packet Length Min")
_SIZES = (*_EXTREMES, "Fwd Packet Length Mean", "Fwd Packet Length Std", "Fwd Segment Size Avg")


def can_mix(names: Sequence[str]) -> bool:
    """Only CICFlowMeter records the sizes of the sender's packets."""
    return set(_EXTREMES) <= set(names)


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

    # Half the rows keep only the extremes; the other half keep every size, and borrow more of the rest.
    loose, share = random.random((count, 1)) < 0.5, random.random((count, 1))
    kept = np.where(loose, np.isin(names, _EXTREMES), np.isin(names, _SIZES))
    borrowed = ~kept & (random.random(kept.shape, np.float32) < np.where(loose, share, np.sqrt(share)))
    return np.where(borrowed, examples.matrix[lender], examples.matrix[own]), examples.labels[own]
