"""A Great Expectations suite, read without importing Great Expectations, which takes seconds."""

# mypy's Pydantic plugin also calls its own catch-all argument `kwargs`.
# mypy: disable-error-code="no-redef"

import json
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from ids_core.errors import InputError
from ids_core.sources.format import Format
from ids_core.sources.schema import LABEL, Column

BETWEEN = "expect_column_values_to_be_between"
NOT_NULL = "expect_column_values_to_not_be_null"
IN_SET = "expect_column_values_to_be_in_set"
HAS_COLUMNS = "expect_table_columns_to_match_set"
_SIMPLE_ARGUMENTS = {
    BETWEEN: {"column", "min_value", "max_value", "strict_min", "strict_max"},
    NOT_NULL: {"column"},
    IN_SET: {"column", "value_set"},
}
_NAMING_COLUMNS = ("column", "column_A", "column_B", "column_list", "column_set")
_ANY_FINITE = 1e19  # the bound with which a suite keeps out Infinity
LABEL_IN_SUITES = "label"


class Expectation(BaseModel):
    type: str
    kwargs: dict[str, Any] = {}
    severity: Literal["critical", "warning", "info"] = "critical"
    description: str | None = None


class _SuiteFile(BaseModel):
    name: str
    expectations: list[Expectation]


@dataclass(frozen=True, eq=False)
class Rule:
    """An expectation, and what it needs to see."""

    expectation: Expectation
    columns: tuple[str, ...]
    # "value": a row's verdict follows from one cell, so a column's extremes speak for all of its rows.
    needs: Literal["header", "value", "file"]

    @property
    def binding(self) -> bool:
        return self.expectation.severity == "critical"

    @cached_property
    def wish(self) -> str:
        """What is expected, in words."""
        kind, given = self.expectation.type, self.expectation.kwargs
        if self.expectation.description:
            return self.expectation.description
        if kind == NOT_NULL:
            return "a value"
        if kind == IN_SET:
            return "one of " + ", ".join(map(str, given["value_set"]))
        if kind == BETWEEN and self.needs == "value":
            ends = (
                ("min_value", "above" if given.get("strict_min") else "at least"),
                ("max_value", "below" if given.get("strict_max") else "at most"),
            )
            bounds = ((word, given[end]) for end, word in ends if given.get(end) is not None)
            words = ("finite" if abs(bound) >= _ANY_FINITE else f"{word} {bound:g}" for word, bound in bounds)
            return " and ".join(dict.fromkeys(words))
        arguments = ", ".join(f"{name}={value!r}" for name, value in given.items() if name != "column")
        return kind.removeprefix("expect_").replace("_", " ") + (f" ({arguments})" if arguments else "")


@dataclass(frozen=True, eq=False)
class Suite:
    name: str
    place: str
    rules: tuple[Rule, ...]


def builtin_text(format: str) -> bytes:
    return files("ids_expectations").joinpath(f"{format}.json").read_bytes()


def parse_suite(text: bytes, place: str, format: Format) -> Suite:
    try:
        written = _SuiteFile.model_validate(json.loads(text))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(place, f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}") from error
    except ValueError as error:
        raise InputError(place, f"is not JSON: {error}") from error
    label = Column(name=LABEL_IN_SUITES, kind="category", role="label")
    known = {format.key(name): label for name in (LABEL_IN_SUITES, *format.label_columns[:1])}
    known |= {format.key(column.name): column for column in format.columns}

    def column(name: object) -> Column:
        if format.key(str(name)) not in known:
            raise InputError(place, f"names the column {name!r}, which this source does not have")
        return known[format.key(str(name))]

    rules = []
    for expectation in written.expectations:
        given, named = dict(expectation.kwargs), []
        for argument in (argument for argument in _NAMING_COLUMNS if given.get(argument)):
            several = isinstance(given[argument], list)
            found = [column(name) for name in (given[argument] if several else [given[argument]])]
            given[argument] = [c.name for c in found] if several else found[0].name
            named += found
        condition = json.dumps(given.get("row_condition"), ensure_ascii=False)
        named += [c for c in known.values() if "row_condition" in given and c.name in condition]
        expectation = expectation.model_copy(update={"kwargs": given})
        rules.append(
            Rule(expectation, tuple(dict.fromkeys(c.name for c in named)), _needs(expectation, named))
        )
    return Suite(written.name, place, tuple(rules))


def _needs(expectation: Expectation, columns: list[Column]) -> Literal["header", "value", "file"]:
    kind = expectation.type
    if kind.startswith(("expect_table_column", "expect_column_to_exist")):
        return "header"
    given = {name: value for name, value in expectation.kwargs.items() if value is not None}
    if len(columns) != 1 or not set(given) <= _SIMPLE_ARGUMENTS.get(kind, set()):
        return "file"
    if kind == NOT_NULL:
        return "value"
    values = given.get("value_set") or [given[end] for end in ("min_value", "max_value") if end in given]
    types = (int, float) if columns[0].kind == "number" else (str,) if kind == IN_SET else ()
    return (
        "value" if isinstance(values, list) and values and all(type(v) in types for v in values) else "file"
    )


def in_rows(column: str, available: list[str]) -> str:
    """The name that rows give to a suite's column."""
    return LABEL if column == LABEL_IN_SUITES and column not in available else column


def starter_text(name: str, format: Format, never_negative: list[str], never_empty: list[str]) -> str:
    """A table's first suite. What one batch happened to show is only a warning, until a user says more."""
    features = [column.name for column in format.columns if column.role == "feature"]
    ports = [c.name for c in format.columns if c.role == "port" and c.kind == "number"]
    expectations = [
        Expectation(type=HAS_COLUMNS, kwargs={"column_set": features, "exact_match": False}),
        # Argus, and so BoT-IoT, writes -1 where a protocol has no ports.
        *(
            Expectation(type=BETWEEN, kwargs={"column": c, "min_value": -1, "max_value": 65535})
            for c in ports
        ),
        *(
            Expectation(type=BETWEEN, kwargs={"column": column, "min_value": 0}, severity="warning")
            for column in never_negative
        ),
        *(
            Expectation(type=NOT_NULL, kwargs={"column": column}, severity="warning")
            for column in never_empty
        ),
    ]
    return _SuiteFile(name=name, expectations=expectations).model_dump_json(indent=2, exclude_none=True)
