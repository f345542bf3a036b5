"""`ids train` and `ids study`."""

import getpass
from enum import StrEnum
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from ids_core.cli.models import Kind, print_standing
from ids_core.cli.output import AsJson, Source, print_json, print_table, progress, say

if TYPE_CHECKING:
    from ids_core.jobs.training.study_record import Scores, Study

app = typer.Typer()
_HEADLINE = (
    ("macro_f1", "macro-F1", ".4f"),
    ("missed_attacks", "missed attacks", ",.0f"),
    ("false_alarms", "false alarms", ",.0f"),
    ("alert_rate", "normal rows that alert", ".1%"),
    ("attack_auc", "AUC on attacks", ".4f"),
)


class RecipeName(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


Recipe = Annotated[RecipeName, typer.Option(help="`paper` trains as the papers do; it is many times slower.")]
Seed = Annotated[
    int | None, typer.Option(min=0, max=2**31 - 1, help="In place of the setting training.seed.")
]


@app.command()
def train(
    source: Source = None,
    model: Annotated[
        Kind | None, typer.Option(help="Only this model; by default, all that the data allow.")
    ] = None,
    recipe: Recipe = RecipeName.DEFAULT,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Train on a source's history, register the models, and promote those that pass the gate."""
    from ids_core.jobs.training import train as job
    from ids_core.jobs.workspace import Workspace

    with progress("Taking a snapshot") as step:
        results = job.train(Workspace(), source, model and model.value, recipe.value, seed, step)
    if as_json:
        print_json(results)
        return
    for result in results:
        print_standing(result)
        figures = (
            f"{title} {result.metrics[name]:{style}}"
            for name, title, style in _HEADLINE
            if name in result.metrics
        )
        say(f"  On held-out rows: {', '.join(figures)}.")
        say(f"  {len(result.features)} features; fitted in {result.seconds.fit:.0f} s. Card: {result.card}")
    for name, reason in {
        name: why for result in results for name, why in result.excluded_features.items()
    }.items():
        say(f"Left out {name}: {reason}.")


@app.command()
def study(
    source: Source = None,
    recipe: Recipe = RecipeName.DEFAULT,
    seed: Seed = None,
    adopt: Annotated[bool, typer.Option("--adopt", help="Train the nightly DNN with what is found.")] = False,
    reset: Annotated[bool, typer.Option("--reset", help="Run no study; drop what was adopted.")] = False,
    as_json: AsJson = False,
) -> None:
    """Screen seven learners, compare treatments of imbalance, and search the DNN's settings."""
    if adopt and reset:
        raise typer.BadParameter("--adopt and --reset contradict each other")
    from ids_core.jobs.intake.sources import choose_source
    from ids_core.jobs.training import adoption
    from ids_core.jobs.training import study as job
    from ids_core.jobs.workspace import Workspace

    ws = Workspace()
    source = choose_source(ws, source)
    if reset:
        adoption.adopt(ws, source, adoption.Adopted(), getpass.getuser())
        if as_json:
            print_json({"source": source, "adopted": False})
        else:
            say(f"{source} trains with the default settings.")
        return
    if adopt:
        job.require_adoptable(recipe.value)
    with progress("Taking a snapshot") as step:
        found = job.study(ws, source, recipe.value, seed, step)
    if adopt:
        job.adopt_study(ws, found, getpass.getuser())
    if as_json:
        print_json(found.model_dump(mode="json") | {"adopted": adopt})
        return
    _print_study(found)
    if adopt:
        say("Adopted: the next retrain uses these settings, and its model must pass the gate.")
    elif recipe is RecipeName.DEFAULT:
        say("To train the nightly DNN so, run this again with --adopt; the results are kept.")


def _print_study(found: "Study") -> None:
    figures = ("Accuracy", "Precision", "Recall", "F1", "Macro-F1", "Macro-AUC")
    simulated = " (SIMULATED)" if found.simulated else ""
    say(f"{found.source}{simulated}: {found.rows:,} rows, {found.recipe} recipe. Means over the folds:\n")
    tests = {name: f"{t.folds_won} (p = {t.p_value:.4f})" for name, t in found.stack_against.items()}
    print_table(
        ("Learner", *figures, "Folds that the stack won on AUC"),
        ((name, *_means(folds), tests.get(name, "")) for name, folds in found.learners.items()),
    )
    say()
    print_table(
        ("The DNN's treatment", "Class thresholds", *figures),
        (
            (each.name, "yes" if each.class_thresholds else "no", *_means([each.scores]))
            for each in found.treatments
        ),
    )
    dnn, losses = found.dnn, [trial.loss for trial in found.trials]
    say(
        f"\n{len(losses)} trials: least validation loss {min(losses):.4f}; the recipe's own, {losses[0]:.4f}."
    )
    say(
        f"Best: layers of {', '.join(map(str, dnn.hidden))}; dropout {max(dnn.dropout, default=0):.2f}; "
        f"learning rate {dnn.learning_rate:.2g}; batch {dnn.batch}; {dnn.loss} loss, "
        f"{'with' if found.class_thresholds else 'without'} class thresholds."
    )
    say(f"Record: {found.record}")


def _means(folds: list["Scores"]) -> list[str]:
    by_figure = zip(*(fold.model_dump().values() for fold in folds), strict=True)
    known = ([value for value in values if value is not None] for values in by_figure)
    return [f"{fmean(values):.4f}" if values else "-" for values in known]
