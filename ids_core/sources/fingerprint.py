"""Knows a file's content again: under another name, compressed, or with more lines added."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from ids_core.sources.files import PARQUET_MAGIC, Log, count_bytes
from ids_core.storage.batches import Opening

_ID_LENGTH = 16


@dataclass(frozen=True)
class Fingerprint:
    id: str
    opening: Opening | None
    continues: Opening | None  # the longest earlier file that this one begins with


def fingerprint(log: Log, earlier: Iterable[Opening] = ()) -> Fingerprint:
    known = {(opening.size, opening.digest): opening for opening in earlier}
    sizes = sorted({size for size, _ in known}, reverse=True)
    digest, size, lines = hashlib.sha256(), 0, 0
    opening = continues = None
    for piece in log.content():
        start, last_break = 0, piece.rfind(b"\n") + 1
        stops = {last_break, len(piece)}
        while sizes and sizes[-1] <= size + len(piece):
            stops.add(sizes.pop() - size)
        lines += count_bytes(piece, b"\n")
        for stop in sorted(stops):
            digest.update(memoryview(piece)[start:stop])
            start = stop
            if stop and piece[stop - 1] == ord("\n"):
                place = size + stop, digest.hexdigest()[:_ID_LENGTH]
                continues = known.get(place, continues)
                opening = (
                    Opening(size=place[0], lines=lines, digest=place[1]) if stop == last_break else opening
                )
        size += len(piece)
    text = log.head(len(PARQUET_MAGIC)) != PARQUET_MAGIC
    return Fingerprint(digest.hexdigest()[:_ID_LENGTH], opening if text else None, continues)
