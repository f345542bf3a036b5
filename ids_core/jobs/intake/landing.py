"""Finds files that have arrived in the landing area or in a sensor's own folder, and ingests each once.

Nothing here changes or removes a user's file. A mark in the store says that one was taken.
"""

import fnmatch
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import psutil

from ids_core.errors import NightshiftError, StorageError
from ids_core.jobs.intake.ingest import IngestResult, Intake
from ids_core.jobs.intake.sources import RECORD, check_name
from ids_core.jobs.workspace import Workspace
from ids_core.sources.files import files_below, worth_reading
from ids_core.storage import keys

MOST_GROUPS = 256  # Airflow maps at most 1,024 tasks
# Each group pays for starting Great Expectations, so small files share one.
_GROUP_BYTES, _GROUP_FILES = 2**29, 500
_S3 = "s3://"

# Where a file is; its source, or "" to go by its format; and the key of the mark that says it was taken.
Arrival = list[str]


@dataclass(frozen=True)
class _Seen:
    place: str
    source: str
    size: int
    version: str
    modified: float = 0  # an object on S3 appears whole, so it has no age to wait for

    @property
    def mark(self) -> str:
        return keys.arrival(keys.content_id(self.source, self.place, self.size, self.version))


def find_arrivals(
    ws: Workspace, source: str | None = None, warn: Callable[[str], None] = lambda problem: None
) -> list[list[Arrival]]:
    """New, finished files, in groups that can be ingested side by side."""
    taken = set(ws.store.keys(keys.arrival()))
    seen = [file for file in _watched(ws, warn) if source in (None, file.source) and file.mark not in taken]
    by_source: dict[str, list[_Seen]] = {}
    for file in sorted(
        _finished(seen, ws.settings.ingest.settle_seconds), key=lambda f: (f.modified, f.place)
    ):
        by_source.setdefault(file.source, []).append(file)
    groups = []
    for name, files in by_source.items():
        wanted = max(sum(file.size for file in files) // _GROUP_BYTES, len(files) // _GROUP_FILES) + 1
        # A source's first file settles its format and schema, so until then its files go in turn.
        settled = name and ws.store.exists(keys.source(name, RECORD))
        count = min(wanted, max(MOST_GROUPS // len(by_source), 1)) if settled else 1
        size = -(-len(files) // count)
        arrivals = [[file.place, file.source, file.mark] for file in files]
        groups += [arrivals[start : start + size] for start in range(0, len(arrivals), size)]
    return groups


def ingest_arrivals(
    ws: Workspace, group: list[Arrival], progress: Callable[[str], None] = lambda step: None
) -> list[IngestResult]:
    intakes = {source: Intake(ws, source or None) for _, source, _ in group}
    results = []
    for place, source, mark in group:
        progress(place)
        try:
            with _fetched(ws, place) as path:
                results += intakes[source].take_file(path, place)
        except FileNotFoundError as error:
            # A sensor may rotate a file away at any time. It then arrives again under its new name.
            if place not in (error.filename, *error.args):
                raise
        else:
            ws.store.write(mark, place)
    for intake in intakes.values():
        intake.publish_index()
    return results


def _watched(ws: Workspace, warn: Callable[[str], None]) -> Iterator[_Seen]:
    landing = ws.settings.path(ws.settings.ingest.landing)
    landing.mkdir(parents=True, exist_ok=True)
    for path in files_below(landing):
        folders = path.relative_to(landing).parts[:-1]
        try:
            yield from _look(path, check_name(folders[0]) if folders else "")
        except NightshiftError as error:
            warn(f"{path}: {error}")
    for name, settings in ws.settings.sources.items():
        try:
            for file in _sensor_files(ws, check_name(name), settings.path) if settings.path else ():
                if fnmatch.fnmatch(PurePosixPath(file.place).name, settings.pattern):
                    yield file
        except (NightshiftError, StorageError, OSError) as error:
            warn(f"the source {name} cannot be listed: {error}")


def _sensor_files(ws: Workspace, source: str, address: str) -> Iterator[_Seen]:
    if address.startswith(_S3):
        from ids_core.storage.s3 import S3Store

        objects = S3Store(address, ws.settings.s3_endpoint).versions()
        for name in worth_reading(objects):
            yield _Seen(f"{address.rstrip('/')}/{name}", source, *objects[name])
        return
    folder = ws.settings.path(address)
    if not folder.is_dir():
        raise NightshiftError(f"{folder} is not a folder")
    for path in files_below(folder):
        yield from _look(path, source)


def _look(path: Path, source: str) -> Iterator[_Seen]:
    with suppress(FileNotFoundError):
        status = path.stat()
        yield _Seen(str(path), source, status.st_size, str(status.st_mtime_ns), status.st_mtime)


def _finished(files: list[_Seen], settle_seconds: float) -> list[_Seen]:
    """Watches fresh files a moment, and keeps those that stood still and that nobody has open to write."""
    local = [file for file in files if not file.place.startswith(_S3)]
    if not local:
        return files
    youngest = max(file.modified for file in local)
    time.sleep(min(max(youngest + settle_seconds - time.time(), 0), settle_seconds))
    writing = _open_for_writing()
    busy = {
        file
        for file in local
        if file not in _look(Path(file.place), file.source) or str(Path(file.place).resolve()) in writing
    }
    return [file for file in files if file not in busy]


def _open_for_writing() -> set[str]:
    """As far as this user may see. Only Linux reports how a file was opened."""
    paths = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            paths |= {file.path for file in process.open_files() if getattr(file, "mode", "r") != "r"}
    return paths


@contextmanager
def _fetched(ws: Workspace, place: str) -> Iterator[Path]:
    if not place.startswith(_S3):
        yield Path(place)
        return
    from ids_core.storage.s3 import S3Store

    bucket, _, key = place.removeprefix(_S3).partition("/")
    with S3Store(f"{_S3}{bucket}", ws.settings.s3_endpoint).reading(key) as path:
        yield path
