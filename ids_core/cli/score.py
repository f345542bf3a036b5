"""`ids score` and `ids evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ids_core.cli.models import Model, ModelVersion, print_metrics
from ids_core.cli.output import AsJson, Source, print_json, print_table, progress, say, warn

if TYPE_CHECKING:
    from ids_core.jobs.scoring.score import Reading

app = typer.Typer()
File = Annotated[Path, typer.Argument(help="A log file, in any form that `ids ingest` reads.")]


@app.command()
def score(
    file: File,
    out: Annotated[Path, typer.Option(help="The CSV file to write, with a line for each row.")],
    source: Source = None,
    model: Model = None,
    version: ModelVersion = None,
    as_json: AsJson = False,
) -> None:
    """Score every row of a file with the champion. Nothing is stored."""
    from ids_core.jobs.scoring.score import score_file
    from ids_core.jobs.workspace import Workspace

    with progress("Loading the model") as step:
        scored = score_file(Workspace(), file, out, source, model, version, step)
    reading = scored.reading
    warn_of_rejects(reading)
    if as_json:
        print_json({**asdict(reading), "alerts": scored.alerts, "out": out})
    else:
        say(
            f"{model_version(reading)}: {scored.alerts:,} alerts in {reading.rows:,} rows, "
            f"{reading.rejected:,} rejected. Wrote {out}"
        )


@app.command()
def evaluate(
    file: File,
    source: Source = None,
    model: Model = None,
    version: ModelVersion = None,
    as_json: AsJson = False,
) -> None:
    """Measure the champion on a labelled file."""
    from ids_core.jobs.scoring.score import evaluate_file
    from ids_core.jobs.workspace import Workspace

    with progress("Loading the model") as step:
        found = evaluate_file(Workspace(), file, source, model, version, step)
    reading, metrics = found.reading, found.metrics
    unlabelled = reading.rows - reading.rejected - metrics.rows
    warn_of_rejects(reading)
    if as_json:
        rest = {"unlabelled": unlabelled, "seen_rows": found.seen_rows}
        rest |= found.catches.model_dump() if found.catches else {}
        unseen = found.unseen.flat() if found.unseen else None
        print_json({**asdict(reading), **metrics.model_dump(), **rest, "unseen": unseen})
        return
    left_out = f" ({unlabelled:,} more have no label)" if unlabelled else ""
    say(f"{model_version(reading)} on {metrics.rows:,} rows of {file}{left_out}\n")
    print_metrics(metrics)
    if found.catches and found.catches.recall_at_1_percent is not None:
        say(f"\nAt 1% false alarms it would catch {found.catches.recall_at_1_percent:.1%}. As it is:")
        shares = found.catches.recall_by_label.items()
        print_table(("Attack", "Caught"), ((label, f"{share:.1%}") for label, share in shares))
    if found.unseen and found.seen_rows:
        say(
            f"\n{found.seen_rows:,} rows equal one that the model trained on. On the other "
            f"{found.unseen.rows:,}: macro-F1 {found.unseen.macro_f1:.4f}, {found.unseen.missed_attacks:,} "
            f"missed attacks, {found.unseen.false_alarms:,} false alarms."
        )
    elif found.seen_rows:
        say("\nThe model trained on every one of these rows, so the figures flatter it.")


def model_version(reading: "Reading") -> str:
    return f"{reading.source}-{reading.model} version {reading.version}"


def warn_of_rejects(reading: "Reading") -> None:
    for warning in reading.warnings:
        warn(f"warning: {warning}")
    for reason in reading.reasons:
        warn(f"rejected: {reason}")
    if unnamed := reading.rejected - len(reading.reasons):
        warn(f"rejected: {unnamed:,} more rows; `ids ingest` records the reason for each")
