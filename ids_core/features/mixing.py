"""Rows that keep their label though some of their values come from other rows.

Left alone, a learner tells an attack by the few columns that suffice in its training rows, and calls the
attack benign once those change. Learning from mixed rows makes it weigh all the evidence.
"""

import numpy as np

from ids_core.features.examples import Examples

_BORROWED = 0.35  # share of a mixed row's values
_FEWEST_FEATURES = 30  # with fewer, the values that are left no longer tell the class


def mixed_rows(examples: Examples, share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """`share` times as many rows as there are examples, evenly by class, and their labels."""
    features = examples.matrix.shape[1]
    count = int(share * len(examples)) if features >= _FEWEST_FEATURES else 0
    random, chances = np.random.default_rng(seed), 1 / np.bincount(examples.labels)[examples.labels]
    own, other = random.choice(len(examples), (2, count), p=chances / chances.sum())
    borrowed = random.random((count, features), np.float32) < _BORROWED
    return np.where(borrowed, examples.matrix[other], examples.matrix[own]), examples.labels[own]
