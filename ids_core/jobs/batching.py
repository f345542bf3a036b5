"""Streams one file through its suite into the parts of a batch."""

import shutil
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ids_core.errors import InputError, NightshiftError
from ids_core.jobs.sources import Source
from ids_core.jobs.workspace import Workspace
from ids_core.sources.files import Log
from ids_core.sources.fingerprint import Fingerprint
from ids_core.sources.records import CUT_OFF, Records
from ids_core.sources.schema import LABEL, LINE, REFERENCE, REJECTED, SIMULATED, TIME
from ids_core.sources.sensor_alerts import read_sensor_alerts
from ids_core.storage import keys
from ids_core.storage.batches import REJECTED_ROWS, SENSOR_ALERTS_FILE, Finding, Manifest, part_key
from ids_core.validation.data_docs import render_page
from ids_core.validation.judging import Judge

_MOST_FINDINGS = 20


class Refusal(NightshiftError):
    """Why a file is quarantined, and how far it was read."""

    def __init__(self, findings: list[Finding], rows_read: int = 0, data_docs: str | None = None) -> None:
        super().__init__(findings[0])
        self.findings, self.rows_read, self.data_docs = findings, rows_read, data_docs

    @classmethod
    def of(cls, log: Log, error: NightshiftError) -> "Refusal":
        if isinstance(error, InputError):
            return cls([Finding(severity="error", file=error.file, line=error.line, reason=error.cause)])
        return cls([Finding(severity="error", file=log.name, reason=str(error))])


class _Tally:
    """A file's rows so far. The accepted ones and the reasons for the others wait in a scratch folder."""

    def __init__(self, file: str, scratch: Path) -> None:
        self.file, self.scratch = file, scratch
        self.read = self.accepted = self.simulated = self.cut_off = 0
        self.parts: list[Path] = []
        self.labels: Counter[str] = Counter()
        self.times: list[datetime] = []
        self.findings: dict[str, Finding] = {}

    def add(self, rows: pl.DataFrame) -> None:
        self.read += rows.height
        if rows[REJECTED].count():
            self._set_aside(rows.select(line=LINE, reason=REJECTED).drop_nulls())
            rows = rows.filter(pl.col(REJECTED).is_null())
        if rows.is_empty():
            return
        self.accepted += rows.height
        self.simulated += int(rows[REFERENCE].str.starts_with(SIMULATED).sum())
        self.labels.update(dict(rows[LABEL].drop_nulls().value_counts().iter_rows()))
        self.times += [time for time in (rows[TIME].min(), rows[TIME].max()) if isinstance(time, datetime)]
        self.parts.append(self.scratch / f"{len(self.parts)}.parquet")
        rows.drop(REJECTED).write_parquet(self.parts[-1], compression_level=1, statistics=False)

    def _set_aside(self, rejected: pl.DataFrame) -> None:
        with (self.scratch / REJECTED_ROWS).open("ab") as aside:
            rejected.select(pl.lit(self.file).alias("file"), pl.all()).write_ndjson(aside)
        self.cut_off += int((rejected["reason"] == CUT_OFF).sum())
        kind = pl.col("reason").str.replace(r"(?s) is .*; expected|^has \d+ ", " ").alias("kind")
        alike = rejected.group_by(kind, maintain_order=True).agg(pl.all().first(), pl.len())
        for name, line, reason, rows in alike.iter_rows():
            first = self.findings.get(name) or Finding(
                severity="rejected", file=self.file, line=line, reason=reason
            )
            self.findings[name] = first.model_copy(update={"rows": first.rows + rows})


