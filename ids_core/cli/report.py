"""`ids report`, and the commands that follow from a digest."""

import getpass
from datetime import datetime
from typing import Annotated

import typer

from ids_core.cli import audit, incidents, suppress
from ids_core.cli.output import AsJson, print_json, print_table, progress, say, warn

app = typer.Typer()
app.add_typer(incidents.app, name="incidents")
app.add_typer(suppress.app, name="suppress")
app.add_typer(audit.app, name="audit")

_LISTED = 30


@app.command()
def report(
    date: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="The digest's date; today, in UTC, if left out."),
    ] = None,
    give_up: Annotated[
        str | None, typer.Option(metavar="BATCH", help="Stop waiting for a batch that can never be scored.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score the batches not yet scored, and publish the night's incidents and digest."""
    with progress("Starting") as step:
        from ids_core.jobs.nightly import report as job
        from ids_core.jobs.nightly.give_up import give_up as give_up_batch
        from ids_core.jobs.workspace import Workspace

        ws = Workspace()
        if give_up:
            give_up_batch(ws, give_up, getpass.getuser())
        night = job.report(ws, date.date() if date else None, step)
    if as_json:
        print_json(night)
    else:
        say(f"{night.date}: {night.headline}\n")
        if night.incidents:
            rows = (
                (one.id, one.decision, f"{one.severity:.2f}", *one.cells) for one in night.incidents[:_LISTED]
            )
            print_table(("id", "decision", "severity", "label", "who", "alerts", ""), rows)
            say(f"and {len(night.incidents) - _LISTED:,} more\n" if night.incidents[_LISTED:] else "")
        say(f"Digest: {night.digest}")
    for concern in night.concerns:
        if concern.kind != "failed":
            warn(f"warning: {concern}")
    if night.final and night.waiting:
        warn(f"note: this digest is final; batches that wait for the next: {night.waiting:,}")
    for failure in night.failures:
        warn(f"error: {failure}")
    if night.failures:
        raise typer.Exit(1)
