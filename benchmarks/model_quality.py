"""Quality forward in time: trained on earlier.csv.gz, tested on later.csv.gz, over several seeds."""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import dataset, print_results, scratch_workspace
from ids_core.evaluation.assessment import predictions_of
from ids_core.evaluation.metrics import Metrics, measure
from ids_core.evaluation.predictions import Predictions
from ids_core.evaluation.yardstick import YARDSTICK, plain_xgboost
from ids_core.features.fingerprints import row_keys
from ids_core.features.splits import KEY, PARTS, WEIGHT
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.intake.rows import iter_file
from ids_core.jobs.training.fit import fit_model
from ids_core.jobs.training.runs import Run, load_candidate, read_part
from ids_core.jobs.training.snapshot import take_snapshot
from ids_core.jobs.training.training_set import TrainingSet
from ids_core.jobs.workspace import Workspace
from ids_core.sources.schema import LABEL, REJECTED

# Flows of each class in the whole corrected CICIDS2017.
NATURAL = {
    "Benign": 1_582_566,
    "Portscan": 159_066,
    "DoS Hulk": 158_468,
    "DDoS": 95_144,
    "DoS GoldenEye": 7_567,
    "FTP-Patator": 3_972,
    "DoS Slowloris": 3_859,
    "SSH-Patator": 2_961,
    "DoS Slowhttptest": 1_740,
}
HEADINGS = ("Model", "Rows", "Macro-F1", "Its 95% interval", "Missed attacks", "False alarms", "ECE")


def file_rows(ws: Workspace, source: str, file: Path) -> pl.DataFrame:
    return pl.concat(iter_file(ws, source, file)).filter(pl.col(REJECTED).is_null())


def predict(ws: Workspace, run: Run, model: str, rows: pl.DataFrame) -> Predictions:
    fit_model(ws, run, model)
    detector = load_candidate(ws, run, model)
    probabilities = detector.probabilities(detector.encoder.matrix(rows))
    return predictions_of(detector, rows[LABEL], probabilities)


def predict_plainly(ws: Workspace, run: Run, learnt: pl.DataFrame, rows: pl.DataFrame) -> Predictions:
    training = TrainingSet(run, learnt.with_columns(**{WEIGHT: 1.0}))
    probabilities = plain_xgboost(training.real(training.rows), training.encoder.matrix(rows), ws.threads)
    return Predictions.of(run.classes, rows[LABEL], probabilities)


def all_parts(ws: Workspace, run: Run) -> pl.DataFrame:
    return pl.concat(read_part(ws, run, part) for part in PARTS)


def spread(values: list[float], style: str) -> str:
    """The mean over seeds, and their range."""
    mean, least, most = (format(pick(values), style).removesuffix(".0") for pick in (np.mean, min, max))
    return mean if least == most else f"{mean} ({least} to {most})"


def figures(seeds: list[Metrics]) -> list[str]:
    low, high = np.mean([metrics.intervals["macro_f1"] for metrics in seeds], axis=0)
    return [
        spread([metrics.macro_f1 for metrics in seeds], ".3f"),
        f"{low:.3f} to {high:.3f}",
        f"{spread([metrics.missed_attacks for metrics in seeds], '.1f')} of {seeds[0].attacks:,}",
        f"{spread([metrics.false_alarms for metrics in seeds], '.1f')} of {seeds[0].benign_rows:,}",
        spread([metrics.ece for metrics in seeds], ".4f"),
    ]


def views(said: Predictions, labels: pl.Series, novel: np.ndarray) -> Iterator[tuple[str, Metrics]]:
    yield "all", measure(said)
    yield "not in earlier", measure(said.take(novel))
    natural = labels.replace_strict(NATURAL).to_numpy() / np.bincount(said.truth)[said.truth]
    weighted = Predictions.of(said.classes, labels, said.probabilities, said.predicted, said.alert, natural)
    yield "natural mix", measure(weighted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["stack", "dnn", "xgboost"])
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--trials", type=int, default=30, help="of the search for the paper's DNN")
    options = parser.parse_args()
    found: dict[tuple[str, str], list[Metrics]] = defaultdict(list)
    with scratch_workspace(training={"search_trials": options.trials}) as ws:
        source = ingest(ws, [dataset("cicids2017-improved/earlier.csv.gz")])[0].source
        later = file_rows(ws, source, dataset("cicids2017-improved/later.csv.gz"))
        for seed in range(options.seeds):
            run = take_snapshot(ws, source, recipe=options.recipe, seed=seed)
            earlier = all_parts(ws, run)
            novel = ~np.isin(row_keys(later, run.features), earlier[KEY])
            for model in options.models:
                if model != "xgboost":
                    name, said = model, predict(ws, run, model, later)
                elif seed == 0:
                    name, said = YARDSTICK, predict_plainly(ws, run, earlier, later)
                else:
                    continue
                for view, metrics in views(said, later[LABEL], novel):
                    found[name, view].append(metrics)
                print(name, f"seed {seed}", *figures(found[name, "all"][-1:]), sep="; ", file=sys.stderr)
    title = f"The {options.recipe} recipe on later.csv.gz: mean and range of {options.seeds} seeds"
    print_results(title, HEADINGS, ([*key, *figures(seeds)] for key, seeds in found.items()))


if __name__ == "__main__":
    main()
