"""`ids explain`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ids_core.cli.models import Model, ModelVersion
from ids_core.cli.output import AsJson, Source, print_json, progress, say
from ids_core.cli.score import File, model_version, warn_of_rejects

app = typer.Typer()


@app.command()
def explain(
    file: File,
    out: Annotated[
        Path, typer.Option(help="The CSV file to write: a line for each row, a column for each feature.")
    ],
    source: Source = None,
    model: Model = None,
    version: ModelVersion = None,
    as_json: AsJson = False,
) -> None:
    """Write each row's SHAP values for its predicted class. For many rows, `--model dnn` is far quicker."""
    with progress("Loading the model") as step:
        from ids_core.jobs.scoring.explain import explain_rows
        from ids_core.jobs.scoring.score import score_file
        from ids_core.jobs.workspace import Workspace

        reading = score_file(Workspace(), file, out, source, model, version, step, explain_rows).reading
    warn_of_rejects(reading)
    if as_json:
        print_json({**asdict(reading), "out": out})
    else:
        say(f"{model_version(reading)}: explained {reading.rows - reading.rejected:,} rows. Wrote {out}")
