"""Explanations of the default models, beside the `shap` library's, with the same 100 background rows."""

import argparse
import copy

import numpy as np
import polars as pl
import shap
import torch

from benchmarks.measure import dataset, print_results, scratch_workspace, timed
from ids_core.explain.deep import explain_network
from ids_core.explain.paths import explain_paths
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.intake.rows import iter_file
from ids_core.jobs.training.fit import fit_model
from ids_core.jobs.training.runs import load_candidate
from ids_core.jobs.training.snapshot import take_snapshot
from ids_core.models.detector import Detector


def network_beside_deep_explainer(detector: Detector, matrix: np.ndarray) -> tuple[str, ...]:
    network, background, few = detector.network, detector.background, matrix[:500]

    def ours(rows: np.ndarray) -> np.ndarray:
        return explain_network(network, rows, background, network.logits(rows).argmax(1)).values

    def theirs(rows: np.ndarray) -> np.ndarray:
        inputs = network.inputs(torch.tensor(rows))
        return explainer.shap_values(inputs, ranked_outputs=1, check_additivity=False)[0][..., 0]

    explainer = shap.DeepExplainer(copy.deepcopy(network.layers), network.inputs(torch.tensor(background)))
    ours(few[:2]), theirs(few[:2])
    our_seconds, values = timed(lambda: ours(matrix), repeats=3)
    their_seconds, by_input = timed(lambda: theirs(few), repeats=3)
    expected = by_input @ np.eye(matrix.shape[1])[network.inputs.owner.numpy()]
    our_rate, their_rate = len(matrix) / our_seconds, len(few) / their_seconds
    return (
        "DNN, beside DeepExplainer",
        f"{their_rate:,.0f} rows/s",
        f"{our_rate:,.0f} rows/s",
        f"{our_rate / their_rate:.0f}x",
        f"largest difference {np.abs(values[: len(few)] - expected).max():.0e}",
    )


def stack_beside_kernel_explainer(detector: Detector, matrix: np.ndarray) -> tuple[str, ...]:
    predict, background, targets = detector.probabilities, detector.background, detector.predict(matrix)

    def theirs() -> np.ndarray:
        # Only the predicted class, which spares KernelExplainer a regression for each of the others.
        explainers = (
            shap.KernelExplainer(
                lambda rows, target=target: predict(rows.astype(np.float32))[:, target], background
            )
            for target in targets
        )
        return np.array([e.shap_values(row, silent=True) for e, row in zip(explainers, matrix, strict=True)])

    np.random.seed(0)
    our_seconds, ours = timed(lambda: explain_paths(predict, matrix, background, targets).values, repeats=3)
    their_seconds, their_values = timed(theirs)
    converged = explain_paths(predict, matrix, background, targets, steps=400_000, flat=0).values
    our_error, their_error = (np.linalg.norm(v - converged, axis=1).mean() for v in (ours, their_values))
    return (
        "Stack, beside KernelExplainer",
        f"{1000 * their_seconds / len(matrix):,.0f} ms a row",
        f"{1000 * our_seconds / len(matrix):,.1f} ms a row",
        f"{their_seconds / our_seconds:.0f}x",
        f"distance from a converged estimate {our_error:.3f}, against {their_error:.3f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stack-rows", type=int, default=10)
    stack_rows = parser.parse_args().stack_rows
    with scratch_workspace() as ws:
        ingest(ws, [dataset("cicids2017-improved/earlier.csv.gz")])
        run = take_snapshot(ws, "cicflow")
        for model in ("dnn", "stack"):
            fit_model(ws, run, model)
        dnn, stack = load_candidate(ws, run, "dnn"), load_candidate(ws, run, "stack")
        rows = pl.concat(iter_file(ws, "cicflow", dataset("cicids2017-improved/later.csv.gz")))
    rows = rows.sample(fraction=1, shuffle=True, seed=0)
    print_results(
        "Explanations",
        ("Model", "Baseline", "Nightshift", "Ratio", "Accuracy"),
        [
            network_beside_deep_explainer(dnn, dnn.encoder.matrix(rows)),
            stack_beside_kernel_explainer(stack, stack.encoder.matrix(rows.head(stack_rows))),
        ],
    )


if __name__ == "__main__":
    main()
