"""Which rows are learnt from, calibrated on and tested on, and the folds of the first."""

from typing import Literal

import numpy as np
import polars as pl

from ids_core.features.fingerprints import row_lots
from ids_core.sources.schema import LABEL, TIME

Part = Literal["train", "calibration", "test"]
PARTS: tuple[Part, ...] = ("train", "calibration", "test")

PART = "_part"
FOLD = "_fold"
KEY = "_key"  # equal for rows with identical features
WEIGHT = "_weight"  # restores the real class mix within a part
VERDICT = "_verdict"  # the label is an analyst's verdict
EVERY_FOLD = -1  # a training row that no fold holds out

_CALIBRATION_BLOCKS = 20


def split_in_time(rows: pl.DataFrame, test: float, calibration: float, folds: int, seed: int) -> pl.DataFrame:
    """Adds PART and FOLD, in blocks of time within each class.

    Identical rows move as one, in the rarest of their classes and at the time of the first of them. A class's
    latest rows are its test, and its calibration rows are short blocks spread over the rest. Rows with no
    time come first, in random order. Rows with a verdict, and classes with too few rows to spare any, are
    learnt in every fold.
    """
    arrival = pl.struct(pl.col(TIME).to_physical().fill_null(-(2**63)), pl.lit(row_lots(rows, seed)))
    groups = (
        rows.select(KEY, LABEL, VERDICT, order=arrival.rank("ordinal"), size=pl.len().over(LABEL))
        .sort("size", LABEL)
        .group_by(KEY, maintain_order=True)
        .agg(pl.first(LABEL), pl.min("order"), pl.any(VERDICT))
        .sort("order")
    )
    part, fold = np.zeros(len(groups), np.int8), np.full(len(groups), EVERY_FOLD, np.int8)
    free = groups.with_row_index().filter(~pl.col(VERDICT))
    for (members,) in free.group_by(LABEL).agg("index").select("index").iter_rows():
        members = np.array(members)
        before_test = members[: len(members) - int(test * len(members))]
        part[members[len(before_test) :]] = PARTS.index("test")
        part[before_test[_spread(len(before_test), int(calibration * len(members)))]] = PARTS.index(
            "calibration"
        )
        training = members[part[members] == PARTS.index("train")]
        if len(training) >= folds:
            fold[training] = np.arange(len(training)) * folds // len(training)
    return rows.join(groups.select(KEY, *_columns(part, fold)), on=KEY, maintain_order="left")


def split_at_random(
    rows: pl.DataFrame, test: float, calibration: float, folds: int, seed: int
) -> pl.DataFrame:
    """Adds PART and FOLD as the papers do: stratified by class, with no regard for time or identical rows."""
    place = (pl.lit(row_lots(rows, seed)).rank("ordinal").over(LABEL) - 1).cast(pl.Int64)
    size = pl.len().over(LABEL)
    place, size = rows.select(place=place, size=size).to_numpy().T
    tested, calibrated = (test * size).astype(int), (calibration * size).astype(int)
    part = (place < tested + calibrated).astype(np.int8) + (place < tested)
    fold = np.where((part == 0) & (size - tested - calibrated > 1), place % folds, EVERY_FOLD)
    return rows.with_columns(_columns(part, fold))


def weigh(rows: pl.DataFrame, real_counts: dict[str, int]) -> pl.DataFrame:
    """Adds WEIGHT, which averages one in each part and gives its classes their real proportions."""
    real = pl.col(LABEL).replace_strict(real_counts, return_dtype=pl.Float64)
    stands_for = rows.with_columns((real / pl.len().over(PART, LABEL)).alias(WEIGHT))
    return stands_for.with_columns(pl.col(WEIGHT) / pl.col(WEIGHT).mean().over(PART))


def _spread(among: int, count: int) -> np.ndarray:
    """`count` positions out of `among`, in evenly spaced blocks."""
    if not count:
        return np.zeros(0, int)
    blocks = min(_CALIBRATION_BLOCKS, count)
    block = np.arange(count) * blocks // count
    return np.arange(count) + ((block + 0.5) * (among - count) / blocks).astype(int)


def _columns(part: np.ndarray, fold: np.ndarray) -> list[pl.Series]:
    return [pl.Series(PART, PARTS, pl.Enum(PARTS)).gather(part), pl.Series(FOLD, fold, pl.Int8)]
