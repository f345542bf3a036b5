"""Grouping: incidents from the true labels of real logs, and the time for a million alerts."""

import argparse
from datetime import UTC, datetime

import numpy as np
import polars as pl

from benchmarks.measure import dataset, print_results, scratch_workspace, timed
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.intake.rows import iter_batch
from ids_core.settings.report import ReportSettings
from ids_core.sources import schema
from ids_core.storage.batches import list_batches
from ids_core.triage.grouping import ATTACK, CONFIDENCE, HISTORY, RULE, group_alerts

LOGS = (
    "cicids2017-improved/later.csv.gz",
    "zeek/iot23-malware-34.conn.log.gz",
    *(f"zeek/ctu-host-{host}.conn.log.gz" for host in "abc"),
    "ton-iot/linux-process.csv.gz",
)


def count_incidents(attacks: pl.DataFrame) -> int:
    as_alert = {ATTACK: pl.col(schema.LABEL), CONFIDENCE: 1.0, HISTORY: False, RULE: pl.lit(None, pl.Int64)}
    files = dict.fromkeys(attacks[schema.BATCH].unique(), "log")
    return len(group_alerts(attacks.with_columns(**as_alert), "source", files, ReportSettings()).incidents)


def true_attacks(log: str) -> pl.DataFrame:
    with scratch_workspace() as ws:
        (result,) = ingest(ws, [dataset(log)])
        (batch,) = list_batches(ws.store, str(result.source))
        return pl.concat(iter_batch(ws, batch)).filter(pl.col(schema.LABEL) != schema.BENIGN)


def simulated_attacks(alerts: int, actors: int, targets: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    seconds = pl.duration(seconds=pl.Series(random.integers(0, 86_400, alerts)))
    return (
        pl.DataFrame(schema=schema.ENVELOPE)
        .clear(alerts)
        .with_columns(
            pl.int_range(alerts).alias(schema.ROW),
            (pl.lit(datetime(2026, 3, 1, tzinfo=UTC)) + seconds).alias(schema.TIME),
            pl.format("actor {}", pl.Series(random.integers(0, actors, alerts))).alias(schema.ACTOR),
            pl.format("target {}", pl.Series(random.integers(0, targets, alerts))).alias(schema.TARGET),
            pl.Series(schema.TARGET_PORT, random.integers(1, 65_536, alerts), pl.Int32),
            pl.lit("DDoS").alias(schema.LABEL),
            pl.lit("batch").alias(schema.BATCH),
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alerts", type=int, default=1_000_000)
    size = parser.parse_args().alerts
    nights = {log: true_attacks(log) for log in LOGS}
    nights["SIMULATED flood of one host"] = simulated_attacks(size, size // 2, 1)
    nights["SIMULATED unrelated pairs"] = simulated_attacks(size, size, size)
    rows = []
    for name, attacks in nights.items():
        seconds, incidents = timed(lambda attacks=attacks: count_incidents(attacks))
        rows.append(
            [name, f"{len(attacks):,}", incidents, f"{len(attacks) / incidents:,.0f}", f"{seconds:.2f}"]
        )
    print_results("Grouping", ["Log", "Alerts", "Incidents", "Alerts an incident", "Seconds"], rows)


if __name__ == "__main__":
    main()
