"""Where a file's rows wait for its verdict. A folder is in use while its lock is held."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

_PREFIX = ".ingest-"


@contextmanager
def scratch_folder(home: Path) -> Iterator[Path]:
    with _owning(home / f"{_PREFIX}{uuid4().hex}") as folder:
        folder.mkdir(mode=0o700)
        yield folder


def clear_abandoned(home: Path) -> None:
    """Removes the folders of processes that were killed, which let go of their locks."""
    for folder in home.glob(f"{_PREFIX}*/"):
        with suppress(OSError), _owning(folder):  # filelock's Timeout is one
            pass


@contextmanager
def _owning(folder: Path) -> Iterator[Path]:
    lock = folder.with_suffix(".lock")
    with FileLock(lock, blocking=False):
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            lock.unlink(missing_ok=True)
