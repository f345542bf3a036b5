"""A case: an incident with what triage made of it, as the database, the digest and the exports hold it."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from ids_core.storage.incidents import Status
from ids_core.triage.evidence import Technique
from ids_core.triage.incident import Incident
from ids_core.triage.outcome import Decision, Triaged

REPORT = "report.json"
EVIDENCE = "evidence.json"
MARKDOWN = "report.md"

Level = Literal["low", "medium", "high"]


class Case(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Literal[1] = 1
    incident: Incident
    kind: Literal["flow", "process", "row"]
    model: str
    severity: float
    level: Level
    decision: Decision | Literal["suppressed"]
    technique: Technique | None
    summary: str
    actions: tuple[str, ...]
    drafter: str
    fallback: str | None
    violations: tuple[str, ...]
    folder: str  # the key of the folder that holds REPORT, EVIDENCE and MARKDOWN
    rows_key: str  # the key of the file that holds its alerts

    @classmethod
    def of(cls, incident: Incident, triaged: Triaged, folder: str, rows_key: str) -> Self:
        evidence, severity = triaged.evidence, triaged.evidence.severity
        below_high: Level = "low" if severity.score < severity.low_threshold else "medium"
        return cls(
            incident=incident,
            kind=evidence.activity.kind,
            model=evidence.model,
            severity=severity.score,
            level="high" if triaged.decision == "escalate" else below_high,
            decision=triaged.decision if incident.suppressed_by is None else "suppressed",
            technique=evidence.retrieval.technique,
            summary=triaged.report.alert_summary,
            actions=tuple(entry.text for entry in evidence.entries(triaged.report.recommended_actions)),
            drafter=triaged.drafter,
            fallback=triaged.fallback,
            violations=tuple(map(str, triaged.violations)),
            folder=folder,
            rows_key=rows_key,
        )

    @property
    def needs_analyst(self) -> bool:
        return self.decision in ("escalate", "queue")

    @property
    def first_status(self) -> Status:
        if self.decision == "suppressed":
            return "suppressed"
        if self.incident.history:
            return "history"
        return "open" if self.needs_analyst else "closed"

    @property
    def origin(self) -> str:
        return "SIMULATED" if self.incident.simulated else "REAL"

    @property
    def route(self) -> str:
        """Who did it to whom, in a few words: `10.0.0.5 → 12 hosts, port 22`."""
        incident = self.incident
        actors = _named(
            incident.actors, incident.actor_count, "commands" if self.kind == "process" else "hosts"
        )
        targets = _named(incident.targets, incident.target_count, "hosts")
        ports = f"port {incident.ports[0]}" if incident.port_count == 1 else f"{incident.port_count:,} ports"
        parties = (" on " if self.kind == "process" else " → ").join(filter(None, (actors, targets)))
        if self.kind != "process" and bool(actors) != bool(targets):
            parties = f"from {actors}" if actors else f"to {targets}"
        return (
            ", ".join(filter(None, (parties, ports if incident.ports else ""))) or "no addresses in the log"
        )

    def key(self, file: str) -> str:
        return f"{self.folder}/{file}"


def _named(listed: tuple[str, ...], count: int, plural: str) -> str:
    return f"{count:,} {plural}" if count > 1 else "".join(listed)
