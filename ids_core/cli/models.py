"""`ids models`: the registered versions, and moving the champion by hand."""

import getpass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from ids_core.cli.output import AsJson, Source, print_json, print_table, say

if TYPE_CHECKING:
    from ids_core.evaluation.metrics import Metrics
    from ids_core.jobs.release.versions import TrainResult
    from ids_core.jobs.workspace import Workspace


class Kind(StrEnum):
    STACK = "stack"
    DNN = "dnn"
    ANOMALY = "anomaly"
    FEDERATED = "federated"


Model = Annotated[
    Kind | None, typer.Option(help="The model; by default the stack, or else the one there is.")
]
ModelVersion = Annotated[int | None, typer.Option(min=1, help="A version to use in place of the champion.")]
Reason = Annotated[str, typer.Option(help="Why, for the audit trail.")]

models = typer.Typer(help="List, inspect, promote and roll back model versions.", no_args_is_help=True)
app = typer.Typer()
app.add_typer(models, name="models")


@models.command("list")
def list_versions(
    source: Annotated[str | None, typer.Option(help="Only this source.")] = None,
    model: Annotated[Kind | None, typer.Option(help="Only this model.")] = None,
    as_json: AsJson = False,
) -> None:
    """Every registered version, and which are champions."""
    from ids_core.jobs.nightly.catalogue import list_models
    from ids_core.jobs.workspace import Workspace

    found = list_models(Workspace(), source, model)
    if as_json:
        print_json(found)
    elif not found:
        say("No model is registered yet. Run `ids train`.")
    else:
        rows = (
            (
                each.name + (" (SIMULATED)" if each.simulated else ""),
                each.version,
                "CHAMPION" if each.champion else "replaced" if each.status == "promoted" else each.status,
                each.recipe,
                _figure(each.macro_f1),
                f"{each.created_at:%Y-%m-%d %H:%M}",
            )
            for each in found
        )
        print_table(("Model", "Version", "Status", "Recipe", "Macro-F1", "Registered (UTC)"), rows)


@models.command()
def show(
    version: Annotated[int | None, typer.Argument(min=1, help="By default, the champion.")] = None,
    source: Source = None,
    model: Model = None,
    as_json: AsJson = False,
) -> None:
    """A version's figures, the gate's verdict, and where its card is."""
    from ids_core.evaluation.metrics import Metrics
    from ids_core.jobs.nightly.catalogue import show_model

    result, record = show_model(*_open(source), model, version)
    if as_json:
        print_json(result.model_dump() | record.model_dump(exclude={"version"}))
        return
    print_standing(result)
    say(f"\nRecipe {record.recipe}; {len(record.batches):,} batches; {len(record.features)} features.\n")
    if record.metrics.keys() >= Metrics.model_fields.keys():
        print_metrics(Metrics.model_validate(record.metrics))
    else:
        print_table(("Figure", "Value"), ((name, f"{value:.6g}") for name, value in result.metrics.items()))
    say(f"\nCard: {result.card}")


@models.command()
def promote(
    version: Annotated[int, typer.Argument(min=1, help="The version to make champion.")],
    source: Source = None,
    model: Model = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """Make a version the champion, whatever the gate said."""
    from ids_core.jobs.release import versions

    result = versions.promote(*_open(source), model, version, getpass.getuser(), reason)
    (print_json if as_json else print_standing)(result)


@models.command()
def rollback(
    source: Source = None, model: Model = None, reason: Reason = "", as_json: AsJson = False
) -> None:
    """Go back to the champion before this one."""
    from ids_core.jobs.release import versions

    result = versions.roll_back(*_open(source), model, getpass.getuser(), reason)
    (print_json if as_json else print_standing)(result)


def print_metrics(metrics: "Metrics") -> None:
    low, high = metrics.intervals["macro_f1"]
    say(f"Macro-F1        {metrics.macro_f1:.4f} (95%: {low:.4f} to {high:.4f})")
    say(f"Accuracy        {metrics.accuracy:.4f}")
    say(f"Missed attacks  {metrics.missed_attacks:,} of {metrics.attacks:,}")
    rate = "" if metrics.false_positive_rate is None else f" ({metrics.false_positive_rate:.3%})"
    say(f"False alarms    {metrics.false_alarms:,} of {metrics.benign_rows:,} benign rows{rate}")
    say(f"Calibration     ECE {metrics.ece:.4f}, Brier {metrics.brier:.4f}\n")
    print_table(
        ("Class", "Rows", "Alerts", "Precision", "Recall", "F1", "AUC"),
        (
            (name, f"{of.rows:,}", f"{of.alerts:,}", *map(_figure, (of.precision, of.recall, of.f1, of.auc)))
            for name, of in metrics.classes.items()
        ),
    )


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def print_standing(result: "TrainResult") -> None:
    standing = "is the champion" if result.promoted else "is not the champion"
    simulated = " (SIMULATED)" if result.simulated else ""
    say(f"{result.source}-{result.model} version {result.version}{simulated} {standing}.")
    for reason in result.reasons:
        say(f"  - {reason}")


def _open(source: str | None) -> tuple["Workspace", str]:
    from ids_core.jobs.intake.sources import choose_source
    from ids_core.jobs.workspace import Workspace

    ws = Workspace()
    return ws, choose_source(ws, source)
