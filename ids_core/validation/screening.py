"""Finds the rows that break a suite's rules."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from ids_core.sources.schema import LINE, REJECTED, ROW
from ids_core.sources.values import complaint
from ids_core.validation.engine import Verdict, ask
from ids_core.validation.suite import IN_SET, LABEL_IN_SUITES, NOT_NULL, Rule, Suite, in_rows

EXAMPLES = 20


@dataclass
class Breach:
    """How a file broke one rule."""

    rows: int = 0
    line: int | None = None
    reason: str = ""
    examples: list[Any] = field(default_factory=list)
    observed: Any = None


def suspects(rule: Rule, cells: pl.Series) -> pl.Series | None:
    """The cells that a rule about single values would refuse, or None. Null is in any range or set."""
    kind, given = rule.expectation.type, rule.expectation.kwargs
    if kind == NOT_NULL:
        return cells.is_null() if cells.has_nulls() else None
    if kind == IN_SET:
        outside = ~cells.is_in(pl.Series(given["value_set"], dtype=cells.dtype, strict=False).implode())
    else:
        low, high = given.get("min_value"), given.get("max_value")

        def beyond(values: Any) -> Any:
            below = low is not None and (values <= low if given.get("strict_min") else values < low)
            above = high is not None and (values >= high if given.get("strict_max") else values > high)
            return below | above

        if cells.null_count() == len(cells) or not (beyond(cells.min()) or beyond(cells.max())):
            return None
        outside = beyond(cells)
    return outside.fill_null(False) if outside.any() else None


class Screen:
    """Marks one file's bad rows, chunk by chunk.

    A rule about single values is worked out here. Any other is run by Great Expectations over the whole of
    the columns that it names, which `read` must be able to give beforehand.
    """

    def __init__(self, suite: Suite, columns: list[str], read: Callable[[], Iterable[pl.DataFrame]]) -> None:
        self.suite, self.columns = suite, columns
        present = {*columns, LABEL_IN_SUITES}
        self.rules = [r for r in suite.rules if r.needs == "header" or present.issuperset(r.columns)]
        self.breaches: dict[Rule, Breach] = {}
        self.whole_file: dict[Rule, Verdict] = {}
        self._refused: dict[Rule, pl.Series] = {}
        if rules := [rule for rule in self.rules if rule.needs == "file"]:
            self._judge_whole_file(rules, read())

    def _judge_whole_file(self, rules: list[Rule], chunks: Iterable[pl.DataFrame]) -> None:
        names = {name for rule in rules for name in rule.columns}
        needed = [pl.col(in_rows(name, self.columns)).alias(name) for name in names]
        rows = pl.concat(chunk.filter(pl.col(REJECTED).is_null()).select(ROW, *needed) for chunk in chunks)
        self.whole_file = dict(zip(rules, ask(self.suite, rules, rows, "COMPLETE"), strict=True))
        for rule, verdict in self.whole_file.items():
            if not verdict.success and verdict.unexpected_rows:
                self._refused[rule] = rows[ROW].gather(verdict.unexpected_rows)

    def mark(self, rows: pl.DataFrame) -> pl.DataFrame:
        cells = rows.to_dict()
        rejected = cells[REJECTED]
        readable = rejected.is_null()
        for rule in self.rules:
            if rule.needs == "header" or not rule.columns:
                continue
            values = cells[in_rows(rule.columns[0], self.columns)].alias(rule.columns[0])
            if rule.needs == "value":
                bad = suspects(rule, values)
            else:
                bad = cells[ROW].is_in(self._refused[rule].implode()) if rule in self._refused else None
            if bad is None or not (bad := self._confirm(rule, values, bad & readable)).any():
                continue
            reasons = complaint(values, bad, rule.wish)
            self._count(rule, rows, values, bad, reasons)
            if rule.binding:
                rejected = rejected.fill_null(reasons)
        return rows.with_columns(rejected)

    def _confirm(self, rule: Rule, values: pl.Series, bad: pl.Series) -> pl.Series:
        return bad

    def _count(
        self, rule: Rule, rows: pl.DataFrame, values: pl.Series, bad: pl.Series, reasons: pl.Series
    ) -> None:
        where = bad.arg_true()
        breach = self.breaches.setdefault(rule, Breach(line=rows[LINE][where[0]], reason=reasons[where[0]]))
        breach.rows += len(where)
        breach.examples += values.gather(where[: EXAMPLES - len(breach.examples)]).to_list()
