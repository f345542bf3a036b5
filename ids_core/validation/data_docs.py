"""A batch's Data Docs page, drawn by Great Expectations."""

import html
from datetime import UTC, datetime
from weakref import WeakKeyDictionary

from ids_core.validation.engine import configuration, great_expectations
from ids_core.validation.judging import Judge
from ids_core.validation.suite import Rule, Suite

_BATCH, _WHEN = "NIGHTSHIFTBATCH", datetime(2001, 2, 3, 4, 5, 6, tzinfo=UTC)

_clean_pages: WeakKeyDictionary[Suite, dict[tuple[str, ...], str]] = WeakKeyDictionary()


def render_page(judge: Judge, file: str, rows: int) -> str:
    """Drawing costs more than reading a small file, so files that pass with the same columns share the work."""
    if judge.breaches or judge.failures or judge.whole_file:
        page = _draw(judge, rows)
    else:
        pages, header = _clean_pages.setdefault(judge.suite, {}), tuple(judge.columns)
        page = pages[header] = pages.get(header) or _draw(judge, rows)
    return page.replace(_BATCH, html.escape(f"{file}, {rows:,} rows"))


def _draw(judge: Judge, rows: int) -> str:
    gx = great_expectations()
    from great_expectations.render.renderer import ValidationResultsPageRenderer
    from great_expectations.render.view import DefaultJinjaPageView

    results = [
        gx.core.ExpectationValidationResult(
            success=rule not in judge.breaches and rule not in judge.failures,
            expectation_config=configuration(rule),
            result=_result(judge, rule, rows),
        )
        for rule in judge.rules
    ]
    passed = sum(result.success for result in results)
    outcome = gx.core.ExpectationSuiteValidationResult(
        success=passed == len(results),
        results=results,
        suite_name=judge.suite.name,
        statistics={
            "evaluated_expectations": len(results),
            "successful_expectations": passed,
            "unsuccessful_expectations": len(results) - passed,
            "success_percent": 100 * passed / len(results) if results else None,
        },
        meta={
            "great_expectations_version": gx.__version__,
            "expectation_suite_name": judge.suite.name,
            "run_id": {"run_name": _BATCH, "run_time": datetime.now(UTC).isoformat()},
            "active_batch_definition": {"data_asset_name": _BATCH},
        },
    )
    return DefaultJinjaPageView().render(ValidationResultsPageRenderer().render(outcome))


def _result(judge: Judge, rule: Rule, rows: int) -> dict[str, object]:
    """The counts are the whole file's, not those of the few values that stood for it."""
    if breach := judge.breaches.get(rule):
        return {
            "element_count": rows,
            "unexpected_count": breach.rows,
            "unexpected_percent": 100 * breach.rows / rows,
            "partial_unexpected_list": breach.examples,
        }
    if whole := judge.failures.get(rule) or judge.whole_file.get(rule):
        return {"observed_value": whole.observed} if whole.observed is not None else {}
    return (
        {"element_count": rows, "unexpected_count": 0, "unexpected_percent": 0.0}
        if rule.needs == "value"
        else {}
    )
