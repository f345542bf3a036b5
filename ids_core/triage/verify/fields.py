"""The report's structured fields: the label, the SHAP tuples, the catalogue keys, and what is missing."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from ids_core.triage.evidence import Evidence, Signal
from ids_core.triage.report import EvidenceItem, Report, Violation


def check_fields(report: Report, evidence: Evidence) -> Iterator[Violation]:
    if report.predicted_label != evidence.label:
        message = f'the label is "{evidence.label}", not "{report.predicted_label}"'
        yield Violation(field="predicted_label", kind="label", message=message)
    yield from _check_items(report, evidence)
    yield from _check_catalogue(report, evidence)
    if set(report.needs_context) != set(evidence.gaps):
        message = f"the evidence lacks {', '.join(evidence.gaps) or 'nothing'}"
        yield Violation(field="needs_context", kind="context", message=message)


def _check_items(report: Report, evidence: Evidence) -> Iterator[Violation]:
    signals = {signal.feature: signal for signal in evidence.signals}
    listed = Counter(item.feature for item in report.top_evidence)
    for signal in evidence.signals[:1]:
        if signal.feature not in listed:
            message = f"the strongest feature, {signal.feature}, is left out"
            yield Violation(field="top_evidence", kind="omission", message=message)
    for index, item in enumerate(report.top_evidence):
        place = f"top_evidence[{index}]"
        if item.feature not in signals or listed[item.feature] > 1:
            problem = "is listed twice" if item.feature in signals else "is not in the evidence"
            yield Violation(field=f"{place}.feature", kind="feature", message=f'"{item.feature}" {problem}')
            continue
        for name, given, true in _differences(item, signals[item.feature]):
            kind = {"qualitative_token": "token", "shap": "value"}.get(name, name)
            message = f"for {item.feature} it is {true!r}, not {given!r}"
            yield Violation(field=f"{place}.{name}", kind=kind, message=message)


def _differences(item: EvidenceItem, signal: Signal) -> Iterator[tuple[str, object, object]]:
    for name, given, true in (
        ("value", item.value, signal.value),
        ("shap", item.shap, signal.shap),
        ("sign", item.sign, signal.sign),
        ("qualitative_token", item.qualitative_token, signal.token),
    ):
        if given != true and not (
            isinstance(given, float) and isinstance(true, float) and _rounds(true, given)
        ):
            yield name, given, true


def _rounds(true: float, given: float) -> bool:
    """To two decimals or more, and by no more than a twentieth."""
    decimals = max(2, -int(Decimal(repr(given)).as_tuple().exponent))
    return abs(true - given) <= min(0.5001 * 10.0**-decimals, 0.05 * abs(true))


def _check_catalogue(report: Report, evidence: Evidence) -> Iterator[Violation]:
    chosen = {"recommended_actions": "action", "false_positive_checks": "check"}
    for field, kind in chosen.items():
        offered = [entry.key for entry in evidence.catalogue if entry.kind == kind]
        for key, count in Counter(getattr(report, field)).items():
            if key not in offered:
                message = f'"{key}" is not among this incident\'s {kind}s: {", ".join(offered)}'
                yield Violation(field=field, kind="catalogue", message=message)
            elif count > 1:
                yield Violation(field=field, kind="catalogue", message=f'"{key}" is listed twice')
    usable = {log for entry in evidence.catalogue for log in entry.logs}
    for log in report.required_logs:
        if log not in usable:
            yield Violation(
                field="required_logs", kind="catalogue", message=f'no action or check needs "{log}"'
            )
    for log in evidence.logs_for(report.recommended_actions + report.false_positive_checks):
        if log not in report.required_logs:
            yield Violation(
                field="required_logs", kind="catalogue", message=f'"{log}" is needed and left out'
            )
