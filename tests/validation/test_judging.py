import json
import math

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ids_core.errors import InputError
from ids_core.settings.ingest import SourceSettings
from ids_core.sources.formats import FORMATS
from ids_core.sources.reading import Reader
from ids_core.validation import screening
from ids_core.validation.data_docs import render_page
from ids_core.validation.engine import ask, check_runnable
from ids_core.validation.judging import Judge
from ids_core.validation.screening import Screen
from ids_core.validation.suite import builtin_text, parse_suite

ZEEK = FORMATS["zeek"]


def suite_of(kind, severity="critical", **kwargs):
    expectation = {"type": f"expect_{kind}", "kwargs": kwargs, "severity": severity}
    return parse_suite(json.dumps({"name": "own", "expectations": [expectation]}).encode(), "own.json", ZEEK)


def judged(suite, kind=Judge, **columns):
    rows = Reader(ZEEK, SourceSettings()).read_frame(pl.DataFrame(columns))
    chunks = [rows[:2], rows[2:]]
    judge = kind(suite, list(columns), lambda: chunks)
    marked = pl.concat(map(judge.mark, chunks))
    if kind is Judge:
        judge.finish()
    return judge, marked["_rejected"].is_not_null().arg_true().to_list()


@pytest.mark.parametrize("format", FORMATS)
def test_great_expectations_itself_loads_each_builtin_suite(format):
    import great_expectations as gx

    text = builtin_text(format)
    rules = parse_suite(text, format, FORMATS[format]).rules
    assert len(gx.ExpectationSuite(**json.loads(text)).expectations) == len(rules)
    assert all(rule.needs != "file" for rule in rules)


@settings(max_examples=30)
@given(
    st.lists(st.sampled_from([None, -math.inf, -1.0, 0.0, 0.5, 1.0, 2.0, math.inf]), min_size=3, max_size=8),
    st.sampled_from(
        [
            ("column_values_to_be_between", {"min_value": 0, "max_value": 1}),
            ("column_values_to_be_between", {"min_value": 0, "strict_min": True}),
            ("column_values_to_be_between", {"max_value": 1, "strict_max": True}),
            ("column_values_to_not_be_null", {}),
            ("column_values_to_be_in_set", {"value_set": [0, 0.5]}),
        ]
    ),
)
def test_ingest_and_scoring_reject_the_rows_that_great_expectations_does_given_them_all(values, rule):
    suite, cells = suite_of(rule[0], column="duration", **rule[1]), pl.Series("duration", values, pl.Float64)
    (verdict,) = ask(suite, suite.rules, cells.to_frame(), "COMPLETE")
    columns = {"duration": cells, "proto": ["tcp"] * len(values)}
    judge, rejected = judged(suite, **columns)
    assert rejected == judged(suite, Screen, **columns)[1] == verdict.unexpected_rows
    assert not judge.failures


def test_a_bad_value_that_the_screen_missed_is_still_caught(monkeypatch):
    monkeypatch.setattr(screening, "suspects", lambda rule, cells: None)
    judge, _ = judged(
        suite_of("column_values_to_be_between", column="duration", min_value=0), duration=[1, 2, -3, 4]
    )
    assert "-3" in next(iter(judge.failures.values())).reason


@pytest.mark.parametrize("kind", [Judge, Screen])
@pytest.mark.parametrize(
    ("expectation", "kwargs", "rejected"),
    [
        ("column_values_to_be_unique", {"column": "uid"}, [0, 3]),
        ("column_values_to_match_regex", {"column": "UID", "regex": "^(?=a)"}, [1, 2]),
        (
            "column_pair_values_a_to_be_greater_than_b",
            {"column_A": "orig_bytes", "column_B": "orig_pkts"},
            [2],
        ),
        ("column_values_to_be_between", {"column": "orig_bytes", "min_value": 5, "mostly": 0.7}, []),
        ("column_values_to_be_between", {"column": "orig_bytes", "min_value": 5, "mostly": 0.8}, [2]),
        (
            "column_values_to_be_between",
            {
                "column": "orig_bytes",
                "max_value": 5,
                "row_condition": 'uid=="a"',
                "condition_parser": "pandas",
            },
            [0, 3],
        ),
    ],
)
def test_any_expectation_about_rows_sees_the_whole_file(kind, expectation, kwargs, rejected):
    columns = {"uid": ["a", "b", "c", "a"], "orig_bytes": [9, 9, 1, 9], "orig_pkts": [2, 2, 2, 2]}
    assert judged(suite_of(expectation, **kwargs), kind, **columns)[1] == rejected


@pytest.mark.parametrize(
    ("expectation", "kwargs", "reason"),
    [
        ("column_mean_to_be_between", {"column": "duration", "max_value": 2}, "duration gives 2.5"),
        ("table_row_count_to_be_between", {"min_value": 5}, "the file gives 4"),
        ("column_to_exist", {"column": "history"}, "lacks the column history"),
    ],
)
def test_an_expectation_about_the_file_fails_it_whole(expectation, kwargs, reason):
    judge, rejected = judged(suite_of(expectation, **kwargs), duration=[1, 2, 3, 4])
    assert rejected == []
    assert next(iter(judge.failures.values())).reason.startswith(reason)


def test_a_warning_is_counted_and_rejects_nothing():
    suite = suite_of("column_values_to_be_between", "warning", column="duration", max_value=2)
    judge, rejected = judged(suite, duration=[1, 2, 3, 4])
    assert (rejected, [breach.rows for breach in judge.breaches.values()], judge.failures) == ([], [2], {})


def test_a_mistake_in_a_suite_is_named():
    with pytest.raises(InputError, match=r"own\.json: names the column 'durration'"):
        suite_of("column_values_to_not_be_null", column="durration")
    with pytest.raises(InputError, match="cannot run expect_column_to_sparkle"):
        check_runnable(suite_of("column_to_sparkle", column="duration"))


def test_data_docs_load_nothing_and_keep_log_text_as_text():
    suite = suite_of("column_values_to_be_in_set", column="history", value_set=["S"])
    judge, _ = judged(suite, history=["S", "<img src=x>", "S", "S"])
    page = render_page(judge, "<b>conn.log", 4)
    assert "&lt;img src=x&gt;" in page
    assert "25% of 4 total rows" in page
    assert not any(mark in page for mark in ("<img", "<b>conn", "<script", "<link", "://"))
