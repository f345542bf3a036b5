"""The verifier: every field and every sentence of a report, against its evidence, whoever drafted it."""

from collections.abc import Iterator

from pydantic import ValidationError

from ids_core.triage.evidence import Evidence, Signal
from ids_core.triage.report import Report, Violation
from ids_core.triage.verify.claims import check_claims
from ids_core.triage.verify.effects import check_effects
from ids_core.triage.verify.facts import Facts, Finding
from ids_core.triage.verify.fields import check_fields
from ids_core.triage.verify.figures import check_figures
from ids_core.triage.verify.grades import check_grades, check_ranks
from ids_core.triage.verify.levels import check_levels
from ids_core.triage.verify.lexicon import TOPICS
from ids_core.triage.verify.particulars import check_particulars


def verify_json(text: str | bytes, evidence: Evidence) -> tuple[Report | None, list[Violation]]:
    """A draft that breaks the schema gives no report, and its faults as violations."""
    try:
        report = Report.model_validate_json(text, strict=True)
    except ValidationError as error:
        return None, [
            Violation(field=".".join(map(str, p["loc"])) or "report", kind="schema", message=p["msg"])
            for p in error.errors()
        ]
    return report, verify(report, evidence)


def verify(report: Report, evidence: Evidence) -> list[Violation]:
    advice = evidence.entries(report.recommended_actions + report.false_positive_checks)
    facts = Facts(evidence, " ".join(f"{entry.key} {entry.text}" for entry in advice))
    signals = {signal.feature: signal for signal in evidence.signals}
    prose: list[tuple[str, str, Signal | None]] = [
        (name, getattr(report, name), None)
        for name in ("alert_summary", "threat_hypothesis", "confidence_notes")
    ]
    prose += [
        (f"top_evidence[{index}].interpretation", item.interpretation, signals[item.feature])
        for index, item in enumerate(report.top_evidence)
        if item.feature in signals
    ]
    violations = list(check_fields(report, evidence))
    for field, text, signal in prose:
        findings = dict.fromkeys(_check_prose(field, text, signal, facts))
        violations += [Violation(field=field, kind=f.kind, message=f.message) for f in findings]
    return violations


def _check_prose(field: str, text: str, own: Signal | None, facts: Facts) -> Iterator[Finding]:
    sentences = facts.names.read(text)
    about: tuple[Signal, ...] = (own,) if own else ()
    topic = None
    stated: set[str] = set()
    for sentence in sentences:
        sentence.about, sentence.topic, sentence.own = about, topic, own is not None
        # In this order: each check marks the words that it has accounted for, and the last judges the rest.
        yield from check_figures(sentence, facts, stated)
        yield from check_particulars(sentence, facts)
        yield from check_effects(sentence, facts)
        yield from check_grades(sentence, facts.evidence)
        yield from check_ranks(sentence, facts)
        yield from check_levels(sentence, facts)
        yield from check_claims(sentence, facts)
        if not own:
            about = next((t.refers for t in reversed(sentence.tokens) if t.kind == "feature"), ())
            topic = next((TOPICS[t.word] for t in reversed(sentence.tokens) if t.word in TOPICS), topic)

    tokens = [token for sentence in sentences for token in sentence.tokens]
    if not any(token.kind != "mark" for token in tokens):
        yield Finding("omission", "it says nothing")
    named = [signal for token in tokens if token.kind == "feature" for signal in token.refers]
    if own and named and own not in named:
        yield Finding("feature", f"it describes {named[0].feature}, not {own.feature}")
    if field == "confidence_notes":
        for scope in dict.fromkeys(score.scope for score in facts.evidence.stability):
            if f"{scope} stability" not in stated:
                yield Finding("omission", f"the {scope}'s stability is left out")
