"""A file seen as named columns, before any format gives them a meaning."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping

import polars as pl

from ids_core.sources.files import Block, Log
from ids_core.sources.schema import LINE, REJECTED

CUT_OFF = "the last line is cut off"


class Records(ABC):
    log: Log
    names: list[str]
    decimal_mark: str | None = None  # where the file's own numbers show it
    has_lines = True
    unfinished_line: int | None = None  # once read: the last line, if no line break ends it

    @abstractmethod
    def chunks(self, wanted: Mapping[int, str], numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        """Every record in order: the wanted columns by their given names, LINE, and REJECTED.

        A column in `numbers` comes as floats if the whole chunk parses, and otherwise as it was written.
        """

    def lines(self, numbers: list[int]) -> dict[int, str]:
        """The text of some lines, given in order."""
        found: dict[int, str] = {}
        for block in self.log.blocks():
            if here := [n for n in numbers if 0 <= n - block.first_line < block.lines]:
                lines = block.text.split(b"\n")
                found |= {n: lines[n - block.first_line].decode(errors="replace").rstrip("\r") for n in here}
            if len(found) == len(numbers):
                break
        return found


def numbered(rows: pl.DataFrame, first_line: int) -> pl.DataFrame:
    return rows.with_columns(
        pl.int_range(first_line, first_line + rows.height, dtype=pl.Int64).alias(LINE),
        pl.lit(None, pl.String).alias(REJECTED),
    )


def with_broken_lines(rows: pl.DataFrame, broken: pl.DataFrame, block: Block) -> pl.DataFrame:
    """Puts lines that could not be parsed among the rows, with nothing but their number and the reason."""
    if broken.is_empty():
        return rows
    cut_off = pl.col(LINE).eq_missing(block.unfinished_line)
    broken = broken.select(LINE, pl.when(cut_off).then(pl.lit(CUT_OFF)).otherwise(REJECTED).alias(REJECTED))
    return pl.concat([rows, broken], how="diagonal").sort(LINE)
