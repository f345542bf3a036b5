"""Rows as the one matrix that learners, explainers and attacks all speak: raw, finite, a column a feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from ids_core.errors import NightshiftError
from ids_core.sources.schema import Column

UNSEEN = -1
MAX_CATEGORIES = 256
# Far inside float32, so that the difference of two values is finite too.
_LARGEST = 1e30


@dataclass(frozen=True, eq=False)
class Encoder:
    """`low` and `high` are each feature's training minimum and maximum.

    A missing number counts as zero, and an infinite one as that end of the training range. A category is its
    position in `categories`, commonest first; a missing one is the empty string.
    """

    columns: tuple[Column, ...]
    categories: dict[str, list[str]]
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, rows: pl.DataFrame, columns: Sequence[Column]) -> "Encoder":
        categories = {c.name: _commonest(rows[c.name]) for c in columns if c.kind == "category"}
        finite = rows.select(_encoded(c, categories, None, None) for c in columns)
        low, high = (
            ends.fill_null(0).to_numpy()[0].astype(np.float32) for ends in (finite.min(), finite.max())
        )
        return cls(tuple(columns), categories, low, high)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def categorical(self) -> np.ndarray:
        """Which columns of the matrix hold category codes."""
        return np.array([column.kind == "category" for column in self.columns])

    def matrix(self, rows: pl.DataFrame) -> np.ndarray:
        present = set(rows.columns)
        if missing := [name for name in self.names if name not in present]:
            raise NightshiftError(
                f"the rows lack {len(missing)} of the model's {len(self.columns)} features: "
                f"{', '.join(missing)}; export them too, or train a source on logs like these"
            )
        return rows.select(self._expressions).to_numpy(order="c", writable=True)

    @cached_property
    def _expressions(self) -> list[pl.Expr]:
        ranges = zip(self.columns, self.low.tolist(), self.high.tolist(), strict=True)
        return [_encoded(column, self.categories, low, high) for column, low, high in ranges]


def _text(values: pl.Expr) -> pl.Expr:
    return values.cast(pl.String).fill_null("")


def _commonest(values: pl.Series) -> list[str]:
    counts = values.to_frame("value").group_by(_text(pl.col("value"))).len()
    return counts.sort(["len", "value"], descending=[True, False])["value"].head(MAX_CATEGORIES).to_list()


def _encoded(
    column: Column, categories: dict[str, list[str]], low: float | None, high: float | None
) -> pl.Expr:
    values = pl.col(column.name)
    if column.kind == "category":
        known = categories[column.name]
        return _text(values).replace_strict(known, range(len(known)), default=UNSEEN, return_dtype=pl.Float32)
    number = values.cast(pl.Float64).fill_nan(0).fill_null(0)
    return (
        pl.when(number.is_finite())
        .then(number.clip(-_LARGEST, _LARGEST))
        .when(number > 0)
        .then(high)
        .otherwise(low)
        .cast(pl.Float32)
    )
