"""From incidents to decided reports: explain, retrieve, score, draft, verify and decide."""

from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime

import polars as pl

from ids_core.jobs.nightly.evidence import gather_evidence
from ids_core.jobs.release.champion import Champion
from ids_core.jobs.workspace import Workspace
from ids_core.triage.evidence import Evidence
from ids_core.triage.incident import Incident
from ids_core.triage.outcome import Draft, Triaged, decide
from ids_core.triage.template import draft_from_template
from ids_core.triage.verify import verify

__all__ = ["draft_reports", "gather_evidence", "triage_incidents"]


def triage_incidents(
    ws: Workspace,
    champion: Champion,
    incidents: Sequence[Incident],
    rows: pl.DataFrame,
    day: date | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> list[Triaged]:
    """`rows` holds each incident's representative row, in the incidents' order."""
    return draft_reports(ws, gather_evidence(ws, champion, incidents, rows, progress), day, progress)


def draft_reports(
    ws: Workspace,
    evidence: Sequence[Evidence],
    day: date | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> list[Triaged]:
    """In the order given. `day` is the night against whose cap the LLM's calls count."""
    progress(f"Drafting {len(evidence):,} reports")
    if ws.settings.llm.provider:
        from ids_core.triage.llm.drafter import draft_with_llm

        drafts = draft_with_llm(evidence, ws.settings.llm, ws.store, day or datetime.now(UTC).date())
    else:
        drafts = [Draft(report=draft_from_template(each)) for each in evidence]
    progress(f"Verifying {len(evidence):,} reports")
    triaged = []
    for each, draft in zip(evidence, drafts, strict=True):
        violations = tuple(verify(draft.report, each))
        decision = decide(each.severity, verified=not violations)
        triaged.append(Triaged(**dict(draft), evidence=each, violations=violations, decision=decision))
    return triaged
