"""Which of a site's rows a run uses, and for what.

A row's fate follows from its own values alone. Were it to depend on its position, or on how many rows there
are, adding one row would move others, and no bound on one row's influence would hold.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import polars as pl

from ids_core.features.fingerprints import row_keys
from ids_core.features.windows import PADDING, WINDOW
from ids_core.sources.schema import ACTOR, BENIGN, ENVELOPE, LABEL, TIME, Column

LOT = "_lot"
HELD_OUT = "_held_out"
SAMPLED = "_sampled"  # a row that the counts and the classifier use
WINDOW_KEY = (
    "_window"  # the same for the rows of one of the autoencoder's windows, and null for a row in none
)

# The ledger counts on a row staying in its part for life, so this is no setting.
_HELD_OUT_ONE_IN = 5
_ROWS_AT_ONCE = 200_000


def draw_lots(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds LOT to stored rows: a hash of all the log's own columns."""
    own = [
        Column(name=name, kind="number" if kind.is_numeric() else "category")
        for name, kind in sorted(rows.schema.items())
        if name not in ENVELOPE
    ]
    return rows.with_columns(pl.Series(LOT, row_keys(rows, own)))


def enrol(chunks: Iterable[pl.DataFrame], columns: Sequence[Column], kept: float) -> pl.DataFrame:
    """From rows with LOT, about the share `kept` of the rows and of the windows.

    A window is the first few training rows, not labelled as attacks, of one host in one minute of the clock.
    So windows do not overlap, and a new row changes one of them at most.
    """
    kinds = {column.name: pl.Float64 if column.kind == "number" else pl.String for column in columns}
    empty = pl.DataFrame(schema={**ENVELOPE, **kinds, LOT: pl.UInt64})
    parts, waiting = [_assigned(empty, kinds, kept)], 0
    for rows in chunks:
        parts.append(_assigned(rows, kinds, kept))
        if (waiting := waiting + len(parts[-1])) > _ROWS_AT_ONCE:
            parts, waiting = [_first_of_windows(pl.concat(parts))], 0
    return _first_of_windows(pl.concat(parts))


def windows(rows: pl.DataFrame) -> np.ndarray:
    """Positions among enrolled rows, as [windows, WINDOW], oldest first and padded at the end."""
    members = rows.select(WINDOW_KEY).with_row_index().drop_nulls(WINDOW_KEY)
    places = members.select(
        pl.col(WINDOW_KEY).rank("dense") - 1, step=pl.int_range(pl.len()).over(WINDOW_KEY)
    )
    found = np.full((members[WINDOW_KEY].n_unique(), WINDOW), PADDING)
    found[places[WINDOW_KEY].to_numpy(), places["step"].to_numpy()] = members["index"].to_numpy()
    return found


def _assigned(rows: pl.DataFrame, kinds: Mapping[str, type[pl.DataType]], kept: float) -> pl.DataFrame:
    # A row without a time has no neighbours.
    minute = pl.coalesce((pl.col(TIME).dt.epoch("s") // 60).cast(pl.String), pl.col(LOT).cast(pl.String))
    slots = rows.select(ACTOR, minute.alias(TIME))
    window = pl.lit(
        pl.Series(row_keys(slots, [Column(name=name, kind="category") for name in slots.columns]))
    )
    held_out = pl.col(LOT) % _HELD_OUT_ONE_IN == 0
    normal = pl.col(LABEL).fill_null(BENIGN) == BENIGN
    return (
        rows.select(*kinds, LABEL, ACTOR, TIME, LOT)
        .cast(pl.Schema(kinds), strict=False)
        .with_columns(
            held_out.alias(HELD_OUT),
            (pl.col(LOT) / 2.0**64 <= kept).alias(SAMPLED),
            pl.when(normal & ~held_out & (window / 2.0**64 <= kept)).then(window).alias(WINDOW_KEY),
        )
        .filter(pl.col(SAMPLED) | pl.col(WINDOW_KEY).is_not_null())
    )


def _first_of_windows(rows: pl.DataFrame) -> pl.DataFrame:
    early = pl.int_range(pl.len()).over(WINDOW_KEY) < WINDOW
    return (
        rows.sort(TIME, LOT)
        .with_columns(pl.when(early).then(WINDOW_KEY))
        .filter(pl.col(SAMPLED) | pl.col(WINDOW_KEY).is_not_null())
    )
