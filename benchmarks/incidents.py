"""A night of 1,000 incidents: scored, grouped, explained, drafted from the template, verified and stored."""

import argparse
import time
from pathlib import Path

import polars as pl

from benchmarks.measure import dataset, print_results, scratch_workspace, timed
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.nightly.report import report
from ids_core.jobs.scoring.score import score_file
from ids_core.jobs.training.train import train
from ids_core.jobs.workspace import Workspace
from ids_core.reporting.night import RECORD, Night
from ids_core.storage import keys


def write_night(ws: Workspace, incidents: int, file: Path) -> None:
    """Real attack flows that the champion flags, each given two hosts of its own so that none are grouped."""
    later, scores = dataset("cicids2017-improved/later.csv.gz"), file.with_name("scores.csv")
    score_file(ws, later, scores)
    flows = pl.read_csv(later, infer_schema=False).filter(pl.read_csv(scores)["alert"].cast(pl.Boolean))
    flows = flows.filter(pl.col("Label") != "BENIGN").drop("Label", "Attempted Category")
    number = pl.int_range(pl.len())
    flows.sample(incidents, seed=0).with_columns(
        pl.format("10.1.{}.{}", number // 250, number % 250 + 1).alias("Src IP"),
        pl.format("10.2.{}.{}", number // 250, number % 250 + 1).alias("Dst IP"),
    ).write_csv(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--incidents", type=int, default=1000)
    parser.add_argument("--model", choices=["stack", "dnn"], default="stack")
    options = parser.parse_args()
    with scratch_workspace(report={"max_incidents": options.incidents}) as ws:
        ingest(ws, [dataset("cicids2017-improved/earlier.csv.gz")])
        train(ws, model=options.model)
        write_night(ws, options.incidents, ws.settings.home / "night.csv")
        ingest(ws, [ws.settings.home / "night.csv"])
        cpu = time.process_time()
        seconds, result = timed(lambda: report(ws))
        cpu = time.process_time() - cpu
        again, _ = timed(lambda: report(ws))
        cases = ws.store.read_record(keys.night(result.date, RECORD), Night).cases
    verified = sum(not case.violations for case in cases)
    print_results(
        "A night's incidents, from batch to digest",
        ["Model", "Incidents", "Verified", "Seconds", "CPU seconds", "Seconds to run it again"],
        [[options.model, len(cases), verified, f"{seconds:.1f}", f"{cpu:.1f}", f"{again:.1f}"]],
    )


if __name__ == "__main__":
    main()
