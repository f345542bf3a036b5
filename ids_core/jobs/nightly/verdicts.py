"""An analyst's verdicts, and the labels that they give to the next retrain."""

from collections import defaultdict
from datetime import UTC, datetime

import polars as pl

from ids_core.errors import NightshiftError
from ids_core.jobs.audit import audited
from ids_core.jobs.workspace import Workspace
from ids_core.sources.schema import ANOMALY, BATCH, BENIGN, LABEL, ROW
from ids_core.storage import audit, incidents
from ids_core.storage.batches import list_batches
from ids_core.triage.anomalies import CONFIRMED
from ids_core.triage.incident import INCIDENT


def give_verdict(
    ws: Workspace,
    incident: str,
    verdict: incidents.Finding,
    analyst: str,
    label: str | None = None,
    note: str = "",
) -> incidents.Verdict:
    """`label` corrects a true positive's class. "undecided" withdraws an earlier verdict."""
    if not analyst.strip():
        raise NightshiftError("a verdict needs the name of whoever gives it")
    if label is not None and verdict != "true-positive":
        raise NightshiftError("only a true positive takes a label")
    with ws.database.connect() as connection:
        found = incidents.find(connection, incident)
    if verdict != "undecided" and found.record["incident"]["shape"] == "scattered":
        raise NightshiftError(f"{found.id} gathers unrelated alerts, and one verdict cannot label them all")
    if verdict == "true-positive":
        unnamed = CONFIRMED if found.label == ANOMALY else found.label
        label = unnamed if label is None else _attack_class(ws, found.source, label)
    elif verdict == "false-positive":
        label = BENIGN
    given = incidents.Verdict(found.id, verdict, label, analyst, note, datetime.now(UTC))
    with audited(ws) as connection:
        incidents.add_verdict(connection, given)
        detail = {"verdict": verdict, "label": label, "note": note, "rows": found.alerts}
        audit.append(connection, [audit.Event(analyst, "verdict", found.id, detail)])
    return given


def _attack_class(ws: Workspace, source: str, label: str) -> str:
    """The source's own spelling, so that "ddos" does not become a class beside "DDoS"."""
    label = label.strip()
    if label.casefold() in ("", "normal", BENIGN.casefold()):
        raise NightshiftError(f"{label!r} names no attack; for harmless rows the verdict is false-positive")
    known = {name.casefold(): name for batch in list_batches(ws.store, source) for name in batch.labels}
    return known.get(label.casefold(), label)


def verdict_labels(ws: Workspace, source: str) -> pl.DataFrame:
    """The rows of reviewed incidents, with the label that each was given. No other row is ever labelled."""
    labels_by_file: dict[str, dict[str, str]] = defaultdict(dict)
    with ws.database.connect() as connection:
        for incident, rows_key, label in incidents.standing_labels(connection, source):
            labels_by_file[rows_key][incident] = label
    parts = [pl.DataFrame(schema={BATCH: pl.String, ROW: pl.Int64, LABEL: pl.String})]
    for rows_key, labels in labels_by_file.items():
        with ws.store.reading(rows_key) as path:
            reviewed = pl.scan_parquet(path, glob=False).filter(pl.col(INCIDENT).is_in(list(labels)))
            parts.append(reviewed.select(BATCH, ROW, pl.col(INCIDENT).replace(labels).alias(LABEL)).collect())
    return pl.concat(parts).sort(BATCH, ROW)
