"""JSON Lines. A nested field is the column `outer.inner`."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

import polars as pl

from ids_core.errors import InputError
from ids_core.sources.files import Block, Log
from ids_core.sources.records import Records, numbered, with_broken_lines
from ids_core.sources.schema import LINE, REJECTED

FieldPath = tuple[str, ...]


class JsonLines(Records):
    decimal_mark = "."

    def __init__(self, log: Log, first_lines: list[str]) -> None:
        self.log = log
        self.paths: dict[str, FieldPath] = {}
        for record in filter(None, map(_record, first_lines)):
            if record.get("event_type") == "stats":  # Suricata's counters, by thread, run to thousands
                record["stats"] = {"uptime": None}
            self.paths.update((".".join(path), path) for path in _leaves(record))
        if not self.paths:
            raise InputError(log.name, "is not JSON Lines; write one object on each line, as `jq -c` does")
        self.names = list(self.paths)

    def expect(self, name: str) -> None:
        """Also reads a field that the first records did not show."""
        if name not in self.paths:
            self.paths[name] = tuple(name.split("."))
            self.names.append(name)

    def chunks(self, wanted: Mapping[int, str], numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        paths = {name: self.paths[self.names[position]] for position, name in wanted.items()}
        for block in self.log.blocks():
            rows = _clean_block(block, paths, numbers)
            yield _any_block(block, paths) if rows is None else rows


def _record(line: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        record = json.loads(line.lstrip("\ufeff"))
        return record if isinstance(record, dict) else None
    return None


def _leaves(record: dict[str, Any], depth: int = 4) -> Iterator[FieldPath]:
    for name, value in record.items():
        if isinstance(value, dict) and depth:
            yield from ((name, *path) for path in _leaves(value, depth - 1))
        else:
            yield (name,)


def _struct(types: Mapping[FieldPath, Any]) -> dict[str, Any]:
    outer = {
        path[0]: {inner[1:]: kind for inner, kind in types.items() if inner[0] == path[0]} for path in types
    }
    return {name: inner[()] if () in inner else pl.Struct(_struct(inner)) for name, inner in outer.items()}


def _clean_block(
    block: Block, paths: Mapping[str, FieldPath], numbers: Collection[str]
) -> pl.DataFrame | None:
    schema = _struct({path: pl.Float64 if name in numbers else pl.String for name, path in paths.items()})
    columns = []
    for name, path in paths.items():
        column = pl.first().struct.field(path[0])
        for inner in path[1:]:
            column = column.struct.field(inner)
        columns.append(column.alias(name))
    with suppress(pl.exceptions.PolarsError, OSError):
        rows = pl.read_ndjson(block.text, schema=schema)
        if rows.height == block.lines:
            return numbered(rows.to_struct().to_frame().select(columns), block.first_line)
    return None


def _text(record: Any, path: FieldPath) -> str | None:
    for name in path:
        record = record.get(name) if isinstance(record, dict) else None
    if isinstance(record, str):
        return record.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair
    return None if record is None else json.dumps(record)


def _any_block(block: Block, paths: Mapping[str, FieldPath]) -> pl.DataFrame:
    parsed, broken = [], []
    for number, line in enumerate(block.text.decode(errors="replace").split("\n"), block.first_line):
        if (record := _record(line)) is not None:
            parsed.append([*(_text(record, path) for path in paths.values()), number, None])
        elif line.strip("\ufeff\r\t "):
            broken.append((number, "is not a JSON object"))
    place = {LINE: pl.Int64, REJECTED: pl.String}
    rows = pl.DataFrame(parsed, dict.fromkeys(paths, pl.String) | place, orient="row")
    return with_broken_lines(rows, pl.DataFrame(broken, place, orient="row"), block)
