"""What tells a quiet night from a blind one."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ids_core.reporting.night import Concern, Night, SourceState, file_name, plural
from ids_core.settings.report import ReportSettings
from ids_core.sources.schema import ANOMALY

_NAMED = 3


def find_concerns(night: Night, settings: ReportSettings, send_errors: Sequence[str] = ()) -> list[Concern]:
    """Blind spots first."""
    found = [*_of_night(night, send_errors)]
    for source in night.sources:
        found += [*_of_arrivals(night, source, settings), *_of_model(night, source, settings)]
    return sorted(found, key=lambda concern: not concern.blind)


def _some(files: Sequence[str]) -> str:
    names = list(map(file_name, files))
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")


def _of_night(night: Night, send_errors: Sequence[str]) -> Iterator[Concern]:
    if not night.sources:
        text = "No logs have been accepted yet. Put some in the landing folder, or run `ids ingest`."
        yield Concern(kind="no-source", blind=True, text=text)
    if files := [refused.file for refused in night.quarantined]:
        text = f"{plural(len(files), 'file')} failed validation and went unscored: {_some(files)}."
        yield Concern(kind="quarantine", blind=True, text=text)
    if reasons := Counter(case.fallback for case in night.cases if case.fallback):
        text = f"The template wrote {plural(reasons.total(), 'report')} in the LLM's place. Most often: "
        yield Concern(kind="drafts", text=text + reasons.most_common(1)[0][0].rstrip(".") + ".")
    if failed := sum(bool(case.violations) for case in night.cases):
        text = f"{plural(failed, 'report')} failed verification. Trust the evidence there, not the prose."
        yield Concern(kind="drafts", text=text)
    # A remainder of unknown anomalies is part of any large night: a share of normal rows always alerts.
    named = (case.incident for case in night.cases if case.incident.label != ANOMALY)
    if gathered := sum(incident.alerts for incident in named if incident.shape == "scattered"):
        text = f"There were more incidents than the limit, so the smallest ({plural(gathered, 'alert')}) "
        yield Concern(kind="overflow", text=text + "are gathered by label. Check the model for false alarms.")
    if send_errors:
        text = f"{plural(len(send_errors), 'earlier notice')} could not be sent: {send_errors[0]}."
        yield Concern(kind="unsent", text=text)


def _of_arrivals(night: Night, source: SourceState, settings: ReportSettings) -> Iterator[Concern]:
    name, batches = source.name, [batch for batch in night.batches if batch.source == source.name]
    waiting = f"{plural(len(source.waiting), 'batch')} ({_some(source.waiting)})"
    if source.waiting and source.trouble:
        text = f"{waiting} could not be reported, and will be tried again. {source.trouble}"
        yield Concern(kind="failed", source=name, blind=True, text=text)
    elif source.waiting and not source.model:
        text = f"There is no model yet, so {waiting} went unscored. Nothing is lost: the first report "
        yield Concern(kind="no-model", source=name, blind=True, text=text + "after `ids train` catches up.")
    elif source.waiting:
        text = f"{waiting} missed this report's scoring and will be in the next digest."
        yield Concern(kind="late", source=name, blind=not batches, text=text)
    elif not batches and not source.last_night:
        yield Concern(kind="silent", source=name, blind=True, text="No logs have ever been accepted.")
    elif not batches and source.last_night and (night.date - source.last_night).days >= settings.silent_days:
        text = f"Silent: no logs since the digest of {source.last_night}. Check the sensor and its delivery."
        yield Concern(kind="silent", source=name, blind=True, text=text)
    for warning in dict.fromkeys(filter(None, (batch.meter_warning for batch in batches))):
        files = [batch.file for batch in batches if batch.meter_warning == warning]
        yield Concern(kind="meter", source=name, text=f"{_some(files)}: {warning}.")
    if source.damaged:
        more = f" There are {len(source.damaged) - 1:,} more like it." if source.damaged[1:] else ""
        yield Concern(kind="damaged", source=name, text=source.damaged[0] + more)
    if files := [batch.file for batch in batches if batch.use == "given-up"]:
        text = f"Given up, and never to be scored: {_some(files)}."
        yield Concern(kind="given-up", source=name, blind=True, text=text)
    if rejected := sum(batch.rows_rejected for batch in batches):
        text = f"{plural(rejected, 'row')} of {rejected + sum(b.rows for b in batches):,} failed validation"
        yield Concern(kind="rejected", source=name, text=f"{text} and went unscored.")


def _of_model(night: Night, source: SourceState, settings: ReportSettings) -> Iterator[Concern]:
    missed = sum(
        (Counter(batch.missed) for batch in night.batches if batch.source == source.name), Counter[str]()
    )
    if missed:
        most = ", ".join(f"{label} {rows:,}" for label, rows in missed.most_common(_NAMED))
        text = (
            f"{plural(missed.total(), 'row')} that the logs label as attacks raised no alert. Most: {most}."
        )
        yield Concern(kind="missed", source=source.name, text=text)
    drifted = [
        batch.file
        for batch in night.batches
        if batch.source == source.name
        and batch.drift
        and batch.drift.drifted >= settings.drifted_share * batch.drift.features
    ]
    if drifted:
        text = (
            f"Ordinary traffic in {_some(drifted)} differs from what the model learnt. Expect more mistakes "
        )
        yield Concern(kind="drift", source=source.name, text=text + "until it is retrained on such traffic.")
    if source.model_days is not None and source.model_days > settings.stale_model_days:
        text = f"The champion, {source.model}, is {source.model_days:,} days old."
        yield Concern(kind="old-model", source=source.name, text=text)
