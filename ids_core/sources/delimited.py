"""CSV and TSV, Zeek's included. A clean block is parsed in one call; any other is sifted line by line."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

import polars as pl

from ids_core.errors import InputError
from ids_core.sources.dialect import Dialect, split
from ids_core.sources.files import Block, Log, count_bytes
from ids_core.sources.records import Records, numbered, with_broken_lines
from ids_core.sources.schema import LINE, REJECTED

_TEXT, _FIELDS = "text", "fields"
_MOST_LINES_IN_A_RECORD = 20


class Delimited(Records):
    def __init__(self, log: Log, dialect: Dialect) -> None:
        self.log, self.dialect = log, dialect
        self.names, self.decimal_mark = dialect.names, dialect.decimal_mark

    def chunks(self, wanted: Mapping[int, str], numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        numbers = () if self.decimal_mark == "," else numbers
        for block in map(self._body, self.log.blocks()):
            if block.text:
                self.unfinished_line = block.unfinished_line
                rows = self._clean_block(block, wanted, numbers)
                yield self._any_block(block, wanted, numbers) if rows is None else rows

    def _body(self, block: Block) -> Block:
        """Without the header above and Zeek's closing line below, and with one separator."""
        text, first, lines = block.text, block.first_line, block.lines
        comment = (self.dialect.comment or "").encode()
        start, end = len(BOM_UTF8) if text.startswith(BOM_UTF8) else 0, len(text)
        while start < end and (
            first <= self.dialect.header_line
            or (comment and first < 9 and text.startswith(comment + b"types", start))
        ):
            start, first, lines = text.find(b"\n", start) + 1 or end, first + 1, lines - 1
        last = text.rfind(b"\n", 0, end - 1) + 1
        if comment and last >= start and text.startswith(comment + b"close", last):
            end, lines = last, lines - 1
        text = text[start:end]
        if self.dialect.also_separates:
            text = text.replace(self.dialect.also_separates.encode(), self.dialect.separator.encode())
        return Block(text, first, lines)

    def _clean_block(
        self, block: Block, wanted: Mapping[int, str], numbers: Collection[str]
    ) -> pl.DataFrame | None:
        """Polars pads a short line in silence, but refuses a long one; so the separators' total tells."""
        separators = count_bytes(block.text, self.dialect.separator.encode())
        if separators != block.lines * (len(self.names) - 1) or (self.dialect.quoted and b'"' in block.text):
            return None
        if not any(name in numbers for name in wanted.values()):  # then nothing would trip on a second header
            return None
        with suppress(pl.exceptions.PolarsError):
            rows = self._parse(block.text, wanted, numbers, strict=True)
            if rows.height == block.lines:
                return numbered(rows, block.first_line)
        return None

    def _parse(
        self, text: bytes, wanted: Mapping[int, str], numbers: Collection[str], strict: bool
    ) -> pl.DataFrame:
        schema = {
            str(position): pl.Float64 if wanted.get(position, "") in numbers else pl.String
            for position in range(len(self.names))
        }
        rows = pl.read_csv(
            # A header fixes the width where the first line may not; a clean block is spared the copy.
            text if strict else self.dialect.separator.join(schema).encode() + b"\n" + text,
            has_header=not strict,
            schema=schema,
            separator=self.dialect.separator,
            quote_char='"' if self.dialect.quoted and b'"' in text else None,  # twice as fast without
            null_values=list(self.dialect.unset) or None,
            encoding="utf8-lossy",
            truncate_ragged_lines=not strict,
        )
        return pl.DataFrame([rows.to_series(position).alias(name) for position, name in wanted.items()])

    def _any_block(self, block: Block, wanted: Mapping[int, str], numbers: Collection[str]) -> pl.DataFrame:
        separator, width, text = self.dialect.separator, len(self.names), pl.col(_TEXT)
        lines = pl.DataFrame({_TEXT: block.text.decode(errors="replace").removesuffix("\n").split("\n")})
        lines = numbered(lines, block.first_line).with_columns(text.str.strip_chars_end("\r"))
        bare = text
        if self.dialect.quoted and b'"' in block.text:
            lines = self._requote(lines)
            bare = text.str.replace_all('"[^"]*"', "q")
        lines = self._without_headers(lines.filter(text.str.strip_chars(separator + ' \t"\x1a') != ""))
        lines = lines.with_columns((bare.str.count_matches(separator, literal=True) + 1).alias(_FIELDS))
        empty_at_end = text.str.len_bytes() - text.str.strip_chars_end(separator).str.len_bytes()
        fits = pl.col(_FIELDS).is_between(width, width + empty_at_end)
        good = lines.filter(fits)
        body = good.select(text.str.join("\n")).item().encode()
        try:
            rows = self._parse(body, wanted, numbers, strict=False)
        except pl.exceptions.ComputeError:
            rows = self._parse(body, wanted, (), strict=False)
        reason = pl.format(f"has {{}} fields; the header has {width}", _FIELDS).alias(REJECTED)
        broken = lines.filter(~fits).select(LINE, reason)
        return with_broken_lines(rows.hstack(good.select(LINE, REJECTED)), broken, block)

    def _without_headers(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Files joined end to end repeat their header. Rows under a different one would be misread."""
        separator, comment, text = self.dialect.separator, self.dialect.comment, pl.col(_TEXT)
        header = [name.strip().casefold() for name in self.names]
        longest = sorted(header, key=len)[-2:]
        suspect = pl.all_horizontal(
            text.str.contains_any([name], ascii_case_insensitive=True) for name in longest
        )
        if comment:
            suspect = text.str.starts_with(f"{comment}fields")
        repeats = []
        for number, line in lines.filter(suspect).select(LINE, _TEXT).iter_rows():
            names = [name.strip('\ufeff "').casefold() for name in split(line.rstrip(separator), separator)]
            names = names[1:] if comment else names
            if names == header:
                repeats.append(number)
            elif comment or 2 * len(set(names) & set(header)) > len(header):
                cause = "is a second header with other columns than the first; split the file here"
                raise InputError(self.log.name, cause, number)
        lines = lines.filter(~pl.col(LINE).is_in(repeats))
        return lines.filter(~text.str.starts_with(comment)) if comment else lines

    def _requote(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Rewrites a line with an odd quote as regular CSV, so that it cannot swallow later rows."""
        separator = self.dialect.separator
        field = f'(?:"(?:[^"]|"")*"|[^"{re.escape(separator)}]*)'
        regular = lines[_TEXT].str.contains(f"^{field}(?:{re.escape(separator)}{field})*$")
        if regular.all():
            return lines
        texts = lines[_TEXT].to_list()
        for index in (~regular).arg_true():
            if texts[index] is not None:
                fields, spanned = self._record(texts[index : index + _MOST_LINES_IN_A_RECORD])
                rewritten = io.StringIO()
                csv.writer(rewritten, delimiter=separator, quoting=csv.QUOTE_ALL).writerow(fields)
                texts[index : index + spanned] = [rewritten.getvalue()[:-2], *[None] * (spanned - 1)]
        return lines.with_columns(pl.Series(_TEXT, texts, pl.String)).drop_nulls(_TEXT)

    def _record(self, lines: list[str]) -> tuple[list[str], int]:
        """The fields of the record that starts at the first line, and how many lines it spans."""
        separator, width = self.dialect.separator, len(self.names)
        with suppress(csv.Error):
            ended = (f"{line}\n" for line in lines)
            reader = csv.reader(ended, delimiter=separator, strict=True, skipinitialspace=True)
            fields = next(reader)
            # Two stray quotes can also look like one long cell, but then whole rows lie between them.
            between = lines[1 : reader.line_num - 1]
            swallowed = any('"' not in line and line.count(separator) == width - 1 for line in between)
            if len(fields) == width and not (swallowed and lines[0].count(separator) == width - 1):
                return fields, reader.line_num
        fields = split(lines[0], separator)
        return fields if len(fields) == width else lines[0].split(separator), 1
