"""From a source's alerts to stored cases: group, gather evidence, and file what triage decided."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import compress

import polars as pl

from ids_core.jobs.audit import SYSTEM, audited
from ids_core.jobs.intake.rows import iter_batch
from ids_core.jobs.nightly.alerts import Scoring
from ids_core.jobs.nightly.anomaly_evidence import anomaly_evidence, events_of
from ids_core.jobs.workspace import Workspace
from ids_core.reporting.exports_text import incident_markdown
from ids_core.reporting.night import ScoredBatch
from ids_core.sources.schema import ACTOR, ANOMALY, BATCH, ROW, TARGET
from ids_core.storage import audit, incidents, keys, nights, suppressions
from ids_core.triage.case import EVIDENCE, MARKDOWN, REPORT, Case
from ids_core.triage.evidence import Evidence
from ids_core.triage.grouping import Grouped, group_alerts
from ids_core.triage.incident import FILE, INCIDENT, Incident
from ids_core.triage.outcome import Triaged
from ids_core.triage.severity import ALL_ACTORS, ALL_TARGETS
from ids_core.triage.suppression import apply_rules

_ROWS_PER_GROUP = 50_000  # of the alerts' file, so that one incident's rows are read without the rest


@dataclass(frozen=True)
class Detected:
    """One source's incidents, with their evidence, ready for drafting."""

    source: str
    batches: list[ScoredBatch]
    problems: list[str]
    rows_key: str
    incidents: list[Incident]
    evidence: list[Evidence]


def detect(
    ws: Workspace, source: str, scoring: Scoring, day: date, progress: Callable[[str], None]
) -> Detected:
    from ids_core.jobs.nightly.drafting import gather_evidence

    progress(f"Grouping the alerts of {source}")
    today = datetime.now(UTC).date()
    with ws.database.connect() as connection:
        rules = [rule for rule in suppressions.rules(connection) if rule.state(today) == "active"]
    files = {batch.id: batch.file for batch in scoring.batches}
    alerts = apply_rules(scoring.read_alerts(ws), source, rules)
    grouped = group_alerts(alerts, source, files, ws.settings.report)
    rows_key = keys.night(day, f"alerts/{source}-{keys.content_id(sorted(files))}.parquet")
    if not (scoring.champion and grouped.incidents):
        return Detected(source, scoring.batches, scoring.problems, rows_key, [], [])

    with ws.store.writing(rows_key) as path:
        located = grouped.alerts.with_columns(pl.col(BATCH).replace(files).alias(FILE))
        located.write_parquet(path, row_group_size=_ROWS_PER_GROUP, metadata={"version": "1"})
    with ws.database.connect() as connection:
        known = incidents.known_fingerprints(connection, (one.fingerprint for one in grouped.incidents))
    simulated = any(batch.simulated for batch in scoring.batches)
    found = [
        one.model_copy(update={"recurring": one.fingerprint in known, "simulated": simulated})
        for one in grouped.incidents
    ]
    rows = _representatives(ws, scoring, grouped)
    odd = pl.Series([_is_anomaly(scoring, one) for one in found])
    named, anomalies = list(compress(found, ~odd)), list(compress(found, odd))
    evidence = gather_evidence(ws, scoring.champion, named, rows.filter(~odd), progress=progress)
    if scoring.watch and anomalies:
        evidence += anomaly_evidence(ws, scoring.watch, anomalies, rows.filter(odd), progress)
    found = named + anomalies
    return Detected(source, scoring.batches, scoring.problems, rows_key, found, evidence)


def _is_anomaly(scoring: Scoring, incident: Incident) -> bool:
    return scoring.watch is not None and incident.label == ANOMALY


