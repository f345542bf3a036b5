"""Everything that one night's digest and exports say. Published as `night.json`."""

from datetime import date, datetime
from pathlib import PurePath
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ids_core.evaluation.drift import FeatureDrift
from ids_core.triage.case import Case

DIGEST = "digest.html"
RECORD = "night.json"


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Drift(Part):
    features: int
    drifted: int
    most: tuple[FeatureDrift, ...]  # the most changed of the drifted features


class ScoredBatch(Part):
    """`use` is "scored" for new traffic. The champion learnt from a "replayed" or "learnt" batch."""

    id: str
    source: str
    file: str
    use: Literal["scored", "replayed", "learnt", "given-up"]
    simulated: bool = False
    first_time: datetime | None = None
    last_time: datetime | None = None
    rows: int = 0
    rows_rejected: int = 0
    rows_scored: int = 0
    alerts: int = 0
    labels: dict[str, int] = {}
    missed: dict[str, int] = {}  # rows that the log itself labels as attacks, and that raised no alert
    model: str | None = None
    drift: Drift | None = None
    trained_on: bool = False
    watched: str | None = None  # by which anomaly detector and threshold, or why by none
    meter_warning: str | None = None  # where the model learnt from another meter's flows


class RefusedFile(Part):
    id: str
    source: str
    file: str
    reason: str


class SourceState(Part):
    name: str
    model: str | None = None
    model_days: int | None = None
    last_night: date | None = None  # the last one whose digest had a batch of it
    waiting: tuple[str, ...] = ()  # the files not yet scored
    trouble: str | None = None
    damaged: tuple[str, ...] = ()  # a sentence on each batch whose manifest cannot be read


class Concern(Part):
    """Something that limits what the night can be trusted to show. `blind` if traffic went unexamined."""

    kind: Literal[
        "no-source", "no-model", "failed", "late", "silent", "quarantine", "rejected",
        "given-up", "missed", "drift", "old-model", "drafts", "overflow", "unsent", "meter", "damaged",
    ]  # fmt: skip
    source: str | None = None
    blind: bool = False
    text: str

    def __str__(self) -> str:
        return f"{self.source}: {self.text}" if self.source else self.text


class Backlog(Part):
    """Incidents of earlier nights that have no verdict."""

    total: int = 0
    listed: tuple[tuple[date, Case], ...] = ()


class Night(Part):
    version: Literal[1] = 1
    date: date
    edition: int
    published_at: datetime
    concerns: tuple[Concern, ...] = ()
    cases: tuple[Case, ...] = ()  # most severe first, and history last
    sources: tuple[SourceState, ...] = ()
    batches: tuple[ScoredBatch, ...] = ()
    quarantined: tuple[RefusedFile, ...] = ()
    backlog: Backlog = Backlog()
    rules: dict[int, str] = {}  # the suppression rules that its incidents name, in words

    def decided(self, *decisions: str) -> list[Case]:
        """The incidents of new traffic that had one of these decisions."""
        return [case for case in self.cases if case.decision in decisions and not case.incident.history]

    def in_reading_order(self) -> list[Case]:
        return [*self.decided("escalate", "queue"), *self.history, *self.decided("auto-close", "suppressed")]

    @property
    def history(self) -> list[Case]:
        return [case for case in self.cases if case.incident.history]

    @property
    def blind(self) -> bool:
        return any(concern.blind for concern in self.concerns)

    @property
    def origins(self) -> list[str]:
        return sorted({"SIMULATED" if batch.simulated else "REAL" for batch in self.batches if batch.model})

    @property
    def headline(self) -> str:
        """It holds no text from a log, so it is safe as a mail's subject and in a chat."""
        escalated, queued = len(self.decided("escalate")), len(self.decided("queue"))
        if not any(batch.rows_scored for batch in self.batches):
            return "Blind night: nothing was scored" if self.blind else "No new logs since the last digest"
        if escalated:
            found = f"{plural(escalated, 'incident')} to act on" + (
                f", {queued:,} to review" if queued else ""
            )
        elif queued:
            found = f"{plural(queued, 'incident')} to review"
        elif all(batch.use == "replayed" for batch in self.batches):
            found = f"No new traffic; {plural(len(self.history), 'incident')} in the training logs"
        else:
            found = "Nothing to act on" if self.blind else "Quiet night: nothing to act on"
        return f"{found}, but partly blind" if self.blind else found


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("ch") else "s")


def file_name(path: str) -> str:
    return PurePath(path).name


def period(first: datetime | None, last: datetime | None) -> str:
    if first is None or last is None:
        return "no times in the log"
    end = f"{last:%H:%M}" if first.date() == last.date() else f"{last:%Y-%m-%d %H:%M}"
    return f"{first:%Y-%m-%d %H:%M}" + ("" if f"{first:%H:%M}" == end else f" to {end}")
