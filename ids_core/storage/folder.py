"""The object store in a local folder."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from ids_core.storage.objects import ObjectStore


class FolderStore(ObjectStore):
    def __init__(self, root: Path) -> None:
        self.root = root

    def _path(self, key: str) -> Path:
        if key.startswith("/") or ".." in key.split("/"):
            raise ValueError(f"{key!r} is not a key inside the store")
        return self.root / key

    def read(self, key: str) -> bytes:
        return self._path(key).read_bytes()

    @contextmanager
    def reading(self, key: str) -> Iterator[Path]:
        yield self._path(key).resolve(strict=True)

    @contextmanager
    def writing(self, key: str) -> Iterator[Path]:
        target = self._path(key)
        # Outside every listed folder, and on the target's file system, so that the rename is atomic.
        partial = self.root / ".partial" / f"{uuid4().hex}{target.suffix}"
        partial.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb") as written:
                os.fsync(written.fileno())
            target.parent.mkdir(parents=True, exist_ok=True)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def exists(self, key: str) -> bool:
        return self._path(key).is_file()

    def keys(self, folder: str) -> list[str]:
        files = (path for path in self._path(folder).rglob("*") if path.is_file())
        return sorted(path.relative_to(self.root).as_posix() for path in files)

    def folders(self, folder: str) -> list[str]:
        return sorted(path.name for path in self._path(folder).glob("*/"))

    def delete_folder(self, folder: str) -> None:
        if self._path(folder).exists():
            shutil.rmtree(self._path(folder))

    def url(self, key: str) -> str:
        return str(self._path(key))
