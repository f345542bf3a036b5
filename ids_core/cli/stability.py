"""`ids stability`."""

from typing import TYPE_CHECKING, Any

import typer

from ids_core.cli.models import Model, ModelVersion
from ids_core.cli.output import AsJson, Source, print_json, print_table, progress, say
from ids_core.cli.score import File, model_version, warn_of_rejects

if TYPE_CHECKING:
    from ids_core.robustness.records import Robustness

app = typer.Typer()


@app.command()
def stability(
    file: File,
    source: Source = None,
    model: Model = None,
    version: ModelVersion = None,
    as_json: AsJson = False,
) -> None:
    """Attack a model on a labelled file, and measure how its decisions and explanations hold."""
    with progress("Loading the model") as step:
        from ids_core.jobs.release.stability import attack_file
        from ids_core.jobs.workspace import Workspace

        reading, robustness = attack_file(Workspace(), file, source, model, version, step)
    warn_of_rejects(reading)
    if as_json:
        print_json(_by_condition(robustness))
    else:
        say(f"{model_version(reading)}: attacked {robustness.rows:,} of {reading.rows:,} rows")
        _print_tables(robustness)


def _by_condition(robustness: "Robustness") -> dict[str, Any]:
    """The four conditions, with the checks on PGD inside its own."""
    found = {
        name: outcome.model_dump(exclude=set() if outcome.classes else {"classes"})
        for name, outcome in robustness.conditions.items()
    }
    found["clean"]["rows"] = robustness.rows
    found["pgd"] |= {
        "epsilon": robustness.epsilon,
        "restarts": found.pop("restarts"),
        "query": found.pop("query"),
        "against_fgsm": robustness.fgsm_against_pgd,
        "sweep": [
            {"epsilon": epsilon} | {name: each.model_dump(exclude={"classes"}) for name, each in at.items()}
            for epsilon, at in robustness.sweep.items()
        ],
    }
    absent: dict[str, Any] = {
        "macro_f1": None,
        "false_positive_rate": None,
        "classes": {},
        "note": " ".join(robustness.notes),
    }
    return found | {"realistic": found.get("realistic", absent)}


def _print_tables(robustness: "Robustness") -> None:
    from ids_core.reporting.pages import figure, percent

    outcomes = robustness.conditions
    transfer = "; gradients are those of the stack's network" if robustness.model == "stack" else ""
    say(f"Epsilon {robustness.epsilon:g} of each feature's range{transfer}\n")
    print_table(
        ("Attack", "Macro-F1", "Attacks that alert", "Evasion rate", "False-alarm rate"),
        (
            (
                name,
                figure(each.macro_f1),
                percent(each.attack_recall),
                percent(each.evasion_rate),
                percent(each.false_positive_rate, 2),
            )
            for name, each in outcomes.items()
        ),
    )
    say(f"\nStability of explanations, top {robustness.top_k} features; 1 is no change\n")
    print_table(
        ("Attack", "Class", "Rows", "Tau", "Sign", "Jaccard", "Stability", "95% interval"),
        (
            (
                name,
                label,
                each.rows,
                *map(figure, (each.tau, each.sign, each.jaccard, each.stability)),
                " to ".join(map(figure, each.intervals["stability"])),
            )
            for name, outcome in outcomes.items()
            for label, each in (outcome.classes or {}).items()
        ),
    )
    say()
    print_table(
        ("Epsilon", "Macro-F1, FGSM", "Macro-F1, PGD", "False-alarm rate, PGD"),
        (
            (
                f"{epsilon:g}",
                figure(at["fgsm"].macro_f1),
                figure(at["pgd"].macro_f1),
                percent(at["pgd"].false_positive_rate, 2),
            )
            for epsilon, at in robustness.sweep.items()
        ),
    )
    for note in robustness.notes:
        say(f"\n{note}")
