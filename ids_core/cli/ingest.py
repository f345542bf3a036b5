"""`ids ingest`, and the commands for sources and quarantine."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ids_core.cli.output import AsJson, print_json, print_table, progress, say, warn

if TYPE_CHECKING:
    from ids_core.jobs.intake.ingest import IngestResult

app = typer.Typer()
quarantine = typer.Typer(help="Files that were refused: list, retry or drop them.", no_args_is_help=True)
sources = typer.Typer(help="Sources, and the suite and schema of each.", no_args_is_help=True)
app.add_typer(quarantine, name="quarantine")
app.add_typer(sources, name="sources")

Source = Annotated[str | None, typer.Option(help="The source to add to; by default the format's name.")]
Format = Annotated[
    Literal["cicflow", "linux-process", "zeek", "suricata", "table"] | None,
    typer.Option(help="How to read the files; by default their header decides."),
]
LabelColumn = Annotated[str | None, typer.Option(help="The column that holds each row's class.")]
BenignLabel = Annotated[
    str | None, typer.Option(help="The label that means benign, if not Benign, normal or 0.")
]
Replacement = Annotated[
    Path | None, typer.Option("--use", help="Check this file and put it in its place.", dir_okay=False)
]


@app.command()
def ingest(
    paths: Annotated[list[str], typer.Argument(help="Files, folders or globs.", metavar="PATH...")],
    source: Source = None,
    format: Format = None,
    label_column: LabelColumn = None,
    benign_label: BenignLabel = None,
    as_json: AsJson = False,
) -> None:
    """Validate logs and store them as batches. Exits with 1 if a file is quarantined."""
    from ids_core.jobs.intake.ingest import ingest
    from ids_core.jobs.workspace import Workspace

    with progress("Looking for logs") as step:
        results = ingest(Workspace(), paths, source, format, label_column, benign_label, step)
    _show(results, as_json)


@quarantine.command("list")
def list_files(as_json: AsJson = False) -> None:
    """Show each quarantined file and why it was refused."""
    from ids_core.jobs.workspace import Workspace
    from ids_core.storage.batches import list_quarantined

    held = list_quarantined(Workspace().store)
    if as_json:
        shown = {"id", "file", "source", "ingested_at", "rows_read", "findings"}
        print_json([record.model_dump(include=shown) for record in held])
    elif held:
        rows = ((r.id, f"{r.ingested_at:%Y-%m-%d %H:%M}", r.source, r.findings[0]) for r in held)
        print_table(("Id", "When (UTC)", "Source", "Why"), rows)
    else:
        say("Nothing is in quarantine.")


@quarantine.command()
def retry(
    ids: Annotated[list[str] | None, typer.Argument(help="By default, all.", metavar="[ID]...")] = None,
    source: Source = None,
    format: Format = None,
    label_column: LabelColumn = None,
    benign_label: BenignLabel = None,
    as_json: AsJson = False,
) -> None:
    """Ingest quarantined files again, after a change to a suite, a setting or an option."""
    from ids_core.jobs.intake.ingest import retry
    from ids_core.jobs.workspace import Workspace

    options = {"source": source, "format": format, "label_column": label_column, "benign_label": benign_label}
    with progress("Retrying"):
        results = retry(Workspace(), ids or [], **options)
    _show(results, as_json)


@quarantine.command()
def drop(ids: Annotated[list[str], typer.Argument(metavar="ID...")], as_json: AsJson = False) -> None:
    """Remove quarantine's copy of a file. The file itself is not touched."""
    from ids_core.jobs.intake.quarantine import choose_quarantined, drop
    from ids_core.jobs.workspace import Workspace

    ws = Workspace()
    chosen = choose_quarantined(ws, ids)
    for record in chosen:
        drop(ws, record)
    if as_json:
        print_json([record.id for record in chosen])
    else:
        say("\n".join(f"Dropped {record.file}" for record in chosen))


@sources.command("list")
def list_all(as_json: AsJson = False) -> None:
    """Show each source and what it holds."""
    from ids_core.jobs.intake.sources import summarise_sources
    from ids_core.jobs.workspace import Workspace

    found = summarise_sources(Workspace())
    if as_json:
        print_json(found)
    else:
        rows = (
            (s.name + " (SIMULATED)" * s.simulated, s.format, s.batches, f"{s.rows:,}", f"{s.labelled:,}")
            for s in found
        )
        print_table(("Source", "Format", "Batches", "Rows", "Labelled"), rows)


@sources.command()
def suite(name: str, use: Replacement = None, as_json: AsJson = False) -> None:
    """Give a source its own copy of its Great Expectations suite, and print where to edit it."""
    _locate(name, "suite.json", use, as_json)


@sources.command()
def schema(name: str, use: Replacement = None, as_json: AsJson = False) -> None:
    """Print where to edit the schema of a table source."""
    _locate(name, "schema.json", use, as_json)


def _locate(name: str, file: str, replacement: Path | None, as_json: bool) -> None:
    from ids_core.jobs.intake.sources import editable_file
    from ids_core.jobs.workspace import Workspace

    (print_json if as_json else say)(editable_file(Workspace(), name, file, replacement))


def _show(results: list["IngestResult"], as_json: bool) -> None:
    if as_json:
        print_json(results)
    else:
        print_table(
            ("File", "Source", "Status", "Read", "Accepted", "Rejected", "Labels"),
            (
                (
                    result.file,
                    result.source or "",
                    result.status + " (SIMULATED)" * result.simulated,
                    *(f"{rows:,}" for rows in (result.rows_read, result.rows_accepted, result.rows_rejected)),
                    ", ".join(f"{label} {rows:,}" for label, rows in result.labels.items()) or "none",
                )
                for result in results
            ),
        )
    for result in results:
        if result.status == "quarantined" or (result.status == "accepted" and not as_json):
            for finding in result.findings:
                warn(f"{finding.severity}: {finding}")
    if any(result.status == "quarantined" for result in results):
        raise typer.Exit(1)
