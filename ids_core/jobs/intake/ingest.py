"""Takes log files in. Each becomes a batch, is found to be one already, or is quarantined."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ids_core.errors import InputError, NightshiftError
from ids_core.jobs.intake.batching import Refusal, store_batch
from ids_core.jobs.intake.quarantine import choose_quarantined, drop, quarantine, quarantine_id
from ids_core.jobs.intake.rows import check_format
from ids_core.jobs.intake.scratch import clear_abandoned, scratch_folder
from ids_core.jobs.intake.sources import (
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
from ids_core.storage.batches import (
    ORIGINAL,
    Finding,
    Manifest,
    Quarantined,
    find_batch,
    list_batches,
    list_quarantined,
    write_manifest,
)
from ids_core.validation.data_docs import render_index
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
    intake.publish_index()
    return results


def retry(ws: Workspace, ids: list[str], **options: str | None) -> list[IngestResult]:
    """Ingests quarantined files again, from their copies, with the options they came with or new ones."""
    results: list[IngestResult] = []
    intakes: dict[object, Intake] = {}
    for record in choose_quarantined(ws, ids):
        chosen = record.options | {name: value for name, value in options.items() if value is not None}
        intake = intakes.setdefault(tuple(sorted(chosen.items())), Intake(ws, **chosen))
        key = keys.quarantine(record.source, record.id, ORIGINAL)
        if ws.store.exists(key):
            with ws.store.reading(key) as copy:
                results += intake.take_file(copy, record.file, record.member)
        elif Path(record.file).is_file():  # it could not be read, or was too large to copy
            results += intake.take_file(Path(record.file))
        else:
            results.append(intake.gone(record))
        if results[-1].batch != record.id:
            drop(ws, record)
    for intake in intakes.values():
        intake.publish_index()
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
        clear_abandoned(self.ws.settings.home)

    def take_file(self, path: Path, name: str | None = None, member: str | None = None) -> list[IngestResult]:
        limits = self.ws.settings.ingest
        whole = Log(name or str(path), path, limits, member)
        try:
            logs = [whole] if member else logs_in(path, limits, name)
        except InputError as error:
            return [self._refuse(whole, self.source, error)]
        return [self._take(log) for log in logs]

    def gone(self, record: Quarantined) -> IngestResult:
        reason = f"is gone, and quarantine has no copy; run `ids quarantine drop {record.id}`"
        findings = (Finding(severity="error", file=record.file, reason=reason),)
        return self._result(record.file, "quarantined", record.model_copy(update={"findings": findings}))

    def publish_index(self) -> None:
        """Renews the Data Docs index of each source that this run has met."""
        held = list_quarantined(self.ws.store)
        for name, batches in self._batches.items():
            files = [*batches, *(record for record in held if record.source == name)]
            self.ws.store.write(keys.data_docs(f"{name}/index.html"), render_index(name, files))

    def _take(self, log: Log) -> IngestResult:
        name = self.source
        with scratch_folder(self.ws.settings.home) as scratch:
            try:
                records = open_records(log)
                name = name or self._default_source(records)
                status, manifest = self._store(name, records, scratch)
            except NightshiftError as error:
                return self._refuse(log, name, error)
        self._release(log)
        return self._result(log.name, status, manifest)

    def _store(self, name: str, records: Records, scratch: Path) -> tuple[Status, Manifest]:
        if name not in self._batches:
            self._batches[name] = list_batches(self.ws.store, name)
        batches = self._batches[name]
        content = fingerprint(records.log, batches)
        with suppress(InputError):  # a damaged manifest is mended by storing its file again
            if stored := find_batch(self.ws.store, name, content.id):
                return "duplicate", stored
        source = self._open(name, records)
        manifest = store_batch(self.ws, source, records, content, batches, scratch)
        if manifest is None:
            return "duplicate", next(batch for batch in batches if batch.opening == content.continues)
        if not batches:
            self._record(name, source.format.name)
        write_manifest(self.ws.store, manifest)
        batches.append(manifest)
        return "accepted", manifest

    @cached_property
    def _held(self) -> list[Quarantined]:
        return list_quarantined(self.ws.store)

    def _release(self, log: Log, keep_in: str | None = None) -> None:
        """Drops what quarantine holds of this very file."""
        for record in self._held:
            if record.file == log.name and record.source != keep_in and record.id == quarantine_id(log):
                drop(self.ws, record)

    def _default_source(self, records: Records) -> str:
        """The format's name. Tables differ, so one goes to the source that has its columns."""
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
            record, found = find_record(ws, name), recognise(records.names).name
            if (
                record
                and record.format == TABLE
                and not self._batches[name]
                and (self.format or found) != TABLE
            ):
                ws.store.delete_folder(keys.source(name))  # left by a first file that was quarantined
            settings = source_settings(ws, name, **given)
            format = self.format or settings.format or found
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
        self._release(log, keep_in=record.source)
        return self._result(log.name, "quarantined", record).model_copy(update={"source": source})

    def _result(self, file: str, status: Status, batch: Manifest) -> IngestResult:
        counts = batch.model_dump(include=set(IngestResult.model_fields) - {"file", "data_docs"})
        page = batch.data_docs and self.ws.store.url(batch.data_docs)
        return IngestResult(file=file, status=status, batch=batch.id, data_docs=page, **counts)
