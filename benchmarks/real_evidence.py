"""Evidence of real incidents, for the benchmarks of drafting and verification."""

from datetime import UTC, datetime
from pathlib import Path

import polars as pl
from pydantic import TypeAdapter

from benchmarks.measure import dataset, scratch_workspace
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.intake.rows import iter_file
from ids_core.jobs.nightly.evidence import gather_evidence
from ids_core.jobs.release.champion import Champion
from ids_core.jobs.release.stability import assess_robustness, load_robustness
from ids_core.jobs.training.fit import fit_model
from ids_core.jobs.training.runs import load_candidate
from ids_core.jobs.training.snapshot import take_snapshot
from ids_core.jobs.workspace import Workspace
from ids_core.sources.schema import BATCH, REJECTED, ROW
from ids_core.triage.evidence import Evidence
from ids_core.triage.grouping import HISTORY, RULE, group_alerts

# What to train on, what to report on, and how many incidents to keep.
_LOGS = (
    ("cicids2017-improved/earlier.csv.gz", "cicids2017-improved/later.csv.gz", 60),
    ("zeek/iot23-malware-34.conn.log.gz", "zeek/iot23-malware-34.conn.log.gz", 15),
    ("zeek/ctu-host-a.conn.log.gz", "zeek/ctu-host-b.conn.log.gz", 10),
    ("ton-iot/linux-process.csv.gz", "ton-iot/linux-process.csv.gz", 15),
)
_QUICK = {
    "hardening": "off",
    "rows": 300,
    "explained_rows": 180,
    "resamples": 100,
    "restarts": 1,
    "queries": 2,
}
_STORED = TypeAdapter(list[Evidence])


def real_evidence(cache: Path | None = None) -> list[Evidence]:
    """Trains a network on each kind of log, unless `cache` holds an earlier run's evidence."""
    if cache and cache.exists():
        return _STORED.validate_json(cache.read_bytes())
    evidence = []
    for history, night, count in _LOGS:
        with scratch_workspace(threads=1, robustness=_QUICK) as ws:
            evidence += _evidence(ws, dataset(history), dataset(night), count)
    if cache:
        cache.write_bytes(_STORED.dump_json(evidence))
    return evidence


def _evidence(ws: Workspace, history: Path, night: Path, count: int) -> list[Evidence]:
    source = ingest(ws, [history])[0].source
    run = take_snapshot(ws, source, models=("dnn",))
    fit_model(ws, run, "dnn")
    assess_robustness(ws, run, "dnn")
    detector = load_candidate(ws, run, "dnn")
    champion = Champion(detector, f"{source}-dnn", 1, datetime.now(UTC), load_robustness(ws, run, "dnn"))

    rows = pl.concat(iter_file(ws, source, night)).filter(pl.col(REJECTED).is_null())
    alerts = rows.hstack(detector.score(rows)).filter("alert")
    alerts = alerts.with_columns(**{BATCH: pl.lit("night"), HISTORY: False, RULE: pl.lit(None, pl.Int64)})
    # A night has few incidents. Grouping it a slice at a time gives many, each with its own row and times.
    incidents = [
        incident
        for part in alerts.iter_slices(max(1, len(alerts) // count))
        for incident in group_alerts(part, source, {"night": night.name}, ws.settings.report).incidents
    ]
    incidents = pl.Series(incidents, dtype=pl.Object).sample(min(count, len(incidents)), seed=0).to_list()
    wanted = pl.DataFrame({ROW: [incident.representative.row for incident in incidents]})
    return gather_evidence(ws, champion, incidents, wanted.join(rows, on=ROW, maintain_order="left"))
