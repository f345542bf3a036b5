"""The short message that announces a digest, by mail or webhook."""

from collections.abc import Sequence
from datetime import date
from typing import Literal, Self

from ids_core.reporting.night import Concern, Night, Part, period
from ids_core.storage.keys import content_id
from ids_core.triage.case import Case

_LISTED = 50


class Mention(Part):
    id: str
    source: str
    label: str
    decision: str
    severity: float
    alerts: int
    route: str
    period: str
    simulated: bool
    recurring: bool
    history: bool


class Notice(Part):
    version: Literal[1] = 1
    id: str  # the same on every attempt, so that a receiver can drop a repeat
    date: date
    edition: int
    text: str  # the one line that chat services show
    digest: str
    incidents: tuple[Mention, ...]
    unlisted: int
    held_back: int
    concerns: tuple[Concern, ...]

    @classmethod
    def of(cls, night: Night, due: Sequence[Case], held_back: int, digest: str) -> Self:
        marked = " [SIMULATED]" if night.origins == ["SIMULATED"] else ""
        update = f", update {night.edition - 1}" if night.edition > 1 else ""
        return cls(
            id=content_id(digest, night.edition, night.published_at),
            date=night.date,
            edition=night.edition,
            text=f"Nightshift{marked} {night.date}{update}: {night.headline}",
            digest=digest,
            incidents=tuple(map(_mention, due[:_LISTED])),
            unlisted=len(due[_LISTED:]),
            held_back=held_back,
            concerns=night.concerns,
        )


def _mention(case: Case) -> Mention:
    incident = case.incident
    return Mention(
        **incident.model_dump(include=set(Mention.model_fields)),
        decision=case.decision,
        severity=case.severity,
        route=case.route,
        period=period(incident.first_time, incident.last_time),
    )
