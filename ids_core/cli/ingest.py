"""`ids ingest`, and the commands for sources and quarantine."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ids_core.cli.output import AsJson, print_json, print_table, progress, warn

if TYPE_CHECKING:
    from ids_core.jobs.ingest import IngestResult

app = typer.Typer()

Source = Annotated[str | None, typer.Option(help="The source to add to; by default the format's name.")]
Format = Annotated[
    Literal["cicflow", "linux-process", "zeek", "suricata", "table"] | None,
    typer.Option(help="How to read the files; by default their header decides."),
]
LabelColumn = Annotated[str | None, typer.Option(help="The column that holds each row's class.")]
BenignLabel = Annotated[
    str | None, typer.Option(help="The label that means benign, if not Benign, normal or 0.")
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
    from ids_core.jobs.ingest import ingest
    from ids_core.jobs.workspace import Workspace

    with progress("Looking for logs") as step:
        results = ingest(Workspace(), paths, source, format, label_column, benign_label, step)
    _show(results, as_json)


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
    for finding in (
        finding for result in results if result.status != "duplicate" for finding in result.findings
    ):
        if finding.severity == "error" or not as_json:
            warn(f"{finding.severity}: {finding}")
    if any(result.status == "quarantined" for result in results):
        raise typer.Exit(1)