def _representatives(ws: Workspace, scoring: Scoring, grouped: Grouped) -> pl.DataFrame:
    """Each incident's representative row, in the incidents' order, with all the hosts that it involves."""
    wanted = pl.DataFrame(
        [(one.id, one.representative.batch, one.representative.row) for one in grouped.incidents],
        schema={INCIDENT: pl.String, BATCH: pl.String, ROW: pl.Int64},
        orient="row",
    )
    odd = {one.representative.batch for one in grouped.incidents if _is_anomaly(scoring, one)}
    by_batch, parts = wanted.partition_by(BATCH, as_dict=True), []
    for manifest in (manifest for manifest in scoring.manifests if (manifest.id,) in by_batch):
        rows = by_batch[manifest.id,][ROW]
        for chunk in filter(len, iter_batch(ws, manifest)):
            parts.append(chunk.filter(chosen := chunk[ROW].is_in(rows.implode())))
            if scoring.watch and manifest.id in odd and chosen.any():
                parts[-1] = parts[-1].with_columns(events_of(scoring.watch, chunk, chosen))
            if chunk[ROW][-1] >= rows.max():
                break
    hosts = grouped.alerts.group_by(INCIDENT).agg(
        pl.col(ACTOR).drop_nulls().unique().alias(ALL_ACTORS),
        pl.col(TARGET).drop_nulls().unique().alias(ALL_TARGETS),
    )
    found = wanted.join(pl.concat(parts, how="diagonal_relaxed"), on=[BATCH, ROW], maintain_order="left")
    return found.join(hosts, on=INCIDENT, maintain_order="left")


def file_cases(ws: Workspace, detected: Detected, triaged: Sequence[Triaged], day: date) -> None:
    """Writes the reports, then commits the batches, incidents, hits and audit entries as one."""
    cases = [
        Case.of(incident, outcome, keys.incident(day, incident.id), detected.rows_key)
        for incident, outcome in zip(detected.incidents, triaged, strict=True)
    ]

    def write(case: Case, outcome: Triaged) -> dict[str, str]:
        texts = {
            EVIDENCE: outcome.evidence.model_dump_json(indent=2),
            REPORT: outcome.report.model_dump_json(indent=2),
            MARKDOWN: incident_markdown(case, outcome.report, outcome.evidence),
        }
        for file, text in texts.items():
            ws.store.write(case.key(file), text)
        return {file: hashlib.sha256(text.encode()).hexdigest() for file, text in texts.items()}

    # Each write mostly waits, for a disk or for S3.
    with ThreadPoolExecutor(min(4 * ws.threads, 10)) as pool:
        hashes = list(pool.map(write, cases, triaged))
    hits: Counter[int] = Counter()
    for incident in detected.incidents:
        if incident.suppressed_by is not None:
            hits[incident.suppressed_by] += incident.alerts
    summaries = [batch.model_dump(mode="json") for batch in detected.batches]
    with audited(ws) as connection:
        nights.add_batches(connection, summaries, quarantined=False)
        nights.set_trouble(connection, detected.source, " ".join(detected.problems[:3]))
        incidents.add(connection, [_row(case) for case in cases])
        suppressions.count_hits(connection, hits)
        audit.append(connection, (audit.Event(SYSTEM, "score-batch", one["id"], one) for one in summaries))
        audit.append(connection, (event for story in map(_stages, cases, triaged, hashes) for event in story))


def _row(case: Case) -> dict[str, object]:
    incident = case.incident
    return {
        **incident.model_dump(include={"id", "fingerprint", "source", "label", "alerts"}),
        "parties": " ".join((*incident.actors, *incident.targets)),
        "severity": case.severity,
        "decision": case.decision,
        "status": case.first_status,
        "record": case.model_dump(mode="json"),
    }


def _stages(case: Case, outcome: Triaged, hashes: dict[str, str]) -> Iterator[audit.Event]:
    def event(stage: str, **detail: object) -> audit.Event:
        return audit.Event(SYSTEM, stage, case.incident.id, detail)

    retrieval = outcome.evidence.retrieval
    yield event("detect", model=case.model, **case.incident.model_dump(exclude={"version", "id", "pivots"}))
    yield event("retrieve", match=retrieval.match, technique=case.technique and case.technique.id)
    yield event("score", arithmetic=outcome.evidence.severity.arithmetic)
    for exchange in outcome.exchanges:
        yield event("prompt", **exchange.model_dump())
    yield event("draft", drafter=case.drafter, fallback=case.fallback, sha256=hashes)
    yield event("verify", violations=case.violations)
    yield event("decide", decision=outcome.decision, suppressed_by=case.incident.suppressed_by)
