"""Which rows the anomaly detector learns from. They are taken in runs of one host's consecutive events."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ids_core.features.fingerprints import row_lots
from ids_core.features.splits import PART, VERDICT
from ids_core.features.windows import WINDOW, sequence_order
from ids_core.sources.schema import ACTOR, BATCH, LABEL, ROW, TARGET, TARGET_PORT, TIME

if TYPE_CHECKING:
    from ids_core.models.anomaly import AnomalyDetector

_RUN = 2 * WINDOW
_BURST = 30  # events of one host in one minute
_BURST_OVER_USUAL = 3
_TEST_SHARE, _CALIBRATION_SHARE = 0.075, 0.125
_VERDICT_SHARE = 0.25  # of the cap
_MINUTE = [ACTOR, pl.col(TIME).dt.truncate("1m")]
_TURN, _LOT = "_turn", "_lot"


def sample_runs(chunks: Iterable[pl.DataFrame], cap: int) -> pl.DataFrame:
    """About `cap` rows at most, with PART. Rows need VERDICT; those that have one are taken first.

    A row's lot is its own, so it stays in its part from night to night.
    """
    kept, held, rates = list[pl.DataFrame](), 0, []
    for chunk in filter(len, chunks):
        rates.append(chunk.group_by(_MINUTE).len()["len"].to_numpy())
        kept.append(_runs(chunk))
        held += len(kept[-1])
        if held > 2 * cap:
            kept, held = [_first(kept, cap)], cap
    if not held:
        return pl.DataFrame()
    # On a network whose hosts are always busy, it takes more to make a burst.
    leeway = max(1.0, _BURST_OVER_USUAL * float(np.median(np.concatenate(rates))) / _BURST)
    rows = _first(kept, cap).filter(pl.col(_TURN) <= leeway**2)
    before = ((pl.col(_LOT).rank("min") - 1) / pl.len()).over(VERDICT)
    part = (
        pl.when(pl.col(VERDICT) | (before >= _TEST_SHARE + _CALIBRATION_SHARE))
        .then(pl.lit("train"))
        .when(before >= _TEST_SHARE)
        .then(pl.lit("calibration"))
        .otherwise(pl.lit("test"))
    )
    return rows.with_columns(part.alias(PART)).drop(_TURN, _LOT).sort(TIME, BATCH, ROW)


def still_suspect(champion: "AnomalyDetector", rows: pl.DataFrame) -> np.ndarray:
    """Unlabelled rows that the champion flags, with the rest of any channel on which it flags most."""
    flagged = pl.col("alert")
    channel = pl.col(TARGET).is_not_null() & (flagged.mean().over(ACTOR, TARGET, TARGET_PORT) > 0.5)
    marked = rows.select(ACTOR, TARGET, TARGET_PORT, LABEL, champion.score(rows)["alert"])
    return marked.select(pl.col(LABEL).is_null() & (flagged | channel)).to_series().to_numpy()


def _runs(rows: pl.DataFrame) -> pl.DataFrame:
    """Runs in a burst get a late turn: normal is what hosts do most of the time, not what makes most rows."""
    order, place = sequence_order(rows)
    rows, starts = rows[order], place % _RUN == 0
    run = np.cumsum(starts) - 1
    chance = np.bincount(run, _chances(rows)) / np.bincount(run)
    firsts = rows.select(BATCH, ROW).filter(starts)
    turn = row_lots(firsts) / 2.0**64 / chance
    return rows.with_columns(pl.Series(_TURN, turn[run]), pl.Series(_LOT, row_lots(firsts, seed=1)[run]))


def _chances(rows: pl.DataFrame) -> np.ndarray:
    """The bigger an unlabelled burst, the fewer of its rows are kept.

    One that an analyst called harmless keeps as many as a busy minute has. A log's own labels are trusted.
    """
    fair = pl.when(pl.col(TIME).is_not_null()).then(_BURST / pl.len().over(_MINUTE)).otherwise(1)
    chance = pl.when(VERDICT).then(fair).when(pl.col(LABEL).is_null()).then(fair**2).otherwise(1)
    return rows.select(chance.clip(upper_bound=1)).to_series().to_numpy()


def _first(parts: list[pl.DataFrame], cap: int) -> pl.DataFrame:
    rows = pl.concat(parts, how="diagonal_relaxed").sort(~pl.col(VERDICT), _TURN, BATCH, ROW)
    return rows.filter(~pl.col(VERDICT) | (pl.col(VERDICT).cum_sum() <= _VERDICT_SHARE * cap)).head(cap)
