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

# Per class and day. Few test blocks keep most test rows far in time from any that was learnt.
_TEST_BLOCKS = 4
_CALIBRATION_BLOCKS = 12
# A row with more copies than both would outweigh the rest of a part, and is sure to be met again.
_COMMON_QUANTILE = 0.75  # among the distinct rows of its class
_COMMON_COPIES = 5


def split_in_time(rows: pl.DataFrame, test: float, calibration: float, folds: int, seed: int) -> pl.DataFrame:
    """Adds PART and FOLD, in blocks of time within each class.

    Identical rows move as one, in the rarest of their classes and at the time of the first of them. Each day
    gives its own test and calibration blocks, so a row keeps its part as days are added, and the newest rows
    are learnt. A fold is one stretch of the rest. Rows with no time come first, in random order. Rows with a
    verdict, very common rows, and classes with fewer rows than folds are learnt in every fold.
    """
    arrival = pl.struct(pl.col(TIME).to_physical().fill_null(-(2**63)), pl.lit(row_lots(rows, seed)))
    usual = pl.col("copies").quantile(_COMMON_QUANTILE).over(LABEL).clip(lower_bound=_COMMON_COPIES)
    groups = (
        rows.select(KEY, LABEL, VERDICT, TIME, order=arrival.rank("ordinal"), size=pl.len().over(LABEL))
        .sort("size", LABEL, "order")
        .group_by(KEY, maintain_order=True)
        .agg(pl.first(LABEL, "order"), pl.any(VERDICT), day=pl.first(TIME).dt.date(), copies=pl.len())
        .with_columns(free=~pl.col(VERDICT) & (pl.col("copies") <= usual))
        .sort("order")
        .with_row_index()
    )
    part, fold = np.zeros(len(groups), np.int8), np.full(len(groups), EVERY_FOLD, np.int8)
    for own in groups.filter("free").partition_by(LABEL):
        members, days = own["index"].to_numpy(), own["day"].rle().struct.field("len").to_numpy()
        ends = np.cumsum(days, dtype=int)
        # Rounding the running total lets days of a few rows add up to their share.
        tested, calibrated = (np.diff((ends * share).astype(int), prepend=0) for share in (test, calibration))
        for day, for_test, for_calibration in zip(
            np.split(members, ends[:-1]), tested, calibrated, strict=True
        ):
            part[_blocks(day, for_test, _TEST_BLOCKS)] = PARTS.index("test")
            rest = day[part[day] == PARTS.index("train")]
            part[_blocks(rest, for_calibration, _CALIBRATION_BLOCKS)] = PARTS.index("calibration")
        training = members[part[members] == PARTS.index("train")]
        if len(training) >= folds:
            fold[training] = np.arange(len(training)) * folds // len(training)
    return rows.join(groups.select(KEY, *_columns(part, fold)), on=KEY, maintain_order="left")


def split_at_random(
    rows: pl.DataFrame, test: float, calibration: float, folds: int, seed: int
) -> pl.DataFrame:
    """Adds PART and FOLD as the papers do: stratified by class, with no regard for time or identical rows."""
    drawn = rows.select(LABEL, lot=row_lots(rows, seed))
    place = pl.col("lot").rank("ordinal").over(LABEL) - 1
    place, size = drawn.select(place=place, size=pl.len().over(LABEL)).to_numpy().astype(int).T
    tested, calibrated = (test * size).astype(int), (calibration * size).astype(int)
    part = (place < tested + calibrated).astype(np.int8) + (place < tested)
    fold = np.where((part == 0) & (size - tested - calibrated > 1), place % folds, EVERY_FOLD)
    return rows.with_columns(_columns(part, fold))


def weigh(rows: pl.DataFrame, real_counts: dict[str, int]) -> pl.DataFrame:
    """Adds WEIGHT, which averages one in each part and gives its classes their real proportions."""
    real = pl.col(LABEL).replace_strict(real_counts, return_dtype=pl.Float64)
    stands_for = rows.with_columns((real / pl.len().over(PART, LABEL)).alias(WEIGHT))
    return stands_for.with_columns(pl.col(WEIGHT) / pl.col(WEIGHT).mean().over(PART))


def _blocks(members: np.ndarray, count: int, blocks: int) -> np.ndarray:
    """`count` of the members, in evenly spaced runs."""
    count = min(count, len(members))
    if not count:
        return members[:0]
    blocks, taken = min(blocks, count), np.arange(count)
    skipped = (taken * blocks // count + 0.5) * (len(members) - count) / blocks
    return members[taken + skipped.astype(int)]


def _columns(part: np.ndarray, fold: np.ndarray) -> list[pl.Series]:
    return [pl.Series(PART, PARTS, pl.Enum(PARTS)).gather(part), pl.Series(FOLD, fold, pl.Int8)]
