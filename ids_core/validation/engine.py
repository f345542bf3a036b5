"""The calls into Great Expectations."""

import gc
import logging
import sys
import warnings
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import polars as pl

from ids_core.errors import InputError
from ids_core.validation.suite import Expectation, Rule, Suite


@dataclass(frozen=True)
class Verdict:
    success: bool
    unexpected_rows: list[int] | None = None  # positions in the frame; None if rows are not what is judged
    observed: Any = None


@cache
def start_loading() -> Future[Any]:
    """The import takes seconds of one core, in which another can be reading the file."""
    loader = ThreadPoolExecutor(1)
    loaded = loader.submit(_load)
    loader.shutdown(wait=False)
    return loaded


def great_expectations() -> Any:
    return start_loading().result()


def _load() -> Any:
    logging.getLogger("great_expectations").setLevel(logging.ERROR)
    collecting, interval = gc.isenabled(), sys.getswitchinterval()
    # The import makes a great many lasting objects, and searching them for garbage costs seconds.
    gc.disable()
    # Each of the reader's many short Polars calls would otherwise wait 5 ms for the interpreter.
    sys.setswitchinterval(2e-5)
    try:
        import great_expectations as gx

        gc.freeze()
    finally:
        sys.setswitchinterval(interval)
        if collecting:
            gc.enable()
    return gx


@cache
def _frames() -> Any:
    context = great_expectations().get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("nightshift").add_dataframe_asset("rows")
    return asset.add_batch_definition_whole_dataframe("batch")


def configuration(expectation: Expectation, number: int = 0) -> Any:
    great_expectations()
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

    return ExpectationConfiguration(**expectation.model_dump(), meta={"number": number})


def _expectation(suite: Suite, rule: Rule, number: int = 0) -> Any:
    try:
        return configuration(rule.expectation, number).to_domain_obj()
    except (great_expectations().exceptions.GreatExpectationsError, ValueError) as error:
        raise _unusable(suite, rule, error) from error


def check_runnable(suite: Suite) -> None:
    for rule in suite.rules:
        _expectation(suite, rule)


def ask(
    suite: Suite,
    rules: Sequence[Rule],
    frame: pl.DataFrame,
    detail: Literal["BOOLEAN_ONLY", "BASIC", "COMPLETE"],
) -> list[Verdict]:
    """Great Expectations' verdict on a frame, for each rule."""
    if not rules:
        return []
    gx, batch = great_expectations(), _frames().get_batch({"dataframe": frame.to_pandas()})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expectations = [_expectation(suite, rule, number) for number, rule in enumerate(rules)]
        results = batch.validate(
            gx.ExpectationSuite(name=suite.name, expectations=expectations),
            result_format=detail,
        ).results
    verdicts = {}
    for result in results:
        number, problems = result.expectation_config.meta["number"], result.exception_info
        for problem in [problems] if "raised_exception" in problems else problems.values():
            if problem["raised_exception"]:
                raise _unusable(suite, rules[number], problem["exception_message"])
        rows = result.result.get("unexpected_index_list")
        verdicts[number] = Verdict(bool(result.success), rows, result.result.get("observed_value"))
    return [verdicts[number] for number in range(len(rules))]


def _unusable(suite: Suite, rule: Rule, error: object) -> InputError:
    cause = " ".join(str(error).split())[:300]
    return InputError(suite.place, f"Great Expectations cannot run {rule.expectation.type}: {cause}")
