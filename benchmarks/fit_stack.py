"""Fitting and scoring the default stack, beside the paper's recipe written directly on the libraries."""

import argparse

import numpy as np

from benchmarks.measure import dataset, print_results, scratch_workspace, timed
from benchmarks.model_quality import all_parts, file_rows
from benchmarks.paper_stack import PaperStack
from ids_core.evaluation.metrics import macro_f1
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.training.fit import fit_model
from ids_core.jobs.training.runs import load_candidate
from ids_core.jobs.training.snapshot import take_snapshot
from ids_core.jobs.training.training_set import TrainingSet
from ids_core.sources.schema import LABEL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=25_000, help="at most; earlier.csv.gz has 24,473")
    parser.add_argument("--scored", type=int, default=200_000, help="rows to score in memory")
    options = parser.parse_args()
    with scratch_workspace(training={"max_rows": options.rows}) as ws:
        source = ingest(ws, [dataset("cicids2017-improved/earlier.csv.gz")])[0].source
        later = file_rows(ws, source, dataset("cicids2017-improved/later.csv.gz"))
        run = take_snapshot(ws, source)
        our_fit, _ = timed(lambda: fit_model(ws, run, "stack"))
        ours, training = load_candidate(ws, run, "stack"), TrainingSet(run, all_parts(ws, run))
    rows = training.real(training.rows)
    their_fit, theirs = timed(lambda: PaperStack(rows.matrix, rows.labels, ws.threads))

    matrix = ours.encoder.matrix(later)
    many = matrix[np.random.default_rng(0).integers(len(matrix), size=options.scored)]
    lines, rates = [], []
    for name, model, fit in (("the paper's recipe", theirs, their_fit), ("the default", ours, our_fit)):
        rates.append(len(many) / timed(lambda model=model: model.probabilities(many), repeats=3)[0])
        predicted = np.array(run.classes)[model.probabilities(matrix).argmax(axis=1)]
        quality = macro_f1(later[LABEL].to_numpy().astype(str), predicted)
        lines.append((name, f"{fit:.1f} s", f"{rates[-1]:,.0f}", f"{quality:.3f}"))
    lines.append(("ratio", f"{their_fit / our_fit:.1f}x", f"{rates[1] / rates[0]:.1f}x", ""))
    headings = ("Stack", "Fit", "Rows scored a second", "Macro-F1 on later.csv.gz")
    print_results(f"The stack, fitted to {len(rows):,} rows", headings, lines)


if __name__ == "__main__":
    main()
