"""Each host's events in time order: the sequences that the autoencoder reads."""

import numpy as np
import polars as pl

from ids_core.sources.schema import ACTOR, TIME

WINDOW = 8  # events
PADDING = -1


def sequence_order(rows: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The rows' positions, host by host in time order, and how many of its host's events precede each.

    Rows without a host are one sequence, and rows without a time keep their order.
    """
    ordered = rows.select(ACTOR, TIME).with_row_index().sort(ACTOR, TIME, "index")
    place = ordered.select(pl.int_range(pl.len()).over(ACTOR)).to_series()
    return ordered["index"].to_numpy().astype(np.int64), place.to_numpy()


def sliding_windows(rows: pl.DataFrame, length: int = WINDOW) -> np.ndarray:
    """For each row, the positions of its host's last `length` events, oldest first and ending with itself.

    A window with fewer events is filled up at its end with PADDING.
    """
    order, place = sequence_order(rows)
    earlier, windows = np.minimum(place, length - 1), np.empty((len(rows), length), np.int32)
    first = np.arange(len(rows)) - earlier
    for step in range(length):
        windows[order, step] = np.where(step <= earlier, order.take(first + step, mode="clip"), PADDING)
    return windows
