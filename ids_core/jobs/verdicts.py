"""An analyst's verdicts, and the labels that they give to the next retrain."""

from collections import defaultdict

import polars as pl

from ids_core.jobs.workspace import Workspace
from ids_core.sources.schema import BATCH, LABEL, ROW
from ids_core.storage import incidents
from ids_core.triage.incident import INCIDENT


def verdict_labels(ws: Workspace, source: str) -> pl.DataFrame:
    """The rows of reviewed incidents, with the label that each was given. No other row is ever labelled."""
    labels_by_file: dict[str, dict[str, str]] = defaultdict(dict)
    with ws.database.connect() as connection:
        for incident, rows_key, label in incidents.standing_labels(connection, source):
            labels_by_file[rows_key][incident] = label
    parts = [pl.DataFrame(schema={BATCH: pl.String, ROW: pl.Int64, LABEL: pl.String})]
    for rows_key, labels in labels_by_file.items():
        with ws.store.reading(rows_key) as path:
            reviewed = pl.scan_parquet(path, glob=False).filter(pl.col(INCIDENT).is_in(list(labels)))
            parts.append(reviewed.select(BATCH, ROW, pl.col(INCIDENT).replace(labels).alias(LABEL)).collect())
    return pl.concat(parts).sort(BATCH, ROW)
