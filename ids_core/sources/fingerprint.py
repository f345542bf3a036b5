"""Knows a file's content again: under another name, compressed, or with more lines added."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ids_core.sources.files import Log, count_bytes
from ids_core.storage.batches import Manifest, Opening

_RECENT = 200  # batches among which a log that has grown is looked for


@dataclass(frozen=True)
class Fingerprint:
    whole: Opening
    whole_lines: Opening | None  # up to the last line break
    continues: Opening | None  # the longest earlier state of the same log

    @property
    def id(self) -> str:
        return self.whole.digest


def _log_name(file: str) -> str:
    """What rotation leaves of a name: eve.json becomes eve.json.1, and conn.log gains the hour."""
    return re.split(r"[.\d]", file.rpartition("/")[2])[0].rstrip("-_")


def fingerprint(log: Log, earlier: Sequence[Manifest] = ()) -> Fingerprint:
    name = _log_name(log.name)
    openings = (
        batch.opening for batch in earlier[-_RECENT:] if batch.opening and _log_name(batch.file) == name
    )
    known = {(opening.size, opening.digest): opening for opening in openings}
    sizes = sorted({size for size, _ in known}, reverse=True)
    running, size, lines = hashlib.sha256(), 0, 0
    whole_lines = continues = None
    for piece in log.content():
        start, last_break = 0, piece.rfind(b"\n") + 1
        stops = {last_break, len(piece)} - {0}
        while sizes and sizes[-1] <= size + len(piece):
            stops.add(sizes.pop() - size)
        lines += count_bytes(piece, b"\n")
        for stop in sorted(stops):
            running.update(memoryview(piece)[start:stop])
            start = stop
            continues = known.get((size + stop, _digest(running)), continues)
            if stop == last_break:
                whole_lines = Opening(size=size + stop, lines=lines, digest=_digest(running))
        size += len(piece)
    unfinished = whole_lines is None or whole_lines.size < size
    return Fingerprint(
        Opening(size=size, lines=lines + unfinished, digest=_digest(running)), whole_lines, continues
    )


def _digest(running: "hashlib._Hash") -> str:
    return running.hexdigest()[:16]
