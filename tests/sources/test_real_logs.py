"""Every real log, against a count made with the standard library alone."""

import csv
import gzip
import json
import re
from collections import Counter

import pyarrow.parquet as pq
import pytest

from ids_core.jobs.intake.ingest import ingest

UNLABELLED = (None, "NeedManualLabel", "Background")


def written_labels(path):
    """One label for each row, as the file has it."""
    if path.suffix == ".parquet":
        return pq.read_table(path)[" Label"].to_pylist()
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    lines = [line.rstrip("\r") for line in content.decode("utf-8-sig").split("\n") if line]
    if lines[0].startswith("{"):
        return [r.get(" Label") for r in map(json.loads, lines) if r.get("event_type", "flow") == "flow"]
    if lines[0].startswith("#"):
        pairs = (line.split()[-2:] for line in lines if not line.startswith("#"))
        return [detail if label == "Malicious" else label for label, detail in pairs]
    rows = csv.DictReader(lines)
    column = next((n for n in ("type", "Attack", "Label", " Label", "label") if n in rows.fieldnames), None)
    return [row[column] if column else None for row in rows]


def comparable(label):
    return re.sub(r"[^a-z0-9]", "", label.lower()).replace("normal", "benign")


@pytest.mark.parametrize(
    "folder", ["cicids2017-improved", "cicflow-dialects", "ton-iot", "zeek", "suricata", "netflow"]
)
def test_real_logs_are_accepted_with_the_right_counts(datasets, workspace, folder):
    paths = [path for path in sorted((datasets / folder).iterdir()) if path.suffix != ".txt"]
    for number, path in enumerate(paths):
        (result,) = ingest(workspace, [path], source=f"table{number}" if folder == "ton-iot" else None)
        labels = written_labels(path)
        expected = {
            comparable(label): rows for label, rows in Counter(labels).items() if label not in UNLABELLED
        }
        assert (result.status, result.rows_read) == ("accepted", len(labels)), path
        assert result.rows_rejected == ("cut-off" in path.name), path
        assert {comparable(label): rows for label, rows in result.labels.items()} == expected, path
    assert paths
