"""The formats, by name."""

from collections.abc import Sequence

from ids_core.errors import NightshiftError
from ids_core.sources.cicflow import CicFlow
from ids_core.sources.format import CONTEXT, Format
from ids_core.sources.linux_process import LinuxProcess
from ids_core.sources.schema import Schema
from ids_core.sources.suricata import Suricata
from ids_core.sources.table import Table, TableSchema
from ids_core.sources.zeek import Zeek

TABLE = Table.name
FORMATS: dict[str, Format] = {
    format.name: format
    for format in (CicFlow(), LinuxProcess(), Zeek(), Suricata(), Table(TableSchema(columns=())))
}


def get_format(name: str) -> Format:
    if name not in FORMATS:
        raise NightshiftError(f"no format is called {name!r}; choose from {', '.join(FORMATS)}")
    return FORMATS[name]


def recognise(names: Sequence[str]) -> Format:
    """The format whose header this is. What no other format claims is a table."""
    return next((format for format in FORMATS.values() if format.recognises(names)), FORMATS[TABLE])


def schema_of(format: Format) -> Schema:
    return Schema(format=format.name, columns=format.columns + (() if format.failed is None else CONTEXT))


def builtin_schema(format: str) -> Schema:
    """Every column that the format can have. A table has none until its first batch."""
    return schema_of(get_format(format))
