"""`ids incidents`: list them, read one, give a verdict."""

import getpass
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ids_core.cli.output import AsJson, print_json, print_table, say, warn

if TYPE_CHECKING:
    from ids_core.jobs.nightly.incidents import Stored
    from ids_core.jobs.workspace import Workspace

app = typer.Typer(help="List incidents, read their reports, and give verdicts.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(help="The incident's id, or its first characters.")]


def _fields(ws: "Workspace", stored: "Stored") -> dict[str, Any]:
    from ids_core.jobs.nightly.incidents import IncidentResult

    return {**vars(IncidentResult.of(ws, stored.case)), "date": stored.night, "status": stored.status}


@app.command("list")
def list_(
    date: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Only this night's.")] = None,
    source: Annotated[str | None, typer.Option(help="Only this source's.")] = None,
    status: Annotated[
        Literal["open", "closed", "suppressed", "history", "reviewed"] | None,
        typer.Option(help="Only these."),
    ] = None,
    search: Annotated[str | None, typer.Option(help="Part of a label, an address or a command.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="How many to show.")] = 100,
    as_json: AsJson = False,
) -> None:
    """List incidents, the most severe first."""
    from ids_core.jobs.nightly.incidents import IncidentResult, list_incidents
    from ids_core.jobs.workspace import Workspace
    from ids_core.storage.incidents import Filter

    ws = Workspace()
    wanted = Filter(night=date.date() if date else None, source=source, status=status, search=search)
    total, page = list_incidents(ws, wanted, limit)
    if as_json:
        print_json([_fields(ws, stored) for stored in page])
    elif page:
        results = ((stored, IncidentResult.of(ws, stored.case)) for stored in page)
        print_table(
            ("id", "date", "status", "severity", "label", "who", "alerts", ""),
            (
                (one.id, stored.night or "", stored.status, f"{one.severity:.2f}", *one.cells)
                for stored, one in results
            ),
        )
    else:
        say("No incidents." if wanted == Filter() else "No incidents match.")
    if total > len(page):
        warn(f"note: these are {len(page):,} of {total:,}; --limit shows more")


@app.command()
def show(
    incident: Id,
    rows: Annotated[bool, typer.Option("--rows", help="List where each alert is in the raw logs.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print an incident's report and verdicts."""
    from ids_core.jobs.nightly.incidents import find_incident, incident_rows, read_report
    from ids_core.jobs.workspace import Workspace
    from ids_core.reporting.exports_text import incident_sections

    ws = Workspace()
    stored, verdicts = find_incident(ws, incident)
    case = stored.case
    if rows:
        found = incident_rows(ws, case)
        if as_json:
            print_json(found.to_dicts())
            return
        # Plain lines: laying out a table of a flood's million rows would take minutes.
        say("  ".join(found.columns))
        for row in found.iter_rows():
            say("  ".join("-" if cell is None else " ".join(str(cell).split()) for cell in row))
        return
    report, evidence = read_report(ws, case)
    if as_json:
        print_json(
            {**_fields(ws, stored), "incident": case.incident, "content": report, "verdicts": verdicts}
        )
        return
    say(f"{case.incident.label}: incident {case.incident.id}, {stored.status}")
    sections = incident_sections(case, report, evidence)
    if verdicts:
        sections["Verdicts"] = [str(verdict) for verdict in verdicts]
    for heading, lines in sections.items():
        say("\n  ".join([f"\n{heading}", *(" ".join(line.split()) for line in lines)]))


@app.command()
def verdict(
    incident: Id,
    verdict: Annotated[
        Literal["true-positive", "false-positive", "undecided"],
        typer.Argument(help="undecided withdraws an earlier verdict."),
    ],
    label: Annotated[
        str | None, typer.Option(help="A true positive's class, if the model's is wrong.")
    ] = None,
    by: Annotated[str | None, typer.Option(help="Who gives it; your login name if left out.")] = None,
    note: Annotated[str, typer.Option(help="Why.")] = "",
    as_json: AsJson = False,
) -> None:
    """Label an incident's rows for the next retrain."""
    from ids_core.jobs.nightly.verdicts import give_verdict
    from ids_core.jobs.workspace import Workspace

    given = give_verdict(Workspace(), incident, verdict, getpass.getuser() if by is None else by, label, note)
    if as_json:
        print_json(given)
    elif given.label:
        say(f"{given.incident}: {given.verdict}. The next retrain learns its rows as {given.label}.")
    else:
        say(f"{given.incident} is open again, and its rows carry no verdict.")
