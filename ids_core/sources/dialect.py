"""How a delimited file is written: its header, separator and decimal mark."""

import csv
import re
from dataclasses import dataclass
from statistics import median_high

from ids_core.errors import InputError
from ids_core.sources.headerless import published_names
from ids_core.sources.zeek import COLUMNS as ZEEK_COLUMNS

_SEPARATORS = ",\t;|"
_LINES_SEEN = 60
_NUMBER = re.compile(r"\s*-?\d+([.,]\d+)?\s*")
# A mark that cannot be grouping thousands, as the one in 1,234 could.
_DECIMAL = re.compile(r"\s*-?(?![1-9]\d{0,2}[.,]\d{3}\s*$)\d+([.,])\d+([eE][-+]?\d+)?\s*")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_ZEEK_SEPARATOR = re.compile(r"(\S*?)separator (\S+)")
_ZEEK_RECORD = re.compile(
    r"\d+\.\d+\t\w+\t[\da-f.:]+\t\d+\t[\da-f.:]+\t\d+\t(tcp|udp|icmp|unknown_transport)\t"
)


@dataclass(frozen=True)
class Dialect:
    names: list[str]
    header_line: int
    separator: str
    decimal_mark: str | None = None
    quoted: bool = True
    comment: str | None = None
    unset: tuple[str, ...] = ()
    also_separates: str | None = None


def find_dialect(file: str, lines: list[str]) -> Dialect:
    """From a file's first lines."""
    first = next(line for line in lines if line.strip()).rstrip(" ")
    if _ZEEK_SEPARATOR.fullmatch(first) or first.startswith("#fields"):
        return _zeek(file, lines, first)
    if _ZEEK_RECORD.match(first):
        return _zeek_without_header(file, first)
    return _table(file, lines)


def _zeek(file: str, lines: list[str], first: str) -> Dialect:
    prefix, escaped = found.groups() if (found := _ZEEK_SEPARATOR.fullmatch(first)) else ("#", "\t")
    separator = re.sub(r"\\x([0-9a-f]{2})", lambda code: chr(int(code[1], 16)), escaped)
    meta: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        name, _, value = line.removeprefix(prefix).partition(separator)
        meta[name] = value = value.rstrip(" ")
        if name != "fields":
            continue
        # IoT-23 adds its two labels to each line after three spaces. Polars takes a one-byte separator.
        other = separator if len(separator.encode()) > 1 else "   " if "   " in value else None
        if other:
            separator = "\t" if other == separator else separator
            value = value.replace(other, separator)
        unset = (meta.get("unset_field", "-"), meta.get("empty_field", "(empty)"))
        names = value.rstrip().split(separator)
        return Dialect(names, number, separator, ".", False, prefix or None, unset, other)
    raise InputError(file, f"has Zeek's header but no {prefix}fields line")


def _zeek_without_header(file: str, first: str) -> Dialect:
    """`LogAscii::include_meta=F` leaves only the records. Newer versions end them with `ip_proto`."""
    names = [*(column.name for column in ZEEK_COLUMNS), "tunnel_parents", "ip_proto"]
    fields = first.split("\t")
    if len(fields) not in (len(names) - 1, len(names)) or fields[13] not in ("T", "F", "-"):
        raise InputError(
            file, "looks like Zeek's conn.log with its own choice of fields; add the #fields line"
        )
    return Dialect(names[: len(fields)], 0, "\t", ".", False, "#", ("-", "(empty)"))


def split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator), []) if '"' in line else line.split(separator)
    except csv.Error:
        return line.split(separator)


def _filled(fields: list[str]) -> int:
    return sum(bool(field.strip()) for field in fields)


def _table(file: str, lines: list[str]) -> Dialect:
    """The header is the first line about as full as the later ones. A title is not, even when padded."""
    seen = []
    for number, line in enumerate(lines, 1):
        separator = max(_SEPARATORS, key=lambda separator: _filled(split(line, separator)))
        if line.strip(_SEPARATORS + ' "'):
            seen.append((number, separator, split(line, separator)))
        if len(seen) == _LINES_SEEN:
            break
    width = median_high([_filled(fields) for _, _, fields in seen[len(seen) // 2 :]] or [0])
    if width < 2 and (not seen or _filled(seen[0][2]) < 2):
        raise InputError(file, "is not a log: expected columns separated by commas, tabs or semicolons")
    number, separator, names = next(
        line for line in seen if len(line[2]) >= width - 1 and _filled(line[2]) > max(width / 2, 1)
    )
    numbers = [name for name in names if _NUMBER.fullmatch(name)]
    # pandas calls unnamed columns 0, 1, 2 and so on; any other numbers are a row's values.
    if 3 * len(numbers) > len(names) and numbers != [str(count) for count in range(len(numbers))]:
        if not (known := published_names(names)):
            raise InputError(file, "has no header; add a first line that names the columns", number)
        names, number = known, number - 1
    while not names[-1].strip():
        names.pop()
    return Dialect(names, number, separator, _decimal_mark(file, lines[number : number + 500], separator))


def _decimal_mark(file: str, lines: list[str], separator: str) -> str | None:
    if separator == "," and not any('"' in line for line in lines):
        return "."
    cells = {cell for line in lines for cell in split(line, separator)}
    marks = [found[1] for cell in cells if (found := _DECIMAL.fullmatch(cell))]
    # Where semicolons separate cells, a point is as likely to group thousands as to start decimals.
    if not marks and separator == ";" and (unclear := min(filter(_GROUPED.fullmatch, cells), default=None)):
        cause = f"the mark in {unclear} could start decimals or group thousands"
        raise InputError(file, f"{cause}; save the file with commas between cells and no grouping")
    return max(".,", key=marks.count) if marks else None
