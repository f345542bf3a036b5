"""A batch's Data Docs page, drawn by Great Expectations."""

import html
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from jinja2 import Environment, FileSystemLoader

from ids_core.storage.batches import Manifest
from ids_core.validation.engine import configuration, great_expectations
from ids_core.validation.judging import Judge
from ids_core.validation.suite import Expectation, Rule, Suite

_BATCH = "NIGHTSHIFT_BATCH"  # stands for the file in the template
_TEMPLATES = Path(__file__).with_name("templates")
_LISTED = 500

# Great Expectations escapes some of what it draws and not the rest. So markup in a log's text passes through
# it as characters of Unicode's private area, which become entities afterwards.
_AS_PRIVATE = {ord(mark): 0xF700 + ord(mark) for mark in "<>&\"'"}
_AS_ENTITIES = {private: html.escape(chr(mark)) for mark, private in _AS_PRIVATE.items()}

_clean_pages: WeakKeyDictionary[Suite, dict[tuple[str, ...], str]] = WeakKeyDictionary()


def render_page(judge: Judge, file: str, rows: int) -> str:
    """Drawing costs more than reading a small file, so clean files with the same columns share the work."""
    if judge.breaches or judge.failures or judge.whole_file:
        page = _draw(judge, rows)
    else:
        pages, header = _clean_pages.setdefault(judge.suite, {}), tuple(judge.columns)
        page = pages[header] = pages.get(header) or _draw(judge, rows)
    return page.replace(_BATCH, html.escape(f"{file}, {rows:,} rows"))


def render_index(source: str, files: list[Manifest]) -> str:
    newest = sorted(
        (file for file in files if file.data_docs), key=lambda file: file.ingested_at, reverse=True
    )
    template = Environment(loader=FileSystemLoader(_TEMPLATES), autoescape=True).get_template("index.j2")
    return template.render(source=source, files=newest[:_LISTED])


def _draw(judge: Judge, rows: int) -> str:
    gx = great_expectations()
    from great_expectations.render.renderer import ValidationResultsPageRenderer
    from great_expectations.render.view import DefaultJinjaPageView

    name = _inert(judge.suite.name)
    broken = {*judge.breaches, *judge.failures}
    results = [
        gx.core.ExpectationValidationResult(
            success=rule not in broken,
            expectation_config=configuration(Expectation(**_inert(rule.expectation.model_dump()))),
            result=_inert(_result(judge, rule, rows)),
        )
        for rule in judge.rules
    ]
    passed = sum(result.success for result in results)
    outcome = gx.core.ExpectationSuiteValidationResult(
        success=passed == len(results),
        results=results,
        suite_name=name,
        statistics={
            "evaluated_expectations": len(results),
            "successful_expectations": passed,
            "unsuccessful_expectations": len(results) - passed,
            "success_percent": 100 * passed / len(results) if results else None,
        },
        meta={
            "great_expectations_version": gx.__version__,
            "expectation_suite_name": name,
            "run_id": {"run_name": name, "run_time": datetime.now(UTC).isoformat()},
        },
    )
    document = ValidationResultsPageRenderer().render(outcome)
    overview, *sections = document.sections
    overview.content_blocks = overview.content_blocks[1:2]  # the statistics; the rest links to a whole site
    failed = {_inert(rule.expectation.kwargs.get("column", "Table-Level Expectations")) for rule in broken}
    document.sections = [overview, *sorted(sections, key=lambda section: section.section_name not in failed)]
    view = DefaultJinjaPageView(custom_views_directory=str(_TEMPLATES))
    return " ".join(view.render(document, template="offline_page.j2", suite=name).split()).translate(
        _AS_ENTITIES
    )


def _inert(value: Any) -> Any:
    if isinstance(value, dict):
        return {_inert(key): _inert(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | set):
        return [_inert(inner) for inner in value]
    return value.translate(_AS_PRIVATE) if isinstance(value, str) else value


def _result(judge: Judge, rule: Rule, rows: int) -> dict[str, object]:
    """The counts are the whole file's, not those of the few values that stood for it."""
    if breach := judge.breaches.get(rule):
        return {
            "element_count": rows,
            "unexpected_count": breach.rows,
            "unexpected_percent": 100 * breach.rows / rows,
            "partial_unexpected_list": breach.examples,
            "partial_unexpected_counts": [
                {"value": value, "count": count} for value, count in Counter(breach.examples).most_common()
            ],
        }
    if whole := judge.failures.get(rule) or judge.whole_file.get(rule):
        return {"observed_value": whole.observed} if whole.observed is not None else {}
    return (
        {"element_count": rows, "unexpected_count": 0, "unexpected_percent": 0.0}
        if rule.needs == "value"
        else {}
    )
