"""Where each feature's values lie, as counts on a fixed grid. Noised, they stand in for scaling statistics.

A number's knots are half a natural logarithm apart, and it is shared between the two on either side of it.
A category has one knot for each declared value.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from ids_core.features.encoding import Encoder
from ids_core.federated.plan import Features
from ids_core.models.network import Inputs

_UNIT = 1e-3  # values below it are near zero
_SPACING = 0.5
_FURTHEST = 70  # knots on each side of zero, which reach 1.6e12
_KNOTS = 2 * _FURTHEST + 1
_CLEAR = 4  # standard deviations of noise above which a count is believed


def raw_value(position: np.ndarray) -> np.ndarray:
    return (np.sign(position) * np.expm1(np.abs(position) * _SPACING) * _UNIT).astype(np.float32)


class Grid:
    """Knot `k` lies at the position `knot[k]` of the input `input[k]`, which belongs to `column[k]`."""

    def __init__(self, features: Features) -> None:
        self.features = features
        self.inputs = inputs = Inputs(features.sizes, "log")
        limit = float(raw_value(np.array(_FURTHEST)))
        inputs.floor[:], inputs.ceiling[:], inputs.origin[:], inputs.unit[:] = -limit, limit, 0, _UNIT
        inputs.centre[:], inputs.spread[:] = 0, _SPACING
        numbers, values = np.arange(inputs.numbers), np.arange(inputs.numbers, len(inputs.owner))
        self.input = np.concatenate([numbers.repeat(_KNOTS), values])
        self.knot = np.concatenate(
            [np.tile(np.arange(_KNOTS) - _FURTHEST, len(numbers)), np.ones_like(values)]
        )
        self.column = inputs.owner.numpy()[self.input]
        ends = np.full(len(features.columns), limit, np.float32)
        self.encoder = Encoder(features.columns, features.categories, -ends, ends)

    def positions(self, matrix: np.ndarray) -> torch.Tensor:
        return self.inputs(torch.from_numpy(matrix))

    def tally(self, matrix: np.ndarray) -> np.ndarray:
        """The rows at each knot. One row adds at most one to each feature's knots together."""
        positions, numbers = self.positions(matrix).numpy(), self.inputs.numbers
        counts = []
        for column in positions.T[:numbers]:
            place = (column.astype(float) + _FURTHEST).clip(0, _KNOTS - 1)
            below = np.minimum(place.astype(int), _KNOTS - 2)
            share = place - below
            counts.append(np.bincount(below, 1 - share, _KNOTS) + np.bincount(below + 1, share, _KNOTS))
        return np.concatenate([*counts, positions[:, numbers:].sum(axis=0, dtype=float)])


@dataclass(frozen=True, eq=False)
class Survey:
    """Noised counts at each knot, of rows not labelled as attacks and of those that are."""

    grid: Grid
    counts: np.ndarray
    noise: float

    @cached_property
    def believed(self) -> np.ndarray:
        """The counts, with zero for any that could be noise."""
        return np.where(self.counts > max(_CLEAR * self.noise, 1), self.counts, 0)

    @cached_property
    def occupied(self) -> np.ndarray:
        return np.flatnonzero(self.believed.any(axis=0))

    @cached_property
    def encoder(self) -> Encoder:
        """A number's range runs one knot past those that are occupied, but not across zero."""
        features, low, high = self.grid.features, [], []
        for size, (knots, _) in zip(features.sizes, self.histograms(self.believed.sum(axis=0)), strict=True):
            first, last = knots.min(), knots.max()
            low.append(0 if size else raw_value(first - (first != 0)))
            high.append(size - 1 if size else raw_value(last + 1))
        return Encoder(features.columns, features.categories, *np.array([low, high], np.float32))

    def histograms(self, counts: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each column's knots (or codes) that have a count, and their shares. With none, all is at zero."""
        found = []
        for column, size in enumerate(self.grid.features.sizes):
            own = self.grid.column == column
            places, mass = np.arange(size) if size else self.grid.knot[own], counts[own].astype(float)
            found.append((places[mass > 0], mass[mass > 0] / mass.sum()) if mass.any() else ([0], [1.0]))
        return [(np.array(places), np.array(shares)) for places, shares in found]

    def invent(self, rows: int, counts: np.ndarray) -> np.ndarray:
        """A raw matrix of rows that nobody logged: each feature is drawn by itself from `counts`."""
        random = np.random.default_rng(0)
        drawn = (random.choice(places, rows, p=shares) for places, shares in self.histograms(counts))
        sizes = self.grid.features.sizes
        columns = [places if size else raw_value(places) for size, places in zip(sizes, drawn, strict=True)]
        return np.column_stack(columns).astype(np.float32)
