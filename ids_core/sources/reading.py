"""From a file's records to rows of the one shape."""

from collections.abc import Iterator, Sequence

import polars as pl

from ids_core.errors import InputError
from ids_core.settings.ingest import SourceSettings
from ids_core.sources.format import Format
from ids_core.sources.json_lines import JsonLines
from ids_core.sources.labels import BENIGN_WORDS
from ids_core.sources.records import CUT_OFF, Records, numbered
from ids_core.sources.schema import ENVELOPE, LABEL, LINE, REJECTED, ROW, TIME, Column
from ids_core.sources.times import has_numbered_dates, hours_without_am_pm, shown_day_first, to_times
from ids_core.sources.values import complaint, to_numbers, to_text

_UNIT_WORDS = {"us": "microseconds", "ms": "milliseconds", "s": "seconds", "bytes": "a number of bytes"}
_ORDERS = {True: "day/month/year", False: "month/day/year", None: "set by day_first"}
_BETWEEN_LABELS = "\x1f"


class Reader:
    """Reads one format with one source's settings."""

    def __init__(self, format: Format, settings: SourceSettings, classes: Sequence[str] = ()) -> None:
        self.format, self.settings = format, settings
        self.day_first = format.day_first if settings.day_first is None else settings.day_first
        # "PortScan" and "Portscan" are one class, spelt as the source first met it.
        self.spellings = {name.casefold(): name for name in reversed(classes)}
        self._orders_shown: set[bool | None] = set()
        self._known = set(self.spellings)
        self._hours_without_am_pm: set[int] = set()

    def wanted(self, records: Records) -> dict[int, str]:
        format = self.format
        if isinstance(records, JsonLines):
            found = format.match(records.names).values()
            for name in (*format.omitted_when_unset, *format.label_columns):
                if name not in found:
                    records.expect(name)
        wanted = format.match(records.names)
        if format.event:
            names = [name.strip().casefold().replace(" ", "_") for name in records.names]
            if format.event[0] in names:
                wanted[names.index(format.event[0])] = format.event[0]
        return wanted

    def columns(self, records: Records) -> list[str]:
        """The format's own columns that the file has."""
        found = set(self.wanted(records).values())
        return [column.name for column in self.format.columns if column.name in found]

    def read(self, records: Records) -> Iterator[pl.DataFrame]:
        """Every row in order. One that cannot be read has its reason in REJECTED."""
        try:
            yield from self._read(records)
        except pl.exceptions.PolarsError as error:
            raise InputError(records.log.name, f"cannot be parsed: {str(error).splitlines()[0]}") from error

    def _read(self, records: Records) -> Iterator[pl.DataFrame]:
        wanted, event = self.wanted(records), self.format.event
        if not self.columns(records):
            raise InputError(records.log.name, f"has none of the columns of the format {self.format.name}")
        numbers = {c.name for c in self.format.columns if c.kind == "number" and c.role != "time"}
        count = 0
        for raw in records.chunks(wanted, numbers):
            raw = _without_blank_rows(raw)
            if event and event[0] in raw:
                raw = raw.filter(to_text(raw[event[0]]).str.to_lowercase().fill_null(event[1]) == event[1])
            if raw.height:
                rows = self._shape(raw, records.decimal_mark, count + 1)
                # Its dates up to the 12th of a month would all be misread, so the rest cannot be kept either.
                if self.day_first is not None and (not self.day_first) in self._orders_shown:
                    cause = f"has dates as {_ORDERS[not self.day_first]}; set day_first for this source"
                    raise InputError(records.log.name, cause)
                yield _mark_non_rows(self._mark_cut_label(rows, records, wanted), self.format)
                count += raw.height
        if not count:
            raise InputError(records.log.name, self.format.no_rows)

    def _mark_cut_label(self, rows: pl.DataFrame, records: Records, wanted: dict[int, str]) -> pl.DataFrame:
        """A file cut off inside its last label has all its fields, and would give the class "BENI"."""
        label = rows[LABEL][-1]
        last_column = wanted.get(len(records.names) - 1)
        if (
            rows[LINE][-1] != records.unfinished_line
            or last_column not in self.format.label_columns
            or not label
        ):
            return rows
        stub, others = label.casefold(), [*self.spellings, *BENIGN_WORDS, "needmanuallabel"]
        known = stub in self._known or (rows[LABEL] == label).sum() > 1 or stub.isdigit()
        # "Infiltration" beside "Infiltration - Portscan" is a class; the stub must stop inside a word.
        if known or not any(o.startswith(stub) and o[len(stub) : len(stub) + 1].isalpha() for o in others):
            return rows
        cut = pl.when(pl.col(LINE) == records.unfinished_line).then(pl.lit(CUT_OFF))
        return rows.with_columns(cut.otherwise(REJECTED).alias(REJECTED))

    def notes(self) -> Iterator[str]:
        """What a user should know about the rows read so far."""
        hours = self._hours_without_am_pm
        if hours and hours <= set(range(1, 13)) and min(hours) < 8 and not self.settings.first_hour:
            yield "its times have no AM or PM and no hour past 12; if 3:00 is the afternoon, set first_hour"
        if self._orders_shown == {None} and self.settings.day_first is None and self.day_first is not None:
            yield f"its dates fit either order and were read as {_ORDERS[self.day_first]}; see day_first"

    def read_frame(self, raw: pl.DataFrame) -> pl.DataFrame:
        while nested := [name for name, kind in raw.schema.items() if kind == pl.Struct]:
            raw = raw.unnest(nested, separator=".")
        wanted = self.format.match(raw.columns)
        own = raw.select(
            pl.int_range(raw.height).alias(ROW), *(pl.nth(i).alias(n) for i, n in wanted.items())
        )
        return self._shape(numbered(own, 1), ".", 1)

    def _shape(self, raw: pl.DataFrame, mark: str | None, first_row: int) -> pl.DataFrame:
        cells, envelope = raw.to_dict(), dict(self.format.envelope)
        rejected = cells[REJECTED]
        own, parts = [], {LINE: cells[LINE], LABEL: self._labels(raw)}
        for column in (column for column in self.format.columns if column.name in cells):
            values, reasons = self._convert(column, cells[column.name], mark)
            if reasons is not None:
                rejected = rejected.fill_null(reasons)
            if values.dtype == pl.Datetime:
                parts.setdefault(TIME, values)
                values = values.dt.epoch("us") / 1e6
            own.append(values.alias(column.name))
        rows = self.format.standardise(pl.DataFrame(own, height=raw.height))
        if len(halves := [rows[name] for name in self.format.date_and_clock if name in rows]) == 2:
            parts[TIME], _ = self._convert(Column(name=TIME, role="time"), halves[0] + " " + halves[1], mark)
        parts[ROW] = pl.int_range(first_row, first_row + raw.height, eager=True)
        for part, kind in ENVELOPE.items():
            if part not in parts and envelope.get(part, "") in rows:
                values = rows[envelope[part]]
                parts[part] = to_text(values) if kind == pl.String and values.dtype != kind else values
            values = parts[part] if part in parts else pl.Series(dtype=kind).clear(raw.height)
            parts[part] = values.cast(kind, strict=False).alias(part)
        return rows.hstack([*(parts[part] for part in ENVELOPE), rejected])

    def _convert(
        self, column: Column, cells: pl.Series, mark: str | None
    ) -> tuple[pl.Series, pl.Series | None]:
        """A column's values, and a reason for each cell that has none though it is not empty."""
        if column.kind == "category":
            return to_text(cells), None
        if column.role != "time":
            numbers, bad = to_numbers(cells, mark, scaled=column.role == "feature" and not column.unit)
            expected = _UNIT_WORDS.get(column.unit, "a number")
            return numbers, None if bad is None else complaint(cells, bad, expected)
        times = to_times(cells, self.settings.timezone, self.day_first, self.settings.first_hour)
        if cells.dtype == pl.String and has_numbered_dates(cells.drop_nulls().head(10)):
            self._watch_dates(cells.unique())
        if not times.has_nulls():
            return times, None
        expected = f"a time in ISO 8601, in seconds since 1970 or as {_ORDERS[self.day_first]}"
        return times, complaint(cells, times.is_null() & to_text(cells).is_not_null(), expected)

    def _watch_dates(self, dates: pl.Series) -> None:
        self._hours_without_am_pm |= hours_without_am_pm(dates)
        self._orders_shown.add(shown_day_first(dates))

    def _labels(self, raw: pl.DataFrame) -> pl.Series:
        """A file has few distinct labels, so each is named once, in Python."""
        written = pl.repeat("", raw.height, eager=True)
        for name in self.format.label_columns:
            written += to_text(raw[name]).fill_null("") + _BETWEEN_LABELS if name in raw else _BETWEEN_LABELS
        classes = {}
        for label in written.unique(maintain_order=True):
            named = self.format.name_class(label.split(_BETWEEN_LABELS), self.settings)
            classes[label] = named and self.spellings.setdefault(named.casefold(), named)
        return written.replace_strict(classes, default=None, return_dtype=pl.String)


def _mark_non_rows(rows: pl.DataFrame, format: Format) -> pl.DataFrame:
    """A spreadsheet's closing row of totals, and a row with nothing to judge it by."""
    own = [column for column in format.columns if column.name in rows]
    names = [c.name for c in own if c.kind == "category" and c.role != "feature"]
    if any(str(rows[name][-1]).casefold() in ("total", "totals", "grand total") for name in names):
        total = pl.when(pl.col(ROW) == rows[ROW][-1]).then(pl.lit("is a row of totals"))
        rows = rows.with_columns(pl.col(REJECTED).fill_null(total))
    features = [column.name for column in own if column.role == "feature"]
    if features and all(rows[name].has_nulls() for name in features):
        empty = pl.when(pl.all_horizontal(pl.col(features).is_null())).then(
            pl.lit("has no value to learn from")
        )
        rows = rows.with_columns(pl.col(REJECTED).fill_null(empty))
    return rows


def _without_blank_rows(raw: pl.DataFrame) -> pl.DataFrame:
    """Spreadsheets save an empty row as a run of separators."""
    if raw.null_count().drop(LINE, REJECTED).min_horizontal().item() == 0:
        return raw
    return raw.filter(pl.any_horizontal(pl.exclude(LINE).is_not_null()))
