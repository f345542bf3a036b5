"""Reads stored batches, and what the batches around them add: context, and the sensor's alerts."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from weakref import WeakKeyDictionary

import polars as pl

from ids_core.errors import InputError
from ids_core.features.context import MEMORY, NEEDED, connections, context
from ids_core.jobs.workspace import Workspace
from ids_core.sources.sensor_alerts import NO_ALERTS
from ids_core.storage import keys
from ids_core.storage.batches import SENSOR_ALERTS_FILE, Manifest, list_batches

_ROWS_AT_ONCE = 1_000_000
_EPOCH = datetime.fromtimestamp(0, UTC)

# Small batches share most of their past, so context is worked out for a run of them at once.
_last_run: WeakKeyDictionary[Workspace, tuple[list[str], dict[str, pl.DataFrame]]] = WeakKeyDictionary()


def read_parts(ws: Workspace, batch: Manifest, columns: list[str] | None = None) -> Iterator[pl.DataFrame]:
    for key in batch.part_keys:
        yield _read(ws, key, columns)


def _read(ws: Workspace, key: str, columns: list[str] | None = None) -> pl.DataFrame:
    try:
        with ws.store.reading(key) as path:
            return pl.read_parquet(path, columns=columns, glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, FileNotFoundError) as error:
        cause = "is damaged or missing; restore it, or remove the batch's folder and ingest its file again"
        raise InputError(ws.store.url(key), cause) from error


def batch_context(ws: Workspace, batch: Manifest, failed: pl.Expr) -> pl.DataFrame:
    batches = list_batches(ws.store, batch.source)
    stored = [f"{other.source}/{other.id}" for other in batches]
    if ws not in _last_run or _last_run[ws][0] != stored or batch.id not in _last_run[ws][1]:
        run, rows = [batch], batch.rows_accepted
        for other in (other for other in batches if other.ingested_at > batch.ingested_at):
            if (rows := rows + other.rows_accepted) > _ROWS_AT_ONCE:
                break
            run.append(other)
        own = {batch.id: _connections(ws, batch, failed)} | dict(_readable(ws, run[1:], failed))
        wanted = pl.concat(own.values())
        features = context(wanted, neighbours(ws, batch.source, wanted, failed, without=set(own)))
        starts = pl.Series([0, *map(len, own.values())]).cum_sum()
        _last_run[ws] = (
            stored,
            {id: features.slice(s, len(own[id])) for id, s in zip(own, starts, strict=False)},
        )
    return _last_run[ws][1][batch.id]


def neighbours(
    ws: Workspace, source: str, wanted: pl.DataFrame, failed: pl.Expr, without: set[str] | None = None
) -> Iterator[pl.DataFrame]:
    """The stored connections that lie in the past of the wanted ones."""
    hours = (wanted["time"].drop_nulls() // MEMORY).unique()
    hours = pl.concat([hours, hours - 1]).unique().sort()

    def near(batch: Manifest) -> bool:
        if batch.id in (without or ()) or batch.first_time is None or batch.last_time is None:
            return False
        first, last = (
            (t - _EPOCH) // timedelta(microseconds=MEMORY) for t in (batch.first_time, batch.last_time)
        )
        return hours.search_sorted(first, "left") < hours.search_sorted(last, "right")

    hosts = wanted["host"].unique().implode()
    for _, found in _readable(ws, list(filter(near, list_batches(ws.store, source))), failed):
        yield found.filter((pl.col("time") // MEMORY).is_in(hours.implode()), pl.col("host").is_in(hosts))


def _connections(ws: Workspace, batch: Manifest, failed: pl.Expr) -> pl.DataFrame:
    columns = [*NEEDED, *(name for name in set(failed.meta.root_names()) if name in batch.columns)]
    return pl.concat(connections(part, failed) for part in read_parts(ws, batch, columns))


def _readable(ws: Workspace, batches: list[Manifest], failed: pl.Expr) -> Iterator[tuple[str, pl.DataFrame]]:
    """A damaged batch is named when it is itself read. It must not stop its neighbours."""
    for batch in batches:
        try:
            yield batch.id, _connections(ws, batch, failed)
        except InputError:
            continue


def sensor_alerts_near(ws: Workspace, batch: Manifest) -> pl.DataFrame:
    """A flow's alerts may lie in an earlier file, since the flow is logged only once it has ended."""
    found = [NO_ALERTS]
    for other in list_batches(ws.store, batch.source):
        if other.sensor_alerts and (other.id == batch.id or _overlap(batch, other)):
            found.append(_read(ws, keys.batch(other.source, other.id, SENSOR_ALERTS_FILE)))
    return pl.concat(found)


def _overlap(one: Manifest, other: Manifest) -> bool:
    if not (one.first_time and one.last_time and other.first_time and other.last_time):
        return False
    margin = timedelta(microseconds=MEMORY)
    return one.first_time <= other.last_time + margin and other.first_time <= one.last_time + margin