def store_batch(
    ws: Workspace,
    source: Source,
    records: Records,
    batch: Manifest,
    content: Fingerprint,
    earlier: list[Manifest],
) -> Manifest:
    """Stores everything of a batch but its manifest, which it returns. Raises `Refusal` for a bad one."""
    reader, file = source.reader(earlier), records.log.name
    columns = reader.columns(records)
    taken = content.continues.lines if content.continues else 0

    def read() -> Iterator[pl.DataFrame]:
        return (rows.filter(pl.col(LINE) > taken) if taken else rows for rows in reader.read(records))

    judge = Judge(source.suite, columns, read)
    with TemporaryDirectory(dir=ws.settings.home, prefix=".ingest-") as scratch:
        tally = _Tally(file, Path(scratch))
        for rows in read():
            tally.add(judge.mark(rows))
        judge.finish()
        page = keys.data_docs(f"{source.name}/{batch.id}.html")
        ws.store.write(page, render_page(judge, file, tally.read))
        errors = [
            Finding(severity="error", file=file, reason=r) for r in _errors(ws, source, judge, tally, earlier)
        ]
        findings = [*errors, *list(tally.findings.values())[:_MOST_FINDINGS]]
        findings += _notes(source, records, judge, taken, earlier)
        if errors:
            raise Refusal(findings, tally.read, page)
        for number, part in enumerate(tally.parts):
            _move(ws, part, part_key(source.name, batch.id, number))
        if tally.accepted < tally.read:
            _move(ws, Path(scratch, REJECTED_ROWS), keys.batch(source.name, batch.id, REJECTED_ROWS))
    alerts = read_sensor_alerts(records) if source.format.event else pl.DataFrame()
    if alerts.height:
        with ws.store.writing(keys.batch(source.name, batch.id, SENSOR_ALERTS_FILE)) as path:
            alerts.write_parquet(path)
    return batch.model_copy(
        update={
            "rows_read": tally.read,
            "rows_accepted": tally.accepted,
            "rows_rejected": tally.read - tally.accepted,
            "labels": dict(sorted(tally.labels.items())),
            "first_time": min(tally.times, default=None),
            "last_time": max(tally.times, default=None),
            "simulated": tally.simulated > 0,
            "columns": tuple(columns),
            "parts": len(tally.parts),
            "sensor_alerts": alerts.height,
            "opening": content.opening,
            "findings": tuple(findings),
            "data_docs": page,
        }
    )


def _move(ws: Workspace, path: Path, key: str) -> None:
    with ws.store.writing(key) as target:
        shutil.move(path, target)


def _errors(
    ws: Workspace, source: Source, judge: Judge, tally: _Tally, earlier: list[Manifest]
) -> Iterator[str]:
    yield from (breach.reason for rule, breach in judge.failures.items() if rule.binding)
    limit = source.settings.max_rejected_share
    limit = ws.settings.ingest.max_rejected_share if limit is None else limit
    bad = tally.read - tally.accepted
    # A cut-off last line says nothing about the rows before it, however few they are.
    if not tally.accepted:
        yield "has no row that can be used"
    elif bad - tally.cut_off > limit * tally.read:
        yield f"{bad:,} of its {tally.read:,} rows are bad, which is over {limit:.1%} (max_rejected_share)"
    elif 0 < tally.simulated < tally.accepted:
        yield f"mixes {SIMULATED} rows with real ones; separate them"
    elif earlier and earlier[0].simulated != bool(tally.simulated):
        kinds = (SIMULATED, "real") if tally.simulated else ("real", SIMULATED)
        yield f"holds {kinds[0]} rows, but the source {source.name} holds {kinds[1]} ones; name another with --source"


def _notes(
    source: Source, records: Records, judge: Judge, taken: int, earlier: list[Manifest]
) -> list[Finding]:
    file, notes = records.log.name, source.format.notes(records.names)
    if taken:
        notes.append(
            f"begins with {taken:,} lines that an earlier batch holds; only the rows after them were taken"
        )
    had = earlier[0].columns if earlier else ()
    features = [c.name for c in source.format.columns if c.role == "feature" and c.name in had]
    if fewer := [name for name in features if name not in judge.columns]:
        notes.append(
            f"lacks {', '.join(fewer)}, which the source's first batch has; a model that uses them cannot score it"
        )
    warnings = [*judge.breaches.items(), *judge.failures.items()]
    return [
        *(Finding(severity="note", file=file, reason=note) for note in notes),
        *(
            Finding(severity="note", file=file, line=breach.line, reason=breach.reason, rows=breach.rows)
            for rule, breach in warnings
            if not rule.binding
        ),
    ]
