"""The shortcut audit: columns that tell when a row was logged, or restate its label, not what happened.

Such a column scores well on any test drawn from the same capture, and is worthless tomorrow. Predicting the
label well is not enough to be named here, since good features do that too.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ids_core.sources.schema import BATCH, BENIGN, LABEL, ROW, TIME, Column

_MOST_ROWS = 50_000
_FEWEST_ROWS = 100
_FEWEST_STEPS = 20
_BINS = 64
_TELLING = 0.1  # of the way from guessing to knowing the class
_UNIX_SECONDS = (946_684_800, 4_102_444_800)  # the years 2000 to 2100
_DATE_OR_TIME = r"^\s*(\d{1,4}[-/](\d{1,2}|[A-Za-z]{3})[-/]\d{1,4}|\d{1,2}:\d\d:\d\d)([\sT.+Z]|$)"


def find_shortcuts(rows: pl.DataFrame, columns: Sequence[Column]) -> dict[str, str]:
    """Each shortcut's name, and why it is one."""
    if len(rows) < _FEWEST_ROWS:
        return {}
    rows = rows.sort(LABEL, BATCH, TIME, ROW).gather_every(len(rows) // _MOST_ROWS + 1)
    labels = rows[LABEL].rank("dense").to_numpy() - 1
    attacks = (rows[LABEL] != BENIGN).to_numpy().astype(int)
    # Order is judged within one class of one batch: a file sorted by class would make any good feature trend.
    stretches = rows.select(pl.struct(LABEL, BATCH).rle_id()).to_series().to_numpy()

    found = {}
    for column in columns:
        values = rows[column.name]
        values = values.cast(pl.Float64).fill_nan(0).fill_null(0) if column.kind == "number" else values
        ranks = values.rank("dense").fill_null(0).to_numpy().astype(np.int64)
        if _restates(ranks, labels) or _restates(ranks, attacks):
            found[column.name] = "shortcut: its values match the labels one to one"
            continue
        nature = (_number_nature if column.kind == "number" else _text_nature)(values, ranks, stretches)
        if nature and (skill := max(_skill(ranks, labels), _skill(ranks, attacks))) >= _TELLING:
            found[column.name] = (
                f"shortcut: {nature}, and alone gets {skill:.0%} of the way from a guess to the label"
            )
    return found


def _restates(ranks: np.ndarray, labels: np.ndarray) -> bool:
    classes = labels.max() + 1
    if classes < 2 or len(np.unique(ranks)) != classes:
        return False
    return len(np.unique(ranks * classes + labels)) == classes and np.bincount(labels).min() >= _FEWEST_STEPS


def _number_nature(values: pl.Series, ranks: np.ndarray, stretches: np.ndarray) -> str | None:
    low, high = np.quantile(values.to_numpy().clip(-1e30, 1e30), [0.01, 0.99])
    earliest, latest = _UNIX_SECONDS
    if any(earliest * unit < low < high < min(latest * unit, 1.2 * low) for unit in (1, 1e3, 1e6, 1e9)):
        return "it holds Unix times"
    steps = np.sign(np.diff(ranks))[np.diff(stretches) == 0]
    if np.count_nonzero(steps) >= _FEWEST_STEPS and (
        abs(steps.sum()) >= 0.9 * np.count_nonzero(steps) or abs(_trend(ranks, stretches)) >= 0.95
    ):
        return "it moves one way from row to row, as a clock or counter does"
    if ranks.max() >= 0.99 * len(ranks) and high - low < 4 * len(ranks) and (values == values.floor()).all():
        return "it numbers the rows"
    return None


def _text_nature(values: pl.Series, ranks: np.ndarray, stretches: np.ndarray) -> str | None:
    if values.cast(pl.String).str.contains(_DATE_OR_TIME).sum() >= 0.9 * len(values):
        return "it holds dates or times"
    # Across classes too: in a file sorted by command, a command never comes back within one class.
    changes = np.count_nonzero(np.diff(ranks))
    if changes >= _FEWEST_STEPS + stretches.max() and len(np.unique(ranks)) >= 0.9 * changes:
        return "its values never come back, as a clock's or counter's do not"
    return None


def _trend(ranks: np.ndarray, stretches: np.ndarray) -> float:
    """The correlation of value and position within stretches. It sees a clock whose rows come late."""
    place = pl.int_range(pl.len()).over("stretch") / pl.len().over("stretch")
    value = pl.col("rank").rank().over("stretch") / pl.len().over("stretch")
    frame = pl.DataFrame({"rank": ranks, "stretch": stretches}).select(place=place, value=value)
    return frame.select(pl.corr("place", "value").fill_nan(0)).item()


def _skill(ranks: np.ndarray, labels: np.ndarray) -> float:
    """Balanced accuracy on every other row of a look-up table made from the rest: 0 by chance, 1 at best."""
    bins, classes = ranks * _BINS // (ranks.max() + 1), labels.max() + 1
    tables = np.zeros((2, _BINS, classes))
    np.add.at(tables, (np.arange(len(labels)) % 2, bins, labels), 1)
    tables = tables[:, :, tables.sum(axis=1).min(axis=0) >= _FEWEST_STEPS // 2]
    if tables.shape[2] < 2:
        return 0.0
    learnt, tested = tables / tables.sum(axis=1, keepdims=True)
    recall = tested[np.arange(_BINS), learnt.argmax(axis=1)].sum()
    return float((recall - 1) / (tables.shape[2] - 1))
