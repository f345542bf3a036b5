"""Stored batches and quarantined files, and the manifests that describe them."""

import logging
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal
from weakref import WeakKeyDictionary

from pydantic import BaseModel, ConfigDict

from ids_core.errors import InputError
from ids_core.storage import keys
from ids_core.storage.objects import ObjectStore

INDEX_EVERY = 200
_INDEX = "batches.json"
REJECTED_ROWS = "rejected.jsonl"
SENSOR_ALERTS_FILE = "sensor-alerts.parquet"
ORIGINAL = "original"
NO_SOURCE = "_unknown"  # where quarantine keeps a file whose format was not recognised

log = logging.getLogger(__name__)


class Finding(BaseModel):
    """Something wrong with a file or worth knowing about it. Of several rows, `line` is the first."""

    model_config = ConfigDict(frozen=True)

    severity: Literal["error", "rejected", "note"]
    file: str
    reason: str
    line: int | None = None
    rows: int = 0

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file} line {self.line}"
        more = f" ({self.rows:,} rows like it)" if self.rows > 1 else ""
        return f"{place}: {self.reason}{more}"


class Opening(BaseModel):
    """The part of a file that was taken, by which the file is known again after it has grown."""

    model_config = ConfigDict(frozen=True)

    size: int
    lines: int
    digest: str


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    id: str
    source: str
    file: str
    ingested_at: datetime
    rows_read: int = 0
    rows_accepted: int = 0
    rows_rejected: int = 0
    labels: dict[str, int] = {}
    first_time: datetime | None = None
    last_time: datetime | None = None
    simulated: bool = False
    columns: tuple[str, ...] = ()  # the source's own columns that this file had
    meter: str | None = None  # which CICFlowMeter wrote it
    parts: int = 0
    sensor_alerts: int = 0
    opening: Opening | None = None
    findings: tuple[Finding, ...] = ()
    data_docs: str | None = None  # the key of the page on its validation

    @property
    def part_keys(self) -> list[str]:
        return [part_key(self.source, self.id, part) for part in range(self.parts)]


class Quarantined(Manifest):
    """A refused file. A copy lies beside this record, with the options it came with, for a retry."""

    member: str | None = None  # where the copy is a zip archive
    options: dict[str, str] = {}


def part_key(source: str, batch_id: str, part: int) -> str:
    return keys.batch(source, batch_id, f"part-{part:05}.parquet")


class _Index(BaseModel):
    """Copies of a source's older manifests, which spare a reader one request for each."""

    version: Literal[1] = 1
    manifests: dict[str, Manifest] = {}


@dataclass
class _Known:
    manifests: dict[str, Manifest]
    indexed: set[str]
    damaged: set[str] = field(default_factory=set)


# A manifest never changes once written, so a process reads each one once.
_known: WeakKeyDictionary[ObjectStore, dict[str, _Known]] = WeakKeyDictionary()


def _known_of(store: ObjectStore, source: str) -> _Known:
    sources = _known.setdefault(store, {})
    if source not in sources:
        try:
            index = store.read_record(keys.source(source, _INDEX), _Index)
        except (FileNotFoundError, InputError):  # the manifests themselves say it all
            index = _Index()
        sources[source] = _Known(index.manifests, set(index.manifests))
    return sources[source]


def find_batch(store: ObjectStore, source: str, batch_id: str) -> Manifest | None:
    try:
        return store.read_record(keys.batch(source, batch_id, keys.MANIFEST), Manifest)
    except FileNotFoundError:
        return None


def write_manifest(store: ObjectStore, manifest: Manifest) -> None:
    """Completes a batch."""
    store.write_record(keys.batch(manifest.source, manifest.id, keys.MANIFEST), manifest)
    known = _known_of(store, manifest.source)
    known.manifests[manifest.id] = manifest
    if manifest.id in known.indexed or len(known.manifests) - len(known.indexed) >= INDEX_EVERY:
        store.write(keys.source(manifest.source, _INDEX), _Index(manifests=known.manifests).model_dump_json())
        known.indexed = set(known.manifests)


def list_batches(store: ObjectStore, source: str) -> list[Manifest]:
    """A source's complete batches, in the order in which they were ingested. A damaged one is left out."""
    known, found, damaged = _known_of(store, source), [], set()
    for batch_id in store.folders(keys.batch(source)):
        try:
            found.append(known.manifests.get(batch_id) or find_batch(store, source, batch_id))
        except InputError as error:
            damaged.add(f"{error.file} is damaged, so its batch is left out. Ingest the batch's file again.")
    for problem in sorted(damaged - known.damaged):
        log.warning(problem)
    known.manifests, known.damaged = {batch.id: batch for batch in found if batch}, damaged
    return sorted(known.manifests.values(), key=lambda batch: (batch.ingested_at, batch.id))


def damaged_batches(store: ObjectStore, source: str) -> list[str]:
    """A sentence on each batch that `list_batches` leaves out."""
    list_batches(store, source)
    return sorted(_known_of(store, source).damaged)


def list_quarantined(store: ObjectStore) -> list[Quarantined]:
    held = (_held(store, key) for key in store.keys(keys.quarantine()) if key.endswith(f"/{keys.MANIFEST}"))
    return sorted(filter(None, held), key=lambda batch: (batch.ingested_at, batch.id))


def _held(store: ObjectStore, key: str) -> Quarantined | None:
    """For a damaged record, one made from its key, so that it can still be shown, retried and dropped."""
    try:
        return store.read_record(key, Quarantined)
    except FileNotFoundError:  # released meanwhile by another ingest
        return None
    except InputError as error:
        source, batch_id = key.split("/")[-3:-1]
        reason = "is damaged, so the file's name and findings are lost; `ids quarantine retry` reads it again"
        return Quarantined(
            id=batch_id,
            source=source,
            file=store.url(keys.quarantine(source, batch_id)),
            ingested_at=datetime.now(UTC),
            findings=(Finding(severity="error", file=error.file, reason=reason),),
            options={} if source == NO_SOURCE else {"source": source},
        )
