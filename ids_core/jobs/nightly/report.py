"""The nightly report, step by step: score each source, triage, publish, notify.

The database is the ledger. A batch is dealt with in the transaction that stores its incidents, and shown
in the one that records a digest, so a run that is killed anywhere is simply run again.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import islice
from typing import Any

from ids_core.errors import NightshiftError, StorageError
from ids_core.jobs.audit import copy_head
from ids_core.jobs.intake.sources import list_sources
from ids_core.jobs.nightly.alerts import score_waiting, waiting_ids
from ids_core.jobs.nightly.cases import Detected, detect, file_cases
from ids_core.jobs.nightly.incidents import IncidentResult
from ids_core.jobs.nightly.notify import notify
from ids_core.jobs.nightly.publish import publish_night
from ids_core.jobs.workspace import Workspace
from ids_core.reporting.night import DIGEST, Concern, Night
from ids_core.storage import keys, nights
from ids_core.storage.database import exclusive, transaction
from ids_core.triage.outcome import Triaged

__all__ = ["notify", "publish", "report", "score_source", "sources_to_report", "triage"]

Day = date | str | None
LOCK = "report"


@dataclass(frozen=True)
class NightResult:
    date: date
    digest: str
    incidents: list[IncidentResult]
    headline: str
    concerns: list[Concern]
    final: bool  # it was published before, and this run changed nothing
    waiting: int  # batches left for the next digest
    failures: list[str]


def _silently(step: str) -> None:
    pass


def sources_to_report(ws: Workspace, day: Day = None) -> list[str]:
    """The sources with batches that no report has dealt with; none if the night's digest is final."""
    if _is_sealed(ws, _date(day)):
        return []
    return [source for source in list_sources(ws) if waiting_ids(ws, source)]


def score_source(ws: Workspace, source: str, progress: Callable[[str], None] = _silently) -> dict[str, Any]:
    """Lets sources be scored side by side. `triage` scores whatever this has not."""
    scoring = score_waiting(ws, source, progress)
    alerts = sum(batch.alerts for batch in scoring.batches)
    return {"source": source, "batches": len(scoring.batches), "alerts": alerts, "problems": scoring.problems}


def triage(ws: Workspace, day: Day = None, progress: Callable[[str], None] = _silently) -> dict[str, int]:
    """Stores the incidents of every waiting batch, and returns each source's count.

    All sources are drafted together, so that an LLM's nightly cap goes to the most severe. A source that
    fails is noted for the digest. If trying again could help, its error is raised once the others are done.
    """
    day, errors, found = _date(day), list[Exception](), list[Detected]()

    @contextmanager
    def isolated(source: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            expected = isinstance(error, NightshiftError | StorageError | OSError)
            with transaction(ws.database) as connection:
                nights.set_trouble(connection, source, str(error) if expected else type(error).__name__)
            if not isinstance(error, NightshiftError):
                errors.append(error)

    counts, scorings = {}, {}
    with exclusive(ws.database, LOCK):
        for source in sources_to_report(ws, day):
            with isolated(source):
                scorings[source] = score_waiting(ws, source, progress)
                found.append(detect(ws, source, scorings[source], day, progress))
        triaged = iter(_draft(ws, found, day, progress))
        for detected in found:
            outcomes = list(islice(triaged, len(detected.incidents)))
            with isolated(detected.source):
                progress(f"Storing the reports of {detected.source}")
                file_cases(ws, detected, outcomes, day)
                scorings[detected.source].move_threshold(ws, day)
                counts[detected.source] = len(outcomes)
    if errors:
        raise errors[0]
    return counts


def publish(ws: Workspace, day: Day = None) -> dict[str, Any]:
    """Publishes the digest, whatever became of the steps before."""
    night = _publish(ws, _date(day))
    return {
        "date": night.date.isoformat(),
        "digest": ws.store.url(keys.night(night.date, DIGEST)),
        "headline": night.headline,
        "incidents": len(night.cases),
        "troubles": _troubles(night),
    }


def report(ws: Workspace, day: Day = None, progress: Callable[[str], None] = _silently) -> NightResult:
    """Every step in order. What failed on the way is in `failures`, and the digest is published anyway."""
    day, failures = _date(day), []
    sealed = _is_sealed(ws, day)
    try:
        triage(ws, day, progress)
    except (NightshiftError, StorageError, OSError) as error:
        failures.append(str(error))
    finally:
        progress("Publishing the digest")
        night = _publish(ws, day)
    failures = failures if sealed else _troubles(night) or failures
    try:
        notify(ws)
    except StorageError as error:
        failures.append(str(error))
    return NightResult(
        date=day,
        digest=ws.store.url(keys.night(day, DIGEST)),
        incidents=[IncidentResult.of(ws, case) for case in night.cases],
        headline=night.headline,
        concerns=list(night.concerns),
        final=sealed,
        waiting=sum(len(waiting_ids(ws, source)) for source in list_sources(ws)),
        failures=failures,
    )


def _draft(ws: Workspace, found: list[Detected], day: date, progress: Callable[[str], None]) -> list[Triaged]:
    evidence = [one for detected in found for one in detected.evidence]
    if not evidence:
        return []
    from ids_core.jobs.nightly.drafting import draft_reports

    try:
        return draft_reports(ws, evidence, day, progress=progress)
    except (NightshiftError, StorageError) as error:
        with transaction(ws.database) as connection:
            for detected in found:
                nights.set_trouble(connection, detected.source, str(error))
        raise


def _publish(ws: Workspace, day: date) -> Night:
    with exclusive(ws.database, LOCK):
        night = publish_night(ws, day, _is_sealed(ws, day))
    # A run that was killed just after a commit left the copy behind the trail.
    copy_head(ws)
    return night


def _troubles(night: Night) -> list[str]:
    return [
        f"{source.name}: {source.trouble}" for source in night.sources if source.trouble and source.waiting
    ]


def _is_sealed(ws: Workspace, day: date) -> bool:
    with ws.database.connect() as connection:
        return nights.is_sealed(connection, day, _date(None))


def _date(day: Day) -> date:
    return date.fromisoformat(day) if isinstance(day, str) else day or datetime.now(UTC).date()
