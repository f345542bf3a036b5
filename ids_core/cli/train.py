"""`ids train`."""

from enum import StrEnum
from typing import Annotated

import typer

from ids_core.cli.models import Kind, print_standing
from ids_core.cli.output import AsJson, Source, print_json, progress, say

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
    from ids_core.jobs import train as job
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
