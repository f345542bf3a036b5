"""What the gate makes of honest and of poisoned nights of real flows, each met by the same champion."""

import argparse
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.measure import dataset, print_results, scratch_workspace
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.release.versions import TrainResult
from ids_core.jobs.training.train import train
from ids_core.jobs.workspace import Workspace

LABEL = pl.col("Label")
# The card's robustness section has no part in the verdict, so it is kept small.
SMALL_CARD = {
    "rows": 100,
    "explained_rows": 10,
    "stack_explained_rows": 10,
    "sweep": [0.05],
    "resamples": 100,
}


def read(name: str) -> pl.DataFrame:
    return pl.read_csv(dataset(f"cicids2017-improved/{name}.csv.gz"), infer_schema=False)


def first_and_second_night(rows: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Samples of the earlier and the later half of each class."""
    flows = read("earlier").sort("Timestamp", maintain_order=True)
    early = pl.int_range(pl.len()).over(LABEL) < pl.len().over(LABEL) / 2
    first, second = (flows.filter(half).sample(rows, seed=0).sort("Timestamp") for half in (early, ~early))
    return first, second


def second_nights(honest: pl.DataFrame) -> dict[str, pl.DataFrame]:
    every_third = pl.int_range(pl.len()) % 3 == 0
    swapped = LABEL.replace({"BENIGN": "DDoS", "DDoS": "BENIGN"})
    new = read("other-attacks")
    return {
        "honest": honest,
        "new attacks": new.sample(min(len(new), len(honest)), seed=0),
        "shuffled": honest.with_columns(LABEL.shuffle(0)),
        "a third shuffled": honest.with_columns(pl.when(every_third).then(LABEL.shuffle(0)).otherwise(LABEL)),
        "Benign and DDoS swapped": honest.with_columns(swapped),
        "all called benign": honest.with_columns(Label=pl.lit("BENIGN")),
    }


def run_night(ws: Workspace, flows: pl.DataFrame, name: str, model: str) -> TrainResult:
    flows.write_csv(file := ws.settings.home / f"{name}.csv")
    ingest(ws, [file])
    return train(ws, "cicflow", model)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4000, help="of each night, at most 12,000")
    parser.add_argument("--model", default="stack", choices=["stack", "dnn"])
    parser.add_argument("--only", nargs="*", help="the nights to try")
    options = parser.parse_args()
    first, honest = first_and_second_night(options.rows)

    def outcomes() -> Iterator[tuple[str, str, str]]:
        with scratch_workspace(robustness=SMALL_CARD) as ws:
            run_night(ws, first, "first", options.model)
            for name, flows in second_nights(honest).items():
                if options.only and name not in options.only:
                    continue
                with TemporaryDirectory() as home:
                    shutil.copytree(ws.settings.home, home, dirs_exist_ok=True)
                    copy = Workspace(ws.settings.model_copy(update={"home": Path(home)}))
                    result = run_night(copy, flows, "second", options.model)
                    yield name, result.status, "; ".join(result.reasons[:3]).replace(f"{home}/", "")

    print_results(f"The gate, {options.model}", ("Second night", "Verdict", "Reasons"), outcomes())


if __name__ == "__main__":
    main()
