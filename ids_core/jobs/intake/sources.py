"""Sources: which exist, which one a file belongs to, and how each is read and validated."""

import copy
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ids_core.errors import InputError, NightshiftError
from ids_core.jobs.workspace import Workspace
from ids_core.settings.ingest import SourceSettings
from ids_core.sources.files import expand, logs_in
from ids_core.sources.format import Format
from ids_core.sources.formats import FORMATS, TABLE, get_format, recognise, schema_of
from ids_core.sources.opening import open_records
from ids_core.sources.reading import Reader
from ids_core.sources.schema import Schema
from ids_core.sources.table import Table, TableSchema
from ids_core.storage import keys
from ids_core.storage.batches import Manifest, list_batches
from ids_core.storage.folder import FolderStore
from ids_core.validation.engine import check_runnable
from ids_core.validation.suite import Suite, builtin_text, parse_suite

RECORD, SCHEMA, SUITE = "source.json", "schema.json", "suite.json"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


class SourceRecord(BaseModel):
    """What a source's first batch settled."""

    version: Literal[1] = 1
    format: str
    label_column: str | None = None
    benign_label: str | None = None


@dataclass(frozen=True)
class Source:
    name: str
    format: Format
    settings: SourceSettings
    suite: Suite

    def reader(self, batches: list[Manifest]) -> Reader:
        return Reader(self.format, self.settings, [label for batch in batches for label in batch.labels])


@dataclass(frozen=True)
class SourceSummary:
    name: str
    format: str
    simulated: bool
    batches: int
    rows: int
    labelled: int


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise NightshiftError(f"{name!r} cannot name a source; use up to 64 letters, digits, dots and dashes")
    return name


def list_sources(ws: Workspace) -> list[str]:
    """The sources that hold a batch."""
    store = ws.store
    return [
        name
        for name in store.folders(keys.batch(""))
        if any(
            store.exists(keys.batch(name, batch, keys.MANIFEST)) for batch in store.folders(keys.batch(name))
        )
    ]


def summarise_sources(ws: Workspace) -> list[SourceSummary]:
    summaries = []
    for name in list_sources(ws):
        batches = list_batches(ws.store, name)
        rows, labelled = sum(b.rows_accepted for b in batches), sum(sum(b.labels.values()) for b in batches)
        format = source_format(ws, name).name
        simulated = any(batch.simulated for batch in batches)
        summaries.append(SourceSummary(name, format, simulated, len(batches), rows, labelled))
    return summaries


def find_record(ws: Workspace, name: str) -> SourceRecord | None:
    try:
        return ws.store.read_record(keys.source(check_name(name), RECORD), SourceRecord)
    except FileNotFoundError:
        return None


def source_format(ws: Workspace, name: str) -> Format:
    if (record := find_record(ws, name)) is None:
        known = ", ".join(list_sources(ws))
        advice = f"choose from {known}" if known else "nothing has been ingested yet; run `ids ingest` first"
        raise NightshiftError(f"no source is called {name}; {advice}")
    if record.format == TABLE:
        return Table(ws.store.read_record(keys.source(name, SCHEMA), TableSchema))
    return get_format(record.format)


def source_settings(ws: Workspace, name: str, **given: str | None) -> SourceSettings:
    """A command's options, then `ids.toml`, then the options that the first batch came with."""
    # Variables reach the settings in lower case.
    settings = ws.settings.sources.get(name) or ws.settings.sources.get(name.lower()) or SourceSettings()
    record = find_record(ws, name)
    layers = (record.model_dump(exclude={"version"}) if record else {}, settings.model_dump(), given)
    return SourceSettings(
        **{key: value for layer in layers for key, value in layer.items() if value is not None}
    )


def suite_text(ws: Workspace, name: str, format: str) -> tuple[bytes, str]:
    """The source's own suite if it has one, otherwise its format's; and where that lies."""
    key = keys.source(name, SUITE)
    try:
        return ws.store.read(key), ws.store.url(key)
    except FileNotFoundError:
        return builtin_text(format), f"expectations/{format}.json"


def editable_file(ws: Workspace, name: str, file: str, replacement: Path | None = None) -> str:
    """Where a source's own suite or schema lies. A format's suite is copied there when first asked for."""
    kind = source_settings(ws, name).format or (name if name in FORMATS else source_format(ws, name).name)
    format, key = source_format(ws, name) if kind == TABLE else FORMATS[kind], keys.source(name, file)
    if file == SCHEMA and kind != TABLE:
        raise NightshiftError(f"the columns of {kind} are fixed; only a table has a schema to edit")
    if replacement is not None:
        text = replacement.read_bytes()
        if file == SUITE:
            check_runnable(parse_suite(text, str(replacement), format))
        else:
            FolderStore(replacement.parent).read_record(replacement.name, TableSchema)
        ws.store.write(key, text)
    elif not ws.store.exists(key):
        ws.store.write(key, builtin_text(kind))
    return ws.store.url(key)


def open_source(ws: Workspace, name: str, format: Format | None = None, **given: str | None) -> Source:
    format, settings = format or source_format(ws, name), source_settings(ws, name, **given)
    if isinstance(format, Table) and not given.get("benign_label") and format.schema.benign_label:
        settings = settings.model_copy(update={"benign_label": format.schema.benign_label})
    if settings.label_column and format.key(settings.label_column) not in map(
        format.key, format.label_columns[:1]
    ):
        format = copy.copy(format)
        format.label_columns = (settings.label_column,)
        format.columns = tuple(
            c for c in format.columns if format.key(c.name) != format.key(settings.label_column)
        )
    return Source(name, format, settings, parse_suite(*suite_text(ws, name, format.name), format))


def sources_that_fit(ws: Workspace, names: list[str]) -> list[str]:
    """The sources that a file with this header could belong to."""
    kind = recognise(names).name
    formats = {}
    for name in list_sources(ws):
        with suppress(NightshiftError):  # a damaged record is named when its own source is used
            formats[name] = source_format(ws, name)
    return [name for name, f in formats.items() if f.name in (kind, TABLE) and f.recognises(names)]


def choose_source(ws: Workspace, name: str | None = None, file: Path | str | None = None) -> str:
    """The source that was named, or else the only one, or else the only one that the file fits."""
    if name is not None:
        source_format(ws, name)
        return name
    records = open_records(logs_in(expand([file])[0], ws.settings.ingest)[0]) if file is not None else None
    sources = list_sources(ws)
    if not sources:
        raise NightshiftError(
            "nothing has been ingested yet, so there is no model; run `ids ingest` and `ids train`"
        )
    if records and len(sources) > 1:
        fitting = sources_that_fit(ws, records.names)
        if not fitting:
            raise InputError(
                file, f"fits none of the sources ({', '.join(sources)}); ingest and train on its kind first"
            )
        sources = fitting
    if len(sources) > 1:
        raise NightshiftError(f"several sources fit: {', '.join(sources)}; choose one with --source")
    return sources[0]


def source_schema(ws: Workspace, source: str) -> Schema:
    """The columns that a model can learn from: those that every labelled batch has.

    So an older dialect narrows the next model rather than being filled with values that nobody measured.
    """
    format, batches = open_source(ws, source).format, list_batches(ws.store, source)
    headers = {batch.columns for batch in [batch for batch in batches if batch.labels] or batches}
    columns = schema_of(format).columns
    shared = (c for c in columns if c.role == "context" or all(c.name in header for header in headers))
    return Schema(format=format.name, columns=tuple(shared))
