"""Noise and sampling straight from the operating system, which no seed can reproduce.

Seeding PyTorch's generator from it would not do: on a CPU that generator keeps 32 bits of its seed.
"""

import math
import os

import numpy as np
from scipy.special import ndtri

# A sum of draws hides which floating-point values a single draw can take. Opacus's secure mode takes four.
_DRAWS = 4


def gaussian(shape: tuple[int, ...]) -> np.ndarray:
    """Standard normal values."""
    return ndtri(_uniform(_DRAWS * math.prod(shape))).reshape(_DRAWS, *shape).sum(axis=0) / _DRAWS**0.5


def poisson_sample(size: int, rate: float) -> np.ndarray:
    """Positions below `size`, each taken independently with the chance `rate`."""
    return np.flatnonzero(_uniform(size) < rate)


def _uniform(count: int) -> np.ndarray:
    """Strictly between 0 and 1."""
    return ((np.frombuffer(os.urandom(8 * count), np.uint64) >> 12) + 0.5) / 2**52
