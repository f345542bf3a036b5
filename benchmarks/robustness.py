"""Robustness of the default models, trained on earlier.csv.gz and attacked on later.csv.gz."""

import argparse
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.measure import dataset, print_results, scratch_workspace
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.intake.rows import iter_file
from ids_core.jobs.training.fit import fit_model
from ids_core.jobs.training.runs import load_candidate, load_fit
from ids_core.jobs.training.snapshot import take_snapshot
from ids_core.jobs.workspace import Workspace
from ids_core.models.detector import Detector
from ids_core.reporting.pages import figure, percent
from ids_core.robustness.assessment import assess_attacks
from ids_core.robustness.records import Hardening, Robustness
from ids_core.robustness.sample import Sample, draw_sample

SOURCE = "cicflow"


def trained_on_earlier(ws: Workspace, model: str, seed: int = 0) -> tuple[Detector, Hardening | None]:
    ingest(ws, [dataset("cicids2017-improved/earlier.csv.gz")])
    run = take_snapshot(ws, SOURCE, [model], seed=seed)
    fit_model(ws, run, model)
    return load_candidate(ws, run, model), load_fit(ws, run, model).hardening


def later_sample(ws: Workspace, detector: Detector, rows: int) -> Sample:
    return draw_sample(detector, iter_file(ws, SOURCE, dataset("cicids2017-improved/later.csv.gz")), rows, 0)


def assessed(model: str, hardening: str, seeds: int, rows: int, queries: int) -> Iterator[Robustness]:
    with scratch_workspace(robustness={"hardening": hardening, "queries": queries}) as ws:
        for seed in range(seeds):
            detector, verdict = trained_on_earlier(ws, model, seed)
            # Another seed than the training's, so the attacker tries no move that hardening drew.
            found, _ = assess_attacks(
                detector, later_sample(ws, detector, rows), ws.settings.robustness, seed + 1000
            )
            yield found.model_copy(update={"hardening": verdict})


def spread(values: list[float], shown: Callable[[float], str] = figure) -> str:
    """The mean over seeds, and their range."""
    mean, least, most = (shown(float(pick(values))) for pick in (np.mean, np.min, np.max))
    return mean if least == most else f"{mean} ({least} to {most})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["dnn", "stack"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rows", type=int, default=20_000, help="at most; later.csv.gz has 10,491")
    parser.add_argument("--queries", type=int, default=60)
    parser.add_argument("--hardening", nargs="+", default=["auto", "off"])
    options = parser.parse_args()
    for model in options.models:
        for hardening in options.hardening:
            runs = list(assessed(model, hardening, options.seeds, options.rows, options.queries))
            applied = sum(bool(run.hardening and run.hardening.applied) for run in runs)
            title = f"{model}, hardening {hardening}: in use with {applied} of {len(runs)} seeds"
            print_results(
                title, ("Attack", "Macro-F1", "Evasion rate", "False-alarm rate"), attack_lines(runs)
            )
            kept = spread([run.metrics()["pgd_macro_f1_kept"] for run in runs], percent)
            print(f"\nPGD keeps {kept} of the clean macro-F1.")
            print_results(
                "Under PGD", ("Class", "Tau", "Sign", "Jaccard", "Stability"), stability_lines(runs)
            )


def attack_lines(runs: list[Robustness]) -> Iterator[list[str]]:
    for attack in runs[0].conditions:
        outcomes = [run.conditions[attack] for run in runs]
        yield [
            attack,
            spread([each.macro_f1 for each in outcomes]),
            spread([each.evasion_rate or 0 for each in outcomes], percent),
            spread([each.false_positive_rate or 0 for each in outcomes], lambda rate: percent(rate, 2)),
        ]


def stability_lines(runs: list[Robustness]) -> Iterator[list[str]]:
    for label in runs[0].fgsm_against_pgd:
        tau, sign, jaccard, stability = (
            [getattr(run.class_stability(label), name) for run in runs]
            for name in ("tau", "sign", "jaccard", "stability")
        )
        yield [label, *(figure(np.mean(values)) for values in (tau, sign, jaccard)), spread(stability)]


if __name__ == "__main__":
    main()
