"""Trains on the Zeek logs of hosts a and b and tests on host c, with and without the context features."""

import argparse
import gzip
from pathlib import Path

import polars as pl
from sklearn.metrics import confusion_matrix, f1_score
from xgboost import XGBClassifier

from benchmarks.measure import dataset, print_results, scratch_workspace
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.intake.rows import iter_file
from ids_core.jobs.intake.sources import source_schema
from ids_core.jobs.training.fit import fit_fold, fit_model
from ids_core.jobs.training.runs import load_candidate
from ids_core.jobs.training.snapshot import take_snapshot
from ids_core.jobs.workspace import Workspace
from ids_core.sources.format import CONTEXT
from ids_core.sources.schema import BENIGN, LABEL

_DIRECTION = slice(12, 14)  # local_orig and local_resp, which give the label away in these captures


def without_direction(host: str, folder: Path) -> Path:
    path = folder / f"{host}.conn.log"
    with gzip.open(dataset(f"zeek/ctu-host-{host}.conn.log.gz"), "rt") as log, path.open("w") as blanked:
        for line in log:
            fields = line.split("\t")
            if not line.startswith("#"):
                fields[_DIRECTION] = "-", "-"
            blanked.write("\t".join(fields))
    return path


def labelled(ws: Workspace, *paths: Path) -> pl.DataFrame:
    return pl.concat(rows for path in paths for rows in iter_file(ws, "zeek", path)).drop_nulls(LABEL)


def plain_xgboost(ws: Workspace, train: pl.DataFrame, test: pl.DataFrame) -> pl.Series:
    left_out = {*ws.settings.training.leave_out, "local_orig", "local_resp"}
    names = [column.name for column in source_schema(ws, "zeek").features if column.name not in left_out]
    both = pl.concat([train, test]).select(names)
    matrix = both.to_dummies([name for name in names if both[name].dtype == pl.String]).to_numpy()
    model = XGBClassifier(n_jobs=ws.threads).fit(matrix[: train.height], train[LABEL] != BENIGN)
    return pl.Series(model.predict(matrix[train.height :]) == 1)


def measure(with_context: bool, models: list[str]) -> list[list[object]]:
    leave_out = [] if with_context else [column.name for column in CONTEXT]
    with scratch_workspace(training={"leave_out": leave_out}) as ws:
        a, b, c = (without_direction(host, ws.settings.home) for host in "abc")
        ingest(ws, [a, b])
        test = labelled(ws, c)
        alerts = {"XGBoost with its defaults": plain_xgboost(ws, labelled(ws, a, b), test)}
        run = take_snapshot(ws, "zeek", models)
        for model in models:
            for fold in range(run.folds if model == "stack" else 0):
                fit_fold(ws, run, fold)
            fit_model(ws, run, model)
            alerts[model] = load_candidate(ws, run, model).score(test)["alert"]
    truth, results = test[LABEL] != BENIGN, []
    for model, alert in alerts.items():
        _, false_alarms, missed, _ = confusion_matrix(truth, alert).ravel()
        results.append(
            [model, "yes" if with_context else "no", f"{f1_score(truth, alert):.4f}", missed, false_alarms]
        )
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["stack", "dnn"])
    models = parser.parse_args().models
    headings = ("Model", "Context", "F1", "Missed attacks", "False alarms")
    print_results(
        "Zeek: hosts a and b to host c", headings, [*measure(True, models), *measure(False, models)]
    )


if __name__ == "__main__":
    main()
