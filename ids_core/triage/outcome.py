"""What triage makes of one incident."""

from typing import Literal

from ids_core.triage.evidence import Evidence, Record, Severity
from ids_core.triage.report import Report, Violation

Decision = Literal["escalate", "queue", "auto-close"]

TEMPLATE = "template"


class Exchange(Record):
    """One prompt to an LLM and what came of it, both as they crossed the wire: pseudonymised."""

    prompt: str
    reply: str | None = None
    failure: str | None = None
    violations: tuple[Violation, ...] = ()
    cached: bool = False


class Draft(Record):
    report: Report
    drafter: str = TEMPLATE  # or "gemini:MODEL", "openai:MODEL"
    fallback: str | None = None  # why the template wrote it although an LLM is configured
    exchanges: tuple[Exchange, ...] = ()


class Triaged(Draft):
    evidence: Evidence
    violations: tuple[Violation, ...]  # of the final report; none means verified
    decision: Decision

    @property
    def severity(self) -> float:
        return self.evidence.severity.score


def decide(severity: Severity, verified: bool) -> Decision:
    if severity.score > severity.high_threshold:
        return "escalate"
    return "auto-close" if severity.score < severity.low_threshold and verified else "queue"
