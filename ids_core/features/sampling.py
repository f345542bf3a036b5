"""A bounded sample of a source's history that keeps its rare and its old attacks."""

import polars as pl

from ids_core.features.fingerprints import row_lots
from ids_core.sources.schema import BATCH, LABEL, ROW


def sample_fairly(rows: pl.DataFrame, cap: int) -> pl.DataFrame:
    """At most `cap` rows, in stored order.

    Classes take rows in turn, and within a class its batches do, so only the largest of either lose any.
    A row that is dropped would be dropped from any larger history too: last night's sample and tonight's
    batches give the same rows as all the batches would.
    """
    if len(rows) > cap:
        turns = (
            rows.select(LABEL, BATCH, lot=row_lots(rows))
            .with_row_index()
            .sort("lot")
            .with_columns(turn=pl.int_range(pl.len()).over(LABEL, BATCH))
            .sort("turn", "lot")
            .with_columns(turn=pl.int_range(pl.len()).over(LABEL))
        )
        rows = rows[turns.sort("turn", LABEL)["index"].head(cap)]
    return rows.sort(BATCH, ROW)
