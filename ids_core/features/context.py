"""How a host has behaved in the minute and the hour up to each of its connections.

A connection's features depend only on the set of connections that began no later than it did, so neither the
order of rows nor the way they are cut into files changes them.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ids_core.sources.format import CONTEXT
from ids_core.sources.schema import ACTOR, ACTOR_PORT, REFERENCE, TARGET, TARGET_PORT, TIME

_SECOND = 10**6
WINDOWS = {"1m": 60 * _SECOND, "1h": 3600 * _SECOND}
MEMORY = max(WINDOWS.values())  # microseconds of the past that matter
NEEDED = (TIME, ACTOR, TARGET, ACTOR_PORT, TARGET_PORT, REFERENCE)

Integers = NDArray[np.int64]


def connections(rows: pl.DataFrame, failed: pl.Expr) -> pl.DataFrame:
    """What context needs of each row, in 37 bytes. `time` is null for a row that has no place in it."""
    if not set(failed.meta.root_names()) <= set(rows.columns):
        failed = pl.lit(False)
    return rows.select(
        time=pl.when(pl.col(ACTOR).is_not_null()).then(pl.col(TIME).dt.epoch("us")),
        host=pl.col(ACTOR).hash(),
        peer=pl.col(TARGET).hash(),
        port=pl.col(TARGET_PORT).fill_null(-1),
        failed=failed.fill_null(False),
        identity=pl.struct(NEEDED).hash(),
    )


def context(wanted: pl.DataFrame, others: Iterable[pl.DataFrame] = ()) -> pl.DataFrame:
    """The features of each wanted connection, in order. One that is logged twice counts once."""
    known = pl.concat([wanted, *others]).with_row_index("place").drop_nulls("time")
    features = np.full((len(CONTEXT), wanted.height), np.nan, np.float32)
    # Hosts do not affect each other, so a large log is worked through a share of its hosts at a time.
    shares = known.height // 1_000_000 + 1
    for share in range(shares):
        some = known.filter(pl.col("host") % shares == share) if shares > 1 else known
        some = some.sort("host", "time", "identity", "failed")
        first = (some["identity"] != some["identity"].shift()).fill_null(True)
        places = some["place"].to_numpy()
        asked = places < wanted.height
        if asked.any():
            original = (first.cum_sum() - 1).to_numpy()[asked]
            found = _behaviour(some.filter(first))
            for values, column in zip(features, CONTEXT, strict=True):
                values[places[asked]] = found[column.name][original]
    return pl.DataFrame(
        {c.name: values for c, values in zip(CONTEXT, features, strict=True)}, nan_to_null=True
    )


def _behaviour(events: pl.DataFrame) -> dict[str, NDArray[np.floating] | Integers]:
    """For connections sorted by host and time."""
    clock = _clock(events, ["host"])
    end = np.searchsorted(clock, clock, "right")
    failures = _running_total(events["failed"].to_numpy())
    events = events.with_columns(clock=clock)
    again = events.select(
        pl.col("clock").shift(-1).over("host", key).fill_null(2**62).alias(key) for key in ("port", "peer")
    )
    found: dict[str, NDArray[np.floating] | Integers] = {}
    for name, window in WINDOWS.items():
        start = np.searchsorted(clock, clock - window, "right")
        found[f"host_connections_{name}"] = end - start
        found[f"host_failure_share_{name}"] = (failures[end] - failures[start]) / (end - start)
        for key in again:
            # A connection stands for its port or peer until the next one to it, or until the window passes.
            expiry = np.sort(np.minimum(key.to_numpy(), clock + window))
            found[f"host_{key.name}s_{name}"] = end - np.searchsorted(expiry, clock, "right")
    return found | _rhythm(events)


def _rhythm(events: pl.DataFrame) -> dict[str, NDArray[np.floating]]:
    """A channel is one host's connections to one port of one peer. A beacon's are evenly spaced."""
    channel = ["host", "peer", "port"]
    events = events.with_row_index().sort(*channel, "time")
    clock = _clock(events, channel)
    start, end = np.searchsorted(clock, clock - MEMORY, "right"), np.searchsorted(clock, clock, "right")
    # Whole milliseconds keep the sums exact, so that rows outside the window leave no rounding behind.
    gaps = np.diff(clock, prepend=clock[0]) // 1000
    intervals = np.where(end - start > 1, end - start - 1, np.nan)
    mean, square = (
        (total[end] - total[start + 1]) / intervals for total in map(_running_total, (gaps, gaps**2))
    )
    deviation = np.sqrt(np.maximum(square - mean**2, 0))
    # 1 for a metronome, near a half for arrivals at random, and towards 0 for bursts.
    regularity = np.where(intervals > 1, mean / np.maximum(mean + deviation, 1e-9), np.nan)
    back = np.argsort(events["index"].to_numpy())
    return {
        "channel_connections_1h": (end - start)[back].astype(np.float64),
        "channel_interval_mean_1h": mean[back] / 1000,
        "channel_regularity_1h": regularity[back],
    }


def _clock(events: pl.DataFrame, group: list[str]) -> Integers:
    """One rising time for all groups, on which each lies out of the previous one's reach."""
    same = pl.all_horizontal(pl.col(name) == pl.col(name).shift() for name in group)
    step = pl.when(same).then(pl.col("time").diff().clip(upper_bound=MEMORY)).otherwise(MEMORY)
    return events.select(step.cast(pl.Int64).cum_sum()).to_series().to_numpy()


def _running_total(values: NDArray[np.generic]) -> Integers:
    return np.concatenate([[0], np.cumsum(values, dtype=np.int64)])
