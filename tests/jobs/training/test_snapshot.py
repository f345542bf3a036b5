from datetime import date

import polars as pl
import pytest

from ids_core.demo.simulate import simulate_flows
from ids_core.errors import NightshiftError
from ids_core.features.splits import PARTS, VERDICT
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.training import labelled, snapshot
from ids_core.jobs.training.runs import read_part
from ids_core.jobs.training.snapshot import take_snapshot
from ids_core.sources.schema import BATCH, BENIGN, LABEL, ROW
from ids_core.storage.batches import list_batches
from tests.trained import tiny_workspace


def arrive(ws, day, change=lambda flows: flows, rows=400, labelled=True):
    file = ws.settings.home / f"day{day}.csv"
    change(simulate_flows(rows, day, day=date(2026, 1, day), labelled=labelled)).write_csv(file)
    [result] = ingest(ws, [file])
    assert result.status == "accepted", result.findings
    return list_batches(ws.store, "cicflow")[-1]


def all_rows(ws, run):
    return pl.concat(read_part(ws, run, part) for part in PARTS)


def test_only_new_labels_or_settings_make_a_new_run(workspace):
    arrive(workspace, 1)
    first = take_snapshot(workspace, "cicflow")
    assert {"Flow ID", "Src IP", "Src Port", "Timestamp"} <= first.excluded.keys()
    arrive(workspace, 2, labelled=False)
    assert take_snapshot(workspace, "cicflow", ["dnn"]).id == first.id
    assert take_snapshot(workspace, "cicflow", seed=1).id != first.id
    arrive(workspace, 3)
    assert len(take_snapshot(workspace, "cicflow").batches) == 2


def test_a_night_reads_only_its_own_batch_and_stays_under_the_cap(home, monkeypatch):
    ws = tiny_workspace(home, max_rows=300)
    old = arrive(ws, 1)
    take_snapshot(ws, "cicflow")
    new, read, iter_batch = arrive(ws, 2), [], labelled.iter_batch
    monkeypatch.setattr(
        labelled, "iter_batch", lambda ws, batch: read.append(batch.id) or iter_batch(ws, batch)
    )
    run = take_snapshot(ws, "cicflow")
    assert read == [new.id]
    assert (len(all_rows(ws, run)), sum(run.labels.values())) == (300, 800)
    assert set(all_rows(ws, run)[BATCH]) == {old.id, new.id}

    monkeypatch.setattr(snapshot, "distrusted_batches", lambda ws, source: {new.id})
    assert set(all_rows(ws, take_snapshot(ws, "cicflow"))[BATCH]) == {old.id}


def test_verdicts_label_rows_overrule_labels_and_are_learnt(workspace, monkeypatch):
    old, new = arrive(workspace, 1), arrive(workspace, 2, labelled=False)
    verdicts = pl.DataFrame(
        {BATCH: [old.id, new.id, new.id], ROW: [7, 3, 4], LABEL: ["Worm", BENIGN, "Worm"]}
    )
    monkeypatch.setattr(snapshot, "verdict_labels", lambda ws, source: verdicts)
    run = take_snapshot(workspace, "cicflow")
    reviewed = read_part(workspace, run, "train").filter(VERDICT).select(BATCH, ROW, LABEL)
    assert sorted(reviewed.rows()) == sorted(verdicts.rows())
    assert (len(all_rows(workspace, run)), run.verdict_rows) == (402, 3)


def test_a_column_that_one_batch_lacks_is_left_out_and_the_file_named(workspace):
    arrive(workspace, 1)
    arrive(workspace, 2, lambda flows: flows.drop("ICMP Code"))
    assert take_snapshot(workspace, "cicflow").excluded["ICMP Code"].endswith("day2.csv")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda flows: flows.drop("Label"), "no labelled rows"),
        (lambda flows: flows.filter(pl.col("Label") == "BENIGN"), "only one class, Benign"),
        (lambda flows: flows.filter(pl.col("Label") != "BENIGN"), "no benign rows"),
        (lambda flows: flows.group_by("Label").head(3), "too few distinct labelled rows"),
    ],
)
def test_labels_that_cannot_train_a_classifier_are_refused(workspace, change, message):
    arrive(workspace, 1, change)
    with pytest.raises(NightshiftError, match=message):
        take_snapshot(workspace, "cicflow")


def test_the_modbus_clock_is_left_out_under_any_name(workspace, datasets):
    table = pl.read_csv(datasets / "ton-iot/modbus-with-time.csv.gz").gather_every(5)
    file = workspace.settings.home / "sensor.csv"
    table.rename({"ts": "FC5", "date": "FC6", "time": "FC7"}).write_csv(file)
    run = take_snapshot(workspace, ingest(workspace, [file])[0].source)
    assert [column.name[:3] for column in run.features] == ["FC1", "FC2", "FC3", "FC4"]
    assert {"FC5", "FC6", "FC7"} <= run.excluded.keys()
