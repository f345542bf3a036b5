"""64-bit hashes of rows. Models are saved with them, so they rest on no library's own hash function."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from ids_core.sources.schema import BATCH, ROW, Column


def row_keys(rows: pl.DataFrame, columns: Sequence[Column]) -> np.ndarray:
    """Equal for rows that a learner cannot tell apart by these columns."""
    return _combined(
        _text_bits(rows[column.name]) if column.kind == "category" else _number_bits(rows[column.name])
        for column in columns
    )


def row_lots(rows: pl.DataFrame, seed: int = 0) -> np.ndarray:
    """A random number for each stored row, which it keeps from night to night."""
    return _combined([np.full(len(rows), seed), _text_bits(rows[BATCH]), rows[ROW].to_numpy()])


def _number_bits(values: pl.Series) -> np.ndarray:
    numbers = values.cast(pl.Float32).fill_nan(0).fill_null(0).to_numpy()
    return (numbers + np.float32(0)).view(np.uint32)  # adding zero turns -0.0 into 0.0


def _text_bits(values: pl.Series) -> np.ndarray:
    texts = values.cast(pl.String).fill_null("")
    distinct = texts.unique().to_list()
    digests = [int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) for text in distinct]
    return texts.replace_strict(distinct, pl.Series(digests, dtype=pl.UInt64)).to_numpy()


def _combined(columns: Iterable[np.ndarray]) -> np.ndarray:
    """Folds each column in with a step of SplitMix64."""
    state = np.zeros(1, np.uint64)
    for bits in columns:
        state = state + bits.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> 27)) * np.uint64(0x94D049BB133111EB)
        state ^= state >> 31
    return state
