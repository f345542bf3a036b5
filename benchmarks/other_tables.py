"""The default stack beside plain XGBoost on the other labelled logs, with the same features and split."""

import argparse
from collections.abc import Iterator

from benchmarks.measure import dataset, print_results, scratch_workspace
from benchmarks.model_quality import predict, predict_plainly
from ids_core.evaluation.metrics import measure
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.training.runs import read_part
from ids_core.jobs.training.snapshot import take_snapshot

LOGS = {
    "flows": ["cicids2017-improved/earlier.csv.gz", "cicids2017-improved/other-attacks.csv.gz"],
    "process": ["ton-iot/linux-process.csv.gz"],
    "disk": ["ton-iot/linux-disk.csv.gz"],
    "modbus": ["ton-iot/modbus-with-time.csv.gz"],
    "netflow": ["netflow/nf-bot-iot-v2.csv.gz"],
}
HEADINGS = (
    "Log",
    "Classes",
    "Features",
    "Test rows",
    "Macro-F1: stack",
    "XGBoost",
    "Accuracy: stack",
    "XGBoost",
)


def compared(log: str, recipe: str, rows: int) -> Iterator[object]:
    with scratch_workspace(training={"max_rows": rows}) as ws:
        source = ingest(ws, [dataset(name) for name in LOGS[log]])[0].source
        run = take_snapshot(ws, source, recipe=recipe)
        test = read_part(ws, run, "test")
        stack = measure(predict(ws, run, "stack", test))
        plain = measure(predict_plainly(ws, run, read_part(ws, run, "train"), test))
    yield from (log, len(run.classes), len(run.features), f"{len(test):,}")
    yield from (f"{x:.3f}" for x in (stack.macro_f1, plain.macro_f1, stack.accuracy, plain.accuracy))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", nargs="+", choices=LOGS, default=list(LOGS))
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--rows", type=int, default=400_000, help="at most, from each log")
    options = parser.parse_args()
    lines = [list(compared(log, options.recipe, options.rows)) for log in options.logs]
    print_results(f"The {options.recipe} recipe on each run's test rows", HEADINGS, lines)


if __name__ == "__main__":
    main()
