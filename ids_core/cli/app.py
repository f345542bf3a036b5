"""The entry point: gathers the commands, and turns a refusal into one message and exit status 1."""

import typer

from ids_core.cli import demo, explain, federate, ingest, models, report, score, stability, train, up, verify
from ids_core.cli.output import warn
from ids_core.errors import NightshiftError, StorageError

app = typer.Typer(
    help="Nightshift: validate logs, train detectors, and write the night's incident reports.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (demo, up, ingest, train, score, explain, stability, report, verify, models, federate):
    app.add_typer(group.app)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="ids")
    except (NightshiftError, StorageError, OSError) as error:
        warn(f"error: {error}")
        raise SystemExit(1) from error
