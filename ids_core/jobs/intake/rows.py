"""Rows for training and scoring: from a stored batch, straight from a file, or from a frame in memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from ids_core.errors import InputError
from ids_core.features.context import connections, context
from ids_core.jobs.intake.history import batch_context, neighbours, read_parts, sensor_alerts_near
from ids_core.jobs.intake.sources import Source, open_source, source_format
from ids_core.jobs.workspace import Workspace
from ids_core.settings.ingest import SourceSettings
from ids_core.sources.files import expand, logs_in
from ids_core.sources.formats import TABLE, get_format, recognise
from ids_core.sources.opening import open_records
from ids_core.sources.reading import Reader
from ids_core.sources.records import Records
from ids_core.sources.schema import BATCH, REJECTED, ROW, Schema
from ids_core.sources.sensor_alerts import attach_sensor_alerts, read_sensor_alerts
from ids_core.sources.table import Table, TableSchema
from ids_core.storage.batches import Manifest, list_batches
from ids_core.validation.screening import Screen
from ids_core.validation.suite import builtin_text, parse_suite


def iter_batch(ws: Workspace, manifest: Manifest) -> Iterator[pl.DataFrame]:
    """A batch's accepted rows in order, in bounded chunks, with BATCH and their context."""
    format = source_format(ws, manifest.source)
    chunks: Iterator[pl.DataFrame]
    chunks = (part.with_columns(pl.lit(manifest.id).alias(BATCH)) for part in read_parts(ws, manifest))
    if isinstance(format, Table):  # its schema may have been edited since
        kinds = {c.name: pl.Float64 if c.kind == "number" else pl.String for c in format.columns}
        chunks = (rows.cast({n: k for n, k in kinds.items() if n in rows}, strict=False) for rows in chunks)
    if format.failed is not None:
        chunks = _beside(chunks, batch_context(ws, manifest, format.failed))
    if format.has_alerts:
        alerts = sensor_alerts_near(ws, manifest)
        chunks = (attach_sensor_alerts(rows, alerts) for rows in chunks)
    return chunks


def iter_file(ws: Workspace, source: str, path: Path | str) -> Iterator[pl.DataFrame]:
    """Every row of a file in order, with REJECTED as ingest would give it. Nothing is stored.

    Context draws on the file and on what the source holds from the hour before each row.
    """
    opened = open_source(ws, source)
    reader = opened.reader(list_batches(ws.store, source))
    logs = [log for file in expand([path]) for log in logs_in(file, ws.settings.ingest)]
    files = [open_records(log) for log in logs]
    for records in files:
        check_format(opened, records)
    failed = opened.format.failed
    chunks = _screened(opened, reader, files)
    if failed is None:
        return chunks
    own = pl.concat(_accepted_connections(rows, failed) for rows in chunks)
    chunks = _beside(_screened(opened, reader, files), context(own, neighbours(ws, source, own, failed)))
    if opened.format.has_alerts:
        alerts = pl.concat(map(read_sensor_alerts, files))
        chunks = (attach_sensor_alerts(rows, alerts) for rows in chunks)
    return chunks


def frame_rows(raw: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """Rows from a frame with a log's own columns. Context comes from the frame alone."""
    table = schema.format == TABLE
    format = Table(TableSchema(columns=schema.columns)) if table else get_format(schema.format)
    reader = Reader(format, SourceSettings())
    rows = reader.read_frame(raw)
    suite = parse_suite(builtin_text(format.name), format.name, format)
    rows = Screen(suite, rows.columns, lambda: [rows]).mark(rows)
    if format.failed is None:
        return rows
    return next(_beside([rows], context(_accepted_connections(rows, format.failed))))


def check_format(source: Source, records: Records) -> None:
    """Refuses a file that is plainly of another kind than the source."""
    found, format = recognise(records.names).name, source.format
    if format.recognises(records.names):
        return
    if found not in (TABLE, format.name):
        cause = f"is a {found} log, but the source {source.name} is read as {format.name}"
        raise InputError(records.log.name, f"{cause}; name another source with --source")
    if objection := format.objection(records.names):
        cause = f"does not have the columns of the source {source.name} ({format.name}): it {objection}"
        raise InputError(records.log.name, f"{cause}; name another source with --source")


def _screened(source: Source, reader: Reader, files: list[Records]) -> Iterator[pl.DataFrame]:
    before = 0
    for records in files:
        screen = Screen(source.suite, reader.columns(records), lambda: reader.read(records))  # noqa: B023
        last = 0
        for rows in map(screen.mark, reader.read(records)):
            last = rows[ROW][-1]
            yield rows.with_columns(pl.col(ROW) + before) if before else rows
        before += last


def _accepted_connections(rows: pl.DataFrame, failed: pl.Expr) -> pl.DataFrame:
    return connections(rows, failed).with_columns(pl.when(rows[REJECTED].is_null()).then("time"))


def _beside(chunks: Iterable[pl.DataFrame], features: pl.DataFrame) -> Iterator[pl.DataFrame]:
    start = 0
    for rows in chunks:
        yield rows.hstack(features.slice(start, rows.height).cast(pl.Float64))
        start += rows.height
