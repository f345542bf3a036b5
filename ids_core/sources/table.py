"""Any other table. Its columns come from a schema that the user can edit."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ids_core.sources.format import Format, plain
from ids_core.sources.schema import ACTOR, ACTOR_PORT, REFERENCE, TARGET, TARGET_PORT, TIME, Column

_FROM = re.compile(r"src|source|orig|client|^s(addr|port|a|p)$|^pid$")
_TO = re.compile(r"dst|dest|resp|server|^ds?(addr|port|a|p)$")


class TableSchema(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Literal[1] = 1
    label_columns: tuple[str, ...] = ()  # the class, then a flag for rows whose class is empty
    benign_label: str | None = None
    day_first: bool | None = None
    columns: tuple[Column, ...]


class Table(Format):
    name = "table"

    def __init__(self, schema: TableSchema) -> None:
        self.schema = schema
        self.columns = tuple(column for column in schema.columns if column.role != "label")
        self.label_columns = schema.label_columns
        self.day_first = schema.day_first
        found = {
            TIME: next((c.name for c in self.columns if c.role == "time" and c.kind == "number"), None),
            ACTOR: self._first("address", _FROM) or self._first("feature", re.compile("^cmd$")),
            TARGET: self._first("address", _TO),
            ACTOR_PORT: self._first("port", _FROM),
            TARGET_PORT: self._first("port", _TO),
            REFERENCE: self._first("identifier", re.compile("id$")),
        }
        self.envelope = tuple((part, name) for part, name in found.items() if name)
        if found[TIME] is None:
            halves = (self._first("time", re.compile(f"^{half}$")) for half in ("date", "time"))
            self.date_and_clock = tuple(filter(None, halves))

    def _first(self, role: str, pattern: re.Pattern[str]) -> str | None:
        return next((c.name for c in self.columns if c.role == role and pattern.search(plain(c.name))), None)

    def key(self, name: str) -> str:
        """Punctuation counts, since it may be all that tells "cpu" from "cpu%"."""
        return re.sub(r"[\s_]+", "_", name.strip().casefold())

    def recognises(self, names: Sequence[str]) -> bool:
        return 2 * len(self._lacking(names)) < sum(column.role == "feature" for column in self.columns)

    def objection(self, names: Sequence[str]) -> str | None:
        return f"lacks {', '.join(self._lacking(names))}"

    def _lacking(self, names: Sequence[str]) -> list[str]:
        found = set(self.match(names).values())
        return [c.name for c in self.columns if c.role == "feature" and c.name not in found]
