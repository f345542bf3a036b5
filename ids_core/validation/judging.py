"""Great Expectations' verdict on every row of a file, without handing it every row.

It judges each distinct value that the screen suspects, and that verdict rejects the row. It then judges the
exact minimum, maximum, emptiness and distinct values of all the other rows; if those pass, each of them does.
"""

from collections.abc import Callable, Iterable
from typing import Any
from weakref import WeakKeyDictionary

import polars as pl

from ids_core.sources.schema import REJECTED
from ids_core.validation.engine import ask, start_loading
from ids_core.validation.screening import Breach, Screen
from ids_core.validation.suite import BETWEEN, HAS_COLUMNS, IN_SET, Rule, Suite, in_rows

# What Great Expectations has already passed, so that a run over many files asks only about what is new.
_passed: WeakKeyDictionary[Rule, set[Any]] = WeakKeyDictionary()


class Judge(Screen):
    def __init__(self, suite: Suite, columns: list[str], read: Callable[[], Iterable[pl.DataFrame]]) -> None:
        super().__init__(suite, columns, read)
        self.failures: dict[Rule, Breach] = {}  # rules that the file broke as a whole
        self._witnesses: dict[Rule, set[Any]] = {rule: set() for rule in self.rules if rule.needs == "value"}
        self._types: dict[str, pl.DataType] = {}
        start_loading()

    def _judge_header(self) -> None:
        header = tuple(self.columns)
        rules = [r for r in self.rules if r.needs == "header" and header not in _passed.setdefault(r, set())]
        frame = pl.DataFrame(schema=dict.fromkeys(header, pl.Float64))
        for rule, verdict in zip(rules, ask(self.suite, rules, frame, "BASIC"), strict=True):
            if verdict.success:
                _passed[rule].add(header)
                continue
            missing = [name for name in rule.columns if name not in header]
            reason = f"lacks the column{'s' * (len(missing) > 1)} {', '.join(missing)}"
            if not missing or rule.expectation.type not in (HAS_COLUMNS, "expect_column_to_exist"):
                reason = f"has other columns than expected: {rule.wish}"
            self.failures[rule] = Breach(reason=reason, observed=verdict.observed)

    def _confirm(self, rule: Rule, values: pl.Series, bad: pl.Series) -> pl.Series:
        if rule.needs != "value" or not bad.any():
            return bad
        distinct = values.filter(bad).unique()
        (verdict,) = ask(self.suite, [rule], distinct.to_frame(), "COMPLETE")
        return bad & values.is_in(distinct.gather(verdict.unexpected_rows or []).implode(), nulls_equal=True)

    def mark(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = super().mark(rows)
        kept = rows.filter(pl.col(REJECTED).is_null()) if rows[REJECTED].count() else rows
        cells = kept.to_dict()
        for rule, witnesses in self._witnesses.items():
            values = cells[in_rows(rule.columns[0], self.columns)]
            self._types[rule.columns[0]] = values.dtype
            if values.is_empty() or (rule in self.breaches and not rule.binding):
                continue
            if rule.expectation.type == BETWEEN:
                witnesses.update({values.min(), values.max()} - {None})
            elif rule.expectation.type == IN_SET:
                witnesses.update(values.unique())
            else:
                witnesses.add(None if values.has_nulls() else values[0])
        return rows

    def finish(self) -> None:
        """Gives the verdict on the rows that were kept, and on the file as a whole."""
        self._judge_header()
        news = {rule: new for rule, seen in self._witnesses.items() if (new := _not_yet_passed(rule, seen))}
        while news:
            # One frame holds one list of values for a column, so a column's second rule waits a round.
            rules = list({rule.columns[0]: rule for rule in news}.values())
            longest = max(len(news[rule]) for rule in rules)
            frame = pl.DataFrame(
                {rule.columns[0]: (news[rule] * longest)[:longest] for rule in rules},
                {rule.columns[0]: self._types[rule.columns[0]] for rule in rules},
            )
            for rule, verdict in zip(rules, ask(self.suite, rules, frame, "BOOLEAN_ONLY"), strict=True):
                values = news.pop(rule)
                if verdict.success:
                    _passed[rule].update(values)
                else:
                    self.failures[rule] = Breach(
                        reason=f"{rule.columns[0]} holds {values}; expected {rule.wish}"
                    )
        for rule, verdict in self.whole_file.items():
            if not verdict.success and rule not in self.breaches:
                subject = ", ".join(rule.columns) or "the file"
                found = "fails" if verdict.observed is None else f"gives {str(verdict.observed)[:200]}"
                reason = f"{subject} {found}; expected {rule.wish}"
                self.failures[rule] = Breach(reason=reason, observed=verdict.observed)


def _not_yet_passed(rule: Rule, values: set[Any]) -> list[Any]:
    passed = _passed.setdefault(rule, set())
    if rule.expectation.type == BETWEEN:
        if not values or (passed and min(passed) <= min(values) and max(values) <= max(passed)):
            return []
        # With the range's own ends passed as well, later files will seldom hold anything new.
        given = rule.expectation.kwargs
        ends = (given.get(f"{end}_value") for end in ("min", "max") if not given.get(f"strict_{end}"))
        return [min(values), max(values), *(float(end) for end in ends if end is not None)]
    if rule.expectation.type == IN_SET:
        return list(values - passed)
    return [None] if None in values else [] if passed else list(values)[:1]
