"""Streams one file through its suite into the parts of a batch."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from ids_core.errors import InputError, NightshiftError
from ids_core.jobs.intake.meters import mixing_note
from ids_core.jobs.intake.sources import Source
from ids_core.jobs.workspace import Workspace
from ids_core.sources.cicflow import meter_of
from ids_core.sources.files import Log
from ids_core.sources.fingerprint import Fingerprint
from ids_core.sources.records import Records
from ids_core.sources.schema import LINE, SIMULATED
from ids_core.sources.sensor_alerts import read_sensor_alerts
from ids_core.storage import keys
from ids_core.storage.batches import REJECTED_ROWS, SENSOR_ALERTS_FILE, Finding, Manifest, part_key
from ids_core.validation.data_docs import render_page
from ids_core.validation.judging import Judge
from ids_core.validation.tally import Tally

_MOST_FINDINGS = 20


@dataclass
class Refusal(NightshiftError):
    """Why a file is quarantined, and how far it was read."""

    findings: list[Finding]
    rows_read: int = 0
    data_docs: str | None = None
    rejected_rows: Path | None = None

    @classmethod
    def of(cls, log: Log, error: NightshiftError) -> "Refusal":
        if isinstance(error, InputError):
            return cls([Finding(severity="error", file=error.file, line=error.line, reason=error.cause)])
        return cls([Finding(severity="error", file=log.name, reason=str(error))])


def store_batch(
    ws: Workspace,
    source: Source,
    records: Records,
    content: Fingerprint,
    earlier: list[Manifest],
    scratch: Path,
) -> Manifest | None:
    """Stores all of a batch but its manifest, which it returns. Raises `Refusal` for a bad one.

    Returns None for a file that has grown since it was taken, but by no row.
    """
    reader, file = source.reader(earlier), records.log.name
    columns = reader.columns(records)
    taken = content.continues.lines if content.continues else 0

    def read() -> Iterator[pl.DataFrame]:
        for rows in reader.read(records):
            # Lines written since the fingerprint was taken wait for the next batch.
            new = rows[LINE].is_between(taken + 1, content.whole.lines)
            yield rows.filter(new) if records.has_lines and not new.all() else rows

    judge, tally = Judge(source.suite, columns, read), Tally(file, scratch)
    for rows in _read_ahead(read()) if ws.threads > 1 else read():
        tally.add(judge.mark(rows))
    if not tally.read:
        return None
    judge.finish()
    page = keys.data_docs(f"{source.name}/{content.id}.html")
    ws.store.write(page, render_page(judge, file, tally.read))
    errors = [
        Finding(severity="error", file=file, reason=r) for r in _errors(ws, source, judge, tally, earlier)
    ]
    meter = meter_of(records.names)
    notes = [*mixing_note(meter, earlier), *reader.notes(), *_notes(source, columns, taken, earlier)]
    findings = [
        *errors,
        *list(tally.findings.values())[:_MOST_FINDINGS],
        *(Finding(severity="note", file=file, reason=note) for note in notes),
        *(
            Finding(severity="note", file=file, line=breach.line, reason=breach.reason, rows=breach.rows)
            for rule, breach in (*judge.breaches.items(), *judge.failures.items())
            if not rule.binding
        ),
    ]
    rejected_rows = tally.write_rejected(records)
    if errors:
        raise Refusal(findings, tally.read, page, rejected_rows)
    for number, part in enumerate(tally.parts):
        move_into(ws, part, part_key(source.name, content.id, number))
    if rejected_rows:
        move_into(ws, rejected_rows, keys.batch(source.name, content.id, REJECTED_ROWS))
    alerts = read_sensor_alerts(records) if source.format.has_alerts else pl.DataFrame()
    if alerts.height:
        with ws.store.writing(keys.batch(source.name, content.id, SENSOR_ALERTS_FILE)) as path:
            alerts.write_parquet(path)
    return Manifest(
        id=content.id,
        source=source.name,
        file=file,
        ingested_at=datetime.now(UTC),
        rows_read=tally.read,
        rows_accepted=tally.accepted,
        rows_rejected=tally.read - tally.accepted,
        labels=dict(sorted(tally.labels.items())),
        first_time=min(tally.times, default=None),
        last_time=max(tally.times, default=None),
        simulated=tally.simulated > 0,
        columns=tuple(columns),
        meter=meter,
        parts=len(tally.parts),
        sensor_alerts=alerts.height,
        opening=content.whole_lines if tally.cut_off else content.whole,
        findings=tuple(findings),
        data_docs=page,
    )


def _read_ahead(chunks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Parses the next chunk while this one is judged and written."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, chunks, None)
        while (rows := coming.result()) is not None:
            coming = pool.submit(next, chunks, None)
            yield rows


def move_into(ws: Workspace, path: Path, key: str) -> None:
    with ws.store.writing(key) as target:
        shutil.move(path, target)


def _errors(
    ws: Workspace, source: Source, judge: Judge, tally: Tally, earlier: list[Manifest]
) -> Iterator[str]:
    yield from (breach.reason for rule, breach in judge.failures.items() if rule.binding)
    limit = source.settings.max_rejected_share
    limit = ws.settings.ingest.max_rejected_share if limit is None else limit
    bad = tally.read - tally.accepted
    if not tally.accepted:
        yield "has no row that can be used"
    # A cut-off last line says nothing about the rows before it, however few they are.
    elif bad - tally.cut_off > limit * tally.read:
        yield f"{bad:,} of its {tally.read:,} rows are bad, which is over {limit:.1%} (max_rejected_share)"
    elif 0 < tally.simulated < tally.accepted:
        yield f"mixes {SIMULATED} rows with real ones; separate them"
    elif earlier and earlier[0].simulated != bool(tally.simulated):
        its, theirs = (SIMULATED, "real") if tally.simulated else ("real", SIMULATED)
        yield f"holds {its} rows, but the source {source.name} holds {theirs} ones; use another --source"


def _notes(source: Source, columns: list[str], taken: int, earlier: list[Manifest]) -> Iterator[str]:
    if taken:
        yield f"its first {taken:,} lines are in an earlier batch; only the rows after them were taken"
    before = set(earlier[0].columns if earlier else ()) - set(columns)
    if fewer := ", ".join(c.name for c in source.format.columns if c.role == "feature" and c.name in before):
        yield f"lacks {fewer}, which the source's first batch has; a model that uses them cannot score it"
