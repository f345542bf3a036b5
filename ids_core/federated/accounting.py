"""What noised releases cost a row, by Opacus's Rényi accountant. Epsilon is read off the sum of costs."""

import math
import warnings
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

# Few, and nearly all whole: Opacus sums an infinite series for any other order.
ORDERS = np.array([1.5, 2, 2.5, 3, 3.5, *range(4, 13), 14, 16, 20, 24, 32, 48, 64, 96, 128, 192, 256])


class Mechanism(BaseModel):
    """`steps` sums with Gaussian noise, each over examples drawn independently with the chance `rate`.

    `noise` is the standard deviation, in units of the most that one example can add. A row is one example,
    unless `windowed`: then adding a row can change one example into another.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    noise: float = Field(ge=0)
    rate: float = Field(default=1, gt=0, le=1)
    steps: int = Field(default=1, ge=1)
    windowed: bool = False

    @classmethod
    def costing(cls, rho: float, rate: float = 1, steps: int = 1, windowed: bool = False) -> "Mechanism":
        """One whose cost is about `rho` times the order. Only `cost` is exact."""
        each = 2 * rho / steps / (4 if windowed else 1)
        noise = each**-0.5 if rate == 1 else math.log1p(each / rate**2) ** -0.5
        return cls(noise=noise, rate=rate, steps=steps, windowed=windowed)


def cost(mechanisms: Iterable[Mechanism]) -> np.ndarray:
    """The Rényi divergence, at each of ORDERS, between all their outputs with a row and without it."""
    return sum(map(_cost, mechanisms), np.zeros(len(ORDERS)))


def epsilon(spent: np.ndarray, delta: float) -> float:
    from opacus.accountants.analysis.rdp import get_privacy_spent

    if not spent.any():
        return 0.0
    with warnings.catch_warnings():  # a best order at either end still gives a valid bound
        warnings.filterwarnings("ignore", "Optimal order")
        return max(0.0, float(get_privacy_spent(orders=ORDERS, rdp=spent, delta=delta)[0]))


def largest_rho(mechanisms: Callable[[float], Iterable[Mechanism]], target: float, delta: float) -> float:
    """The greatest `rho` at which `mechanisms(rho)` together stay within the target epsilon."""
    from scipy.optimize import brentq

    def excess(log_rho: float) -> float:
        return epsilon(cost(mechanisms(math.exp(log_rho))), delta) - target

    tolerance = 1e-4
    return math.exp(brentq(excess, -20, 8, xtol=tolerance) - 2 * tolerance)


@cache
def _cost(mechanism: Mechanism) -> np.ndarray:
    from opacus.accountants.analysis.rdp import compute_rdp

    def at(orders: np.ndarray) -> np.ndarray:
        noise, steps = mechanism.noise, mechanism.steps
        return compute_rdp(q=mechanism.rate, noise_multiplier=noise, steps=steps, orders=orders.tolist())

    if not mechanism.windowed:
        return at(ORDERS)
    # A changed window is one taken out and another put in. The weak triangle inequality joins the two
    # (Mironov 2017, corollary 4), at about four times the cost of one.
    return (ORDERS - 0.5) / (ORDERS - 1) * at(2 * ORDERS) + at(2 * ORDERS - 1)
