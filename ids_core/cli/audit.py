"""`ids audit`: read and check the audit trail."""

import json
import textwrap
from typing import Annotated

import typer

from ids_core.cli.output import AsJson, print_json, print_table, say

app = typer.Typer(help="Read and check the audit trail.", no_args_is_help=True)


@app.command()
def verify(as_json: AsJson = False) -> None:
    """Find entries that were edited, removed or cut off. Exits with 1 if there are any."""
    from ids_core.jobs.audit import verify_audit
    from ids_core.jobs.workspace import Workspace

    check = verify_audit(Workspace())
    if as_json:
        print_json({"intact": not check.problems, **vars(check)})
    elif check.problems:
        say("\n  ".join(["The audit trail is broken:", *check.problems]))
    else:
        say(f"The audit trail is intact. Entries: {check.entries:,}")
    if check.problems:
        raise typer.Exit(1)


@app.command("list")
def list_(
    subject: Annotated[
        str | None, typer.Argument(help="An incident's whole id, a batch's, or a date.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="How many of the last entries to show.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List the last entries. With --json, each has its whole detail."""
    from ids_core.jobs.audit import list_entries
    from ids_core.jobs.workspace import Workspace

    entries = list_entries(Workspace(), subject, limit)
    if as_json:
        print_json(entries)
        return
    names = "number", "at", "actor", "action", "subject"
    rows = ([*map(entry.get, names), textwrap.shorten(json.dumps(entry["detail"]), 80)] for entry in entries)
    print_table((*names, "detail"), rows)
