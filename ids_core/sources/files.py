"""Finds log files, and reads their bytes within the limits, whether plain, gzipped or zipped."""

import glob
import gzip
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, cast

import numpy as np

from ids_core.errors import InputError
from ids_core.settings.ingest import IngestSettings

BLOCK_BYTES = 56 * 2**20
PARQUET_MAGIC = b"PAR1"
_ALWAYS_EXPANDED = 64 * 2**20  # `max_expansion` applies beyond this size

_UNFINISHED = re.compile(r"(?i)^[.~]|(\.(part|partial|tmp|temp|crdownload|filepart|swp)|~)$")
_NEVER_A_LOG = re.compile(r"(?i)^(readme|licen[cs]e|_success)|\.(md|pdf|html|pcap|pcapng|md5|sha256|lock)$")
_SENSOR_LOG = re.compile(r"(?i)(^|[._-])conn[._].*log|(^|[._-])conn\.log|^eve\b.*\.json")
_ANY_LOG = re.compile(r"(?i)\.log(\.|$)")


@dataclass(frozen=True)
class Log:
    """One file, or one member of a zip archive."""

    name: str
    path: Path
    limits: IngestSettings
    member: str | None = None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with ExitStack() as stack:
                stream: IO[bytes] = stack.enter_context(self.path.open("rb"))
                if self.member is not None:
                    archive = stack.enter_context(zipfile.ZipFile(stream))
                    if archive.getinfo(self.member).flag_bits & 1:
                        raise InputError(self.name, "is encrypted; unpack it first")
                    stream = stack.enter_context(archive.open(self.member))
                gzipped = stream.read(2) == b"\x1f\x8b"
                stream.seek(0)
                yield cast(IO[bytes], stack.enter_context(gzip.open(stream))) if gzipped else stream
        except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, NotImplementedError) as error:
            raise InputError(self.name, f"cannot be decompressed ({error}); copy it again") from error
        except PermissionError as error:
            raise InputError(self.name, "may not be read by this user") from error

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def content(self) -> Iterator[bytes]:
        """The decompressed bytes, a piece at a time."""
        size = 0
        with self.open() as stream:
            while piece := stream.read(2**20):
                size += len(piece)
                self.check_size(size)
                yield piece

    def check_size(self, size: int) -> None:
        on_disk = self.path.stat().st_size
        if max(size, on_disk) > self.limits.max_file_bytes:
            limit = f"{self.limits.max_file_bytes:,} bytes (ingest.max_file_bytes)"
            raise InputError(self.name, f"holds more than {limit}; split it")
        if size > max(_ALWAYS_EXPANDED, self.limits.max_expansion * on_disk):
            limit = f"{self.limits.max_expansion} times its size (ingest.max_expansion)"
            raise InputError(self.name, f"decompresses to more than {limit}, which no real log does")

    def blocks(self) -> Iterator["Block"]:
        """The text in blocks of whole lines."""
        pieces: list[bytes] = []
        line, size = 1, 0
        for piece in self.content():
            pieces.append(piece)
            size += len(piece)
            if size >= BLOCK_BYTES:
                cut = _last_break(piece)
                block = self._block(b"".join([*pieces[:-1], piece[:cut]]) if cut else b"".join(pieces), line)
                if cut:
                    yield block
                    pieces, line, size = [piece[cut:]], line + block.lines, len(piece) - cut
        if size:
            yield self._block(b"".join(pieces), line)

    def _block(self, text: bytes, first_line: int) -> "Block":
        self.check_lines(text, first_line)
        return Block(text, first_line, count_bytes(text, b"\n") + (not text.endswith(b"\n")))

    def check_lines(self, text: bytes, first_line: int) -> None:
        limit = self.limits.max_line_bytes
        start = 0
        while len(text) - start > limit:
            end = text.rfind(b"\n", start, start + limit + 1)
            if end < 0:
                cause = f"is longer than {limit:,} bytes (ingest.max_line_bytes)"
                raise InputError(self.name, cause, first_line + text.count(b"\n", 0, start))
            start = end + 1


@dataclass(frozen=True)
class Block:
    text: bytes
    first_line: int
    lines: int

    @property
    def unfinished_line(self) -> int | None:
        """The number of the file's last line, if it is here and has no line break."""
        return None if self.text.endswith(b"\n") else self.first_line + self.lines - 1


def count_bytes(text: bytes, byte: bytes) -> int:
    """NumPy does this three times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(byte)))


def _last_break(piece: bytes) -> int:
    """Where to end a block: after a line break, preferably one that no closing quote follows alone."""
    last = end = piece.rfind(b"\n")
    for _ in range(20):
        before = piece.rfind(b"\n", 0, max(end, 0))
        if before < 0 or not (piece.count(b'"', before, end) % 2 or piece.count(b'"', end) % 2):
            return (last if before < 0 else end) + 1
        end = before
    return last + 1


def logs_in(path: Path, limits: IngestSettings, name: str | None = None) -> list[Log]:
    """The file itself, or the logs inside it if it is a zip archive."""
    whole = Log(name or str(path), path, limits)
    if whole.head(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
        return [whole]
    with whole.open() as stream, zipfile.ZipFile(stream) as archive:
        members = [member.filename for member in archive.infolist() if not member.is_dir()]
        if "[Content_Types].xml" in members or "mimetype" in members:
            raise InputError(whole.name, "is a spreadsheet or a document; save it as CSV")
        size = sum(member.file_size for member in archive.infolist())
    whole.check_size(size)
    if not (members := worth_reading(members)):
        raise InputError(whole.name, "is an archive with no log in it")
    return [Log(f"{whole.name}:{member}", path, limits, member) for member in members]


def worth_reading(names: Iterable[str]) -> list[str]:
    """Of the files in a folder, those that are finished logs.

    A sensor keeps many logs in one folder. Beside conn.log or eve.json, the other .log files are passed over.
    """
    paths = {name: PurePosixPath(name) for name in names}
    sensor_folders = {path.parent for path in paths.values() if _SENSOR_LOG.search(path.name)}
    return sorted(
        name
        for name, path in paths.items()
        if not any(_UNFINISHED.search(part) or part == "__MACOSX" for part in path.parts)
        and not _NEVER_A_LOG.search(path.name)
        and (
            _SENSOR_LOG.search(path.name)
            or not (path.parent in sensor_folders and _ANY_LOG.search(path.name))
        )
    )


def files_below(folder: Path) -> list[Path]:
    """Links to folders are not followed: Zeek's `current` leads to the logs that it is still writing."""
    names = (
        Path(parent, name).relative_to(folder).as_posix()
        for parent, _, files in os.walk(folder)
        for name in files
    )
    return [folder / name for name in worth_reading(names) if (folder / name).is_file()]


def expand(given: Iterable[str | Path]) -> list[Path]:
    """The files that paths, folders and globs name. Each must name at least one."""
    files: list[Path] = []
    for name in given:
        path = Path(name).expanduser()
        matches = [path] if path.exists() else sorted(map(Path, glob.iglob(str(path), recursive=True)))  # noqa: PTH207
        if not matches:
            raise InputError(name, "no such file or folder")
        found = [file for match in matches for file in (files_below(match) if match.is_dir() else [match])]
        if not found:
            raise InputError(name, "is a folder with no log in it")
        if special := next((file for file in found if not file.is_file()), None):
            raise InputError(special, "is not a regular file; save the stream to a file first")
        files += found
    return list(dict.fromkeys(files))
