"""Draft, verify, and ask again with the violations. Whatever goes wrong, the template has the last word."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date

from ids_core.settings.triage import LlmSettings
from ids_core.storage.objects import ObjectStore
from ids_core.triage.evidence import Evidence
from ids_core.triage.llm.caller import Caller
from ids_core.triage.llm.clients import LlmError, open_client
from ids_core.triage.llm.prompt import first_prompt, next_prompt, reply_schema
from ids_core.triage.llm.pseudonyms import Pseudonyms
from ids_core.triage.outcome import Draft, Exchange
from ids_core.triage.template import draft_from_template
from ids_core.triage.verify import verify_json


def draft_with_llm(
    evidence: Sequence[Evidence], settings: LlmSettings, store: ObjectStore, day: date
) -> list[Draft]:
    """In the order given. The most severe are asked for first, so that the cap falls on the least."""
    try:
        client = open_client(settings)
    except LlmError as error:
        return [_fall_back(each, error, []) for each in evidence]
    gravest = sorted(range(len(evidence)), key=lambda index: -evidence[index].severity.score)
    with closing(client), ThreadPoolExecutor(settings.concurrency) as pool:
        caller = Caller(client, settings, store, day)
        drafts = {
            index: pool.submit(_draft, evidence[index], caller, settings, client.model) for index in gravest
        }
        return [drafts[index].result() for index in range(len(evidence))]


def _draft(evidence: Evidence, caller: Caller, settings: LlmSettings, model: str) -> Draft:
    pseudonyms = Pseudonyms(evidence)
    shown = pseudonyms.evidence
    prompt, schema = first_prompt(shown), reply_schema(shown)
    exchanges: list[Exchange] = []
    for _ in range(1 + settings.redrafts):
        try:
            reply, cached = caller.ask(prompt, schema)
        except LlmError as error:
            return _fall_back(evidence, error, [*exchanges, Exchange(prompt=prompt, failure=str(error))])
        # Against the stand-ins, so that the violations which go back to the LLM name no real host.
        report, violations = verify_json(reply, shown)
        exchanges.append(Exchange(prompt=prompt, reply=reply, violations=tuple(violations), cached=cached))
        if report and not violations:
            report, violations = verify_json(pseudonyms.restore(report), evidence)
            if violations or not report:
                break
            signed = report.model_copy(update={"drafted_by": settings.provider, "fallback": None})
            return Draft(report=signed, drafter=f"{settings.provider}:{model}", exchanges=tuple(exchanges))
        prompt = next_prompt(shown, reply, violations)
    return _fall_back(evidence, LlmError("failed verification"), exchanges)


def _fall_back(evidence: Evidence, error: LlmError, exchanges: list[Exchange]) -> Draft:
    report = draft_from_template(evidence).model_copy(update={"fallback": error.reason})
    return Draft(report=report, fallback=str(error), exchanges=tuple(exchanges))
