"""Takes log files in. Each becomes a batch, is found to be one already, or is quarantined."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ids_core.errors import InputError, NightshiftError
from ids_core.jobs.batching import Refusal, store_batch
from ids_core.jobs.quarantine import quarantine, release
from ids_core.jobs.rows import check_format
from ids_core.jobs.sources import (
    RECORD,
    SCHEMA,
    SUITE,
    Source,
    SourceRecord,
    check_name,
    find_record,
    open_source,
    source_settings,
    sources_that_fit,
)
from ids_core.jobs.workspace import Workspace
from ids_core.sources.files import Log, expand, logs_in
from ids_core.sources.fingerprint import fingerprint
from ids_core.sources.formats import TABLE, get_format, recognise
from ids_core.sources.inference import infer_table
from ids_core.sources.opening import open_records
from ids_core.sources.records import Records
from ids_core.sources.table import Table
from ids_core.storage import keys
from ids_core.storage.batches import Finding, Manifest, find_batch, list_batches
from ids_core.validation.suite import starter_text

Status = Literal["accepted", "duplicate", "quarantined"]


class IngestResult(BaseModel):
    file: str
    source: str | None
    status: Status
    rows_read: int
    rows_accepted: int
    rows_rejected: int
    labels: dict[str, int]
    findings: list[Finding]
    batch: str
    simulated: bool
    data_docs: str | None


def ingest(
    ws: Workspace,
    paths: Iterable[str | Path],
    source: str | None = None,
    format: str | None = None,
    label_column: str | None = None,
    benign_label: str | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> list[IngestResult]:
    """Ingests files, folders and globs. A bad file is quarantined and does not stop the others."""
    intake = Intake(ws, source, format, label_column, benign_label)
    files, results = expand(paths), []
    for number, file in enumerate(files, 1):
        progress(f"{file.name} ({number} of {len(files)})")
        results += intake.take_file(file)
    return results


@dataclass
class Intake:
    """One run over files that come with the same options."""

    ws: Workspace
    source: str | None = None
    format: str | None = None
    label_column: str | None = None
    benign_label: str | None = None
    _sources: dict[str, Source] = field(default_factory=dict, init=False)
    _batches: dict[str, list[Manifest]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.source is not None:
            check_name(self.source)
        if self.format is not None:
            get_format(self.format)

    def take_file(self, path: Path, name: str | None = None) -> list[IngestResult]:
        try:
            return [self._take(log) for log in logs_in(path, self.ws.settings.ingest, name)]
        except InputError as error:
            return [self._refuse(Log(name or str(path), path, self.ws.settings.ingest), self.source, error)]

    def _take(self, log: Log) -> IngestResult:
        name = self.source
        try:
            records = open_records(log)
            name = name or self._default_source(records)
            if name not in self._batches:
                self._batches[name] = list_batches(self.ws.store, name)
            batches = self._batches[name]
            content = fingerprint(log, [batch.opening for batch in batches if batch.opening])
            if stored := find_batch(self.ws.store, name, content.id):
                return self._result(log, "duplicate", stored)
            source = self._open(name, records)
            first = Manifest(id=content.id, source=name, file=log.name, ingested_at=datetime.now(UTC))
            manifest = store_batch(self.ws, source, records, first, content, batches)
        except NightshiftError as error:
            return self._refuse(log, name, error)
        if not batches:
            self._record(name, source.format.name)
        self.ws.store.write_record(keys.batch(name, manifest.id, keys.MANIFEST), manifest)
        batches.append(manifest)
        release(self.ws, log)
        return self._result(log, "accepted", manifest)

    def _default_source(self, records: Records) -> str:
        """The format's name. Tables differ from each other, so one goes to the source that has its columns."""
        format = self.format or recognise(records.names).name
        if format != TABLE:
            return format
        fitting = sources_that_fit(self.ws, records.names)
        fitting = [name for name in fitting if source_settings(self.ws, name).format == TABLE]
        if len(fitting) > 1 and TABLE not in fitting:
            raise InputError(records.log.name, f"fits the sources {', '.join(fitting)}; choose with --source")
        return fitting[0] if len(fitting) == 1 else TABLE

    def _open(self, name: str, records: Records) -> Source:
        ws, file = self.ws, records.log.name
        given = {"label_column": self.label_column, "benign_label": self.benign_label}
        if name not in self._sources or not self._batches[name]:
            record, settings = find_record(ws, name), source_settings(ws, name, **given)
            format = self.format or settings.format or recognise(records.names).name
            if record and self._batches[name] and format != record.format:
                cause = f"cannot be read as {format}: the source {name} holds {record.format}"
                raise InputError(file, f"{cause}; name another source with --source")
            if format == TABLE and not self._batches[name] and not self._has_schema_for(name, records):
                inferred = infer_table(records, settings)
                suite = starter_text(
                    name, Table(inferred.schema), inferred.never_negative, inferred.never_empty
                )
                ws.store.write_record(keys.source(name, SCHEMA), inferred.schema)
                ws.store.write(keys.source(name, SUITE), suite)
                self._record(name, TABLE)
            self._sources[name] = open_source(
                ws, name, None if format == TABLE else get_format(format), **given
            )
        source = self._sources[name]
        check_format(source, records)
        if (
            self.label_column
            and source.format.label_columns[0] not in source.format.match(records.names).values()
        ):
            raise InputError(file, f"has no column called {self.label_column}")
        return source

    def _has_schema_for(self, name: str, records: Records) -> bool:
        """A quarantined first file leaves its schema, which the user may have mended for a retry."""
        record = find_record(self.ws, name)
        if record is None or record != self._new_record(TABLE):
            return False
        return open_source(self.ws, name).format.recognises(records.names)

    def _new_record(self, format: str) -> SourceRecord:
        return SourceRecord(format=format, label_column=self.label_column, benign_label=self.benign_label)

    def _record(self, name: str, format: str) -> None:
        self.ws.store.write_record(keys.source(name, RECORD), self._new_record(format))

    def _refuse(self, log: Log, source: str | None, error: NightshiftError) -> IngestResult:
        options = {name: getattr(self, name) for name in ("source", "format", "label_column", "benign_label")}
        refusal = error if isinstance(error, Refusal) else Refusal.of(log, error)
        record = quarantine(
            self.ws, log, source, refusal, {k: v for k, v in options.items() if v is not None}
        )
        return self._result(log, "quarantined", record).model_copy(update={"source": source})

    def _result(self, log: Log, status: Status, batch: Manifest) -> IngestResult:
        counts = batch.model_dump(include=set(IngestResult.model_fields) - {"file", "data_docs"})
        page = batch.data_docs and self.ws.store.url(batch.data_docs)
        return IngestResult(file=log.name, status=status, batch=batch.id, data_docs=page, **counts)
