"""Tells from a file's first bytes how its records are written."""

from ids_core.errors import InputError
from ids_core.sources.delimited import Delimited
from ids_core.sources.dialect import find_dialect
from ids_core.sources.files import PARQUET_MAGIC, Log
from ids_core.sources.json_lines import JsonLines
from ids_core.sources.records import Records

_HEAD_BYTES = 2**18
_NOT_TEXT = {
    (b"\xff\xfe", b"\xfe\xff"): "is UTF-16 text; save it as UTF-8",
    (
        b"\xd4\xc3\xb2\xa1",
        b"\xa1\xb2\xc3\xd4",
        b"\n\r\r\n",
    ): "is a packet capture; run Zeek or a flow meter on it",
    (b"BZh", b"\xfd7zXZ", b"(\xb5/\xfd", b"7z\xbc\xaf"): "is compressed with neither gzip nor zip; unpack it",
}


def open_records(log: Log) -> Records:
    head = log.head(_HEAD_BYTES + log.limits.max_line_bytes)
    if head.startswith(PARQUET_MAGIC):
        from ids_core.sources.parquet import Parquet  # PyArrow takes a while to import

        records: Records = Parquet(log)
    else:
        lines = _first_lines(log, head)
        is_json = any(line.lstrip().startswith(("{", "[{")) for line in lines[:3]) or lines[0].strip() == "["
        records = JsonLines(log, lines) if is_json else Delimited(log, find_dialect(log.name, lines))
    if len(records.names) > log.limits.max_columns:
        limit = f"{log.limits.max_columns:,} (ingest.max_columns)"
        raise InputError(log.name, f"has {len(records.names):,} columns; the limit is {limit}")
    return records


def _first_lines(log: Log, head: bytes) -> list[str]:
    for magic, cause in _NOT_TEXT.items():
        if head.startswith(magic):
            raise InputError(log.name, cause)
    if head.count(b"\0", 0, 1024) > 1:
        raise InputError(log.name, "is not text; expected CSV, TSV or JSON Lines in UTF-8, or Parquet")
    if b"\n" not in head and b"\r" in head[:-1]:
        raise InputError(log.name, "ends its lines with a carriage return alone; save it with LF or CRLF")
    head = head[: head.find(b"\n", _HEAD_BYTES) + 1 or None]
    log.check_lines(head, 1)
    text = head.decode("utf-8-sig", errors="replace")
    if not text.strip():
        raise InputError(log.name, "is empty")
    return [line.rstrip("\r") for line in text.split("\n")]
