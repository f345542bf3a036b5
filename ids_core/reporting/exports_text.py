"""Markdown and CSV. Text from a log or an LLM becomes no link, tag or formula."""

import csv
import io
import posixpath
import re
from collections.abc import Iterable, Sequence

from ids_core.reporting.night import Night, period, plural
from ids_core.reporting.spreadsheet import as_text
from ids_core.storage import keys
from ids_core.triage.case import MARKDOWN, Case
from ids_core.triage.evidence import Evidence
from ids_core.triage.report import Report

# Markup, and what renderers turn into links by themselves: scheme://, www. and mail addresses.
_MARKUP = re.compile(r"[\\`*_\[\]<>|#&~$@]|:(?=//)|(?<=www)\.", re.IGNORECASE)


def link(night: Night, key: str) -> str:
    """The way from a night's digest to another object of the store."""
    return posixpath.relpath(f"/{key}", f"/{keys.night(night.date)}")


def _plain(value: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))


def _bullets(items: Iterable[object]) -> str:
    return "\n".join(f"- {_plain(item)}" for item in items)


def incident_sections(case: Case, report: Report, evidence: Evidence) -> dict[str, list[str]]:
    """An incident's report as headed lists of plain sentences, for Markdown and for a terminal."""
    incident, pivots = case.incident, dict.fromkeys([case.incident.representative, *case.incident.pivots])
    marks = [case.origin, "recurring" if incident.recurring else "new", *["training logs"] * incident.history]
    sections: dict[str, list[str]] = {
        "Summary": [
            report.alert_summary,
            f"Decision: {case.decision} ({', '.join(marks)})",
            f"Severity: {evidence.severity.arithmetic}",
            f"Source {incident.source}: {case.route}; {plural(incident.alerts, 'alert')}; "
            + period(incident.first_time, incident.last_time),
        ],
        "Failed verification": list(case.violations),
        "Hypothesis": [report.threat_hypothesis],
        "Evidence": [
            f"{item.feature}, SHAP {item.shap:+.3g}. {item.interpretation}" for item in report.top_evidence
        ],
        "Confidence": [report.confidence_notes],
        "Recommended actions": list(case.actions),
        "False-positive checks": [entry.text for entry in evidence.entries(report.false_positive_checks)],
        "Logs needed": [", ".join(report.required_logs)],
        "Missing context": list(report.needs_context),
        "Raw rows": [str(pivot) for pivot in pivots],
        "Made by": [
            f"{case.model}; drafted by {case.drafter}" + (f" ({case.fallback})" if case.fallback else "")
        ],
    }
    return {heading: lines for heading, lines in sections.items() if lines}


def incident_markdown(case: Case, report: Report, evidence: Evidence) -> str:
    parts = [f"# {_plain(case.incident.label)}: incident {case.incident.id}"]
    for heading, lines in incident_sections(case, report, evidence).items():
        parts += [f"## {heading}", _bullets(lines)]
    return "\n\n".join(parts) + "\n"


def night_markdown(night: Night) -> str:
    def row(case: Case) -> list[str]:
        incident = case.incident
        facts = incident.label, case.route, period(incident.first_time, incident.last_time)
        origin = case.origin + ", training logs" * incident.history
        report = f"[{incident.id}]({link(night, case.key(MARKDOWN))})"
        return [
            case.decision,
            f"{case.severity:.2f}",
            *map(_plain, facts),
            f"{incident.alerts:,}",
            origin,
            report,
        ]

    parts = [f"# Nightshift {night.date}: {night.headline}", _bullets(night.concerns)]
    if night.cases:
        headings = "Decision", "Severity", "Label", "Who", "When (UTC)", "Alerts", "Data", "Report"
        parts.append(_table(headings, map(row, night.in_reading_order())))
    return "\n\n".join(filter(None, parts)) + "\n"


def spreadsheet_csv(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A byte order mark tells Excel that it is UTF-8, and an apostrophe that a cell is no formula."""
    written = io.StringIO()
    writer = csv.writer(written)
    writer.writerow(headings)
    writer.writerows([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return "\ufeff" + written.getvalue()


def incidents_csv(night: Night) -> str:
    copied = "id source label alerts first_time last_time actors actor_count targets target_count ports"
    of_incident = [*copied.split(), "port_count", "confidence", "recurring", "history", "suppressed_by"]

    def row(case: Case) -> list[object]:
        facts = case.incident.model_dump(mode="json")
        values = (facts[name] for name in of_incident)
        return [
            *(" ".join(map(str, value)) if isinstance(value, list) else value for value in values),
            *(case.origin, case.decision, case.severity, case.technique and case.technique.id, case.summary),
        ]

    headings = [*of_incident, "data", "decision", "severity", "technique", "summary"]
    return spreadsheet_csv(headings, map(row, night.cases))
