import gzip
import json
import zipfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from ids_core.errors import InputError, NightshiftError
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.intake.rows import frame_rows, iter_batch, iter_file
from ids_core.jobs.intake.sources import choose_source, list_sources, source_schema
from ids_core.jobs.workspace import Workspace
from ids_core.sources.fingerprint import fingerprint
from ids_core.storage import batches, keys
from ids_core.storage.batches import list_batches, list_quarantined
from tests.logs import connections, eve_event, flows, json_lines, save, table, with_cell, zeek_tsv


def stored(ws, source):
    return pl.concat(rows for batch in list_batches(ws.store, source) for rows in iter_batch(ws, batch))


@pytest.mark.parametrize("store", ["workspace", "s3_workspace"])
def test_the_same_content_is_stored_once(request, store, ids, tmp_path):
    ws = request.getfixturevalue(store)
    save(tmp_path / "in/a.csv", flows())
    save(tmp_path / "in/b.csv.gz", gzip.compress(flows().write_csv().encode()))
    outcome = ids("ingest", tmp_path / "in", "--json")
    labels = dict(flows()["Label"].replace("BENIGN", "Benign").value_counts().iter_rows())
    assert outcome.status == 0
    assert [(r["source"], r["status"], r["rows_read"], r["labels"]) for r in outcome.json] == [
        ("cicflow", status, 60, labels) for status in ("accepted", "duplicate")
    ]
    assert stored(ws, "cicflow")["Flow ID"].to_list() == flows()["Flow ID"].to_list()
    assert "a.csv" in ws.store.read(keys.data_docs("cicflow/index.html")).decode()


def test_a_few_bad_rows_are_set_aside_and_scoring_rejects_the_same(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(Workspace, "threads", 2)
    path = save(tmp_path / "f.csv", with_cell(with_cell(flows(), 3, "Dst Port", "70000"), 9, "Idle Max", "x"))
    (result,) = ingest(workspace, [path])
    assert (result.status, result.rows_read, result.rows_accepted, result.rows_rejected) == (
        "accepted",
        60,
        58,
        2,
    )
    aside = pl.read_ndjson(workspace.store.read(keys.batch("cicflow", result.batch, "rejected.jsonl")))
    lines = path.read_text().splitlines()
    assert aside.rows() == [
        (str(path), 5, "Dst Port is 70000; expected at least 0 and at most 65535", lines[4]),
        (str(path), 11, 'Idle Max is "x"; expected microseconds', lines[10]),
    ]
    scored = pl.concat(iter_file(workspace, "cicflow", path))
    assert scored.select("_line", "_rejected").drop_nulls().rows() == aside.select("line", "reason").rows()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: "", "is empty"),
        (lambda: flows()[:0], "has a header but no rows"),
        (lambda: flows().drop("Flow Duration"), "lacks the column Flow Duration"),
        (lambda: "name,age\nAda,36\n", "--label-column"),
        (lambda: with_cell(flows(), list(range(9)), "Total Fwd Packet", "-4"), "9 of its 60 rows are bad"),
    ],
)
def test_a_bad_file_is_quarantined_whole_and_does_not_stop_the_next(workspace, ids, tmp_path, content, cause):
    bad, good = save(tmp_path / "bad.csv", content()), save(tmp_path / "good.csv", flows())
    outcome = ids("ingest", bad, good, "--json")
    assert (outcome.status, [r["status"] for r in outcome.json]) == (1, ["quarantined", "accepted"])
    assert outcome.json[0]["rows_read"] == outcome.json[0]["rows_rejected"]
    assert outcome.err.startswith(f"error: {bad}: ")
    assert cause in outcome.err
    (held,) = list_quarantined(workspace.store)
    assert workspace.store.read(keys.quarantine(held.source, held.id, "original")) == bad.read_bytes()
    assert len(list_batches(workspace.store, "cicflow")) == 1


def test_wrong_usage_and_a_missing_file_store_nothing(workspace, ids, tmp_path):
    good = save(tmp_path / "good.csv", flows())
    assert ids("ingest", good, "--format", "pcap").status == 2
    assert "cannot name a source" in ids("ingest", good, "--source", "../x").err
    outcome = ids("ingest", good, tmp_path / "absent.csv")
    assert (outcome.status, outcome.err) == (1, f"error: {tmp_path / 'absent.csv'}: no such file or folder\n")
    assert list_sources(workspace) == []


def test_a_quarantined_file_is_accepted_once_the_sources_suite_is_edited(ids, tmp_path):
    path = save(tmp_path / "f.csv", flows().drop("Idle Min"))
    assert ids("ingest", path).status == 1
    path.unlink()
    assert ids("quarantine", "retry").status == 1
    assert len(ids("quarantine", "list", "--json").json) == 1
    suite = Path(ids("sources", "suite", "cicflow").out.strip())
    edited = json.loads(suite.read_text())
    edited["expectations"][0]["kwargs"]["column_set"].remove("Idle Min")
    suite.write_text(json.dumps(edited))
    (result,) = ids("quarantine", "retry", "--json").json
    assert (result["file"], result["status"], result["rows_accepted"]) == (str(path), "accepted", 60)
    assert ids("quarantine", "list", "--json").json == []


def test_each_member_of_an_archive_is_a_batch_and_can_be_retried_with_options(ids, tmp_path):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as archive:
        archive.writestr("conn.log", zeek_tsv(connections()))
        archive.writestr("plant.csv", table(state=("fine", "leak")).write_csv())
    assert [r["status"] for r in ids("ingest", tmp_path / "*.zip", "--json").json] == [
        "accepted",
        "quarantined",
    ]
    retried = ids("quarantine", "retry", "--label-column", "state", "--benign-label", "fine", "--json")
    assert retried.json[0]["labels"] == {"Benign": 40, "leak": 20}
    later = ids("ingest", save(tmp_path / "later.csv", table(30, state=("fine", "leak"))), "--json")
    assert later.json[0]["labels"] == {"Benign": 20, "leak": 10}
    assert [(s["name"], s["rows"]) for s in ids("sources", "list", "--json").json] == [
        ("table", 90),
        ("zeek", 40),
    ]


def test_two_bad_files_of_one_name_are_both_kept_until_dropped(workspace, ids, tmp_path):
    for text in ("Monday", "Tuesday"):
        ingest(workspace, [save(tmp_path / "f.csv", text)])
    first, second = list_quarantined(workspace.store)
    assert ids("quarantine", "drop", first.id).status == 0
    assert list_quarantined(workspace.store) == [second]


def test_a_tables_edited_schema_is_followed_and_later_files_need_no_labels(workspace, ids, tmp_path):
    ingest(workspace, [save(tmp_path / "a.csv", table(label=(0, 1)))], source="plant")
    schema = json.loads(Path(ids("sources", "schema", "plant").out.strip()).read_text())
    schema["columns"][1]["role"] = "identifier"
    assert (
        ids("sources", "schema", "plant", "--use", save(tmp_path / "s.json", json.dumps(schema))).status == 0
    )
    assert [column.name for column in source_schema(workspace, "plant").features] == ["load"]
    (result,) = ingest(workspace, [save(tmp_path / "b.csv", table(20))])
    assert (result.source, result.status, result.labels) == ("plant", "accepted", {})


def test_a_source_takes_one_format_and_never_both_real_and_simulated_rows(workspace, tmp_path):
    ingest(workspace, [save(tmp_path / "a.csv", flows())], source="lab")
    others = (
        save(tmp_path / "conn.log", zeek_tsv(connections())),
        save(tmp_path / "b.csv", flows().drop("Flow ID")),
    )
    zeek, real = (result.findings[0].reason for result in ingest(workspace, others, source="lab"))
    assert "is a zeek log, but the source lab is read as cicflow" in zeek
    assert "holds real rows, but the source lab holds SIMULATED" in real


def test_the_source_is_chosen_by_the_file(workspace, tmp_path):
    paths = save(tmp_path / "a.csv", flows()), save(tmp_path / "conn.log", zeek_tsv(connections()))
    with pytest.raises(NightshiftError, match="nothing has been ingested"):
        choose_source(workspace)
    ingest(workspace, paths)
    assert [choose_source(workspace, file=path) for path in paths] == ["cicflow", "zeek"]
    with pytest.raises(NightshiftError, match="--source"):
        choose_source(workspace)


@pytest.mark.parametrize("labelled", [True, False])
def test_an_older_dialect_is_never_filled_and_narrows_training_only_if_labelled(
    workspace, tmp_path, labelled
):
    older = flows(seed=1).drop("ICMP Type").with_columns(pl.col("Label").str.to_lowercase())
    paths = (
        save(tmp_path / "a.csv", flows()),
        save(tmp_path / "b.csv", older if labelled else older.drop("Label")),
    )
    first, second = ingest(workspace, paths)
    assert "lacks ICMP Type" in second.findings[0].reason
    assert "ICMP Type" not in next(iter_batch(workspace, list_batches(workspace.store, "cicflow")[1]))
    assert ("ICMP Type" in [c.name for c in source_schema(workspace, "cicflow").columns]) != labelled
    assert len({name.lower() for name in first.labels | second.labels}) == len(first.labels | second.labels)


@pytest.mark.parametrize("cut", [-30, -1, 0])
def test_a_log_that_has_grown_gives_each_row_once(workspace, tmp_path, cut):
    text = json_lines(connections())
    ingest(workspace, [save(tmp_path / "conn.log", text[: len(json_lines(connections(25))) + cut])])
    ingest(workspace, [save(tmp_path / "conn.10:00:00.log.gz", gzip.compress(text.encode()))])
    assert stored(workspace, "zeek")["uid"].to_list() == [record["uid"] for record in connections()]


def test_lines_written_during_ingest_wait_for_the_next_batch(workspace, tmp_path, monkeypatch):
    path = save(tmp_path / "conn.log", json_lines(connections(25)))

    def then_grow(*arguments):
        found = fingerprint(*arguments)
        save(path, json_lines(connections()))
        return found

    monkeypatch.setattr("ids_core.jobs.intake.ingest.fingerprint", then_grow)
    assert [ingest(workspace, [path])[0].rows_read for _ in range(2)] == [25, 15]


def test_a_log_that_has_only_been_closed_is_a_duplicate(workspace, tmp_path):
    text = zeek_tsv(connections())
    ingest(workspace, [save(tmp_path / "conn.log", text[: text.index("#close")])])
    assert ingest(workspace, [save(tmp_path / "conn.log", text)])[0].status == "duplicate"


def test_context_is_the_same_however_rows_are_cut_into_files_or_read(workspace, tmp_path):
    records = connections(90, step=100)
    whole = save(tmp_path / "whole.log", zeek_tsv(records))
    ingest(workspace, [whole], source="whole")
    pieces = [records[60:], records[:60:2], records[1:60:2]]
    paths = [save(tmp_path / f"{n}.log", json_lines(piece)) for n, piece in enumerate(pieces)]
    ingest(workspace, paths, source="cut")
    schema = source_schema(workspace, "whole")
    names = ["uid", *(column.name for column in schema.features)]
    expected = stored(workspace, "whole").select(names)
    assert expected["host_connections_1h"].max() > 10
    assert_frame_equal(stored(workspace, "cut").sort("ts").select(names), expected)
    assert_frame_equal(pl.concat(iter_file(workspace, "cut", paths[0])).select(names), expected[60:])
    assert_frame_equal(frame_rows(pl.DataFrame(records), schema).select(names), expected)


def test_suricatas_alerts_follow_their_flow_into_the_next_file(workspace, tmp_path):
    first = [eve_event("alert", flow, alert={"signature": f"ET rule {flow}"}) for flow in (1, 2)]
    logs = [*first, eve_event("flow", 1)], [eve_event("flow", 2, 9), eve_event("flow", 3, 9)]
    ingest(workspace, [save(tmp_path / f"eve.json.{n}", json_lines(log)) for n, log in enumerate(logs)])
    assert stored(workspace, "suricata")["_sensor_alerts"].to_list() == [["ET rule 1"], ["ET rule 2"], None]


def test_a_batch_without_its_manifest_is_unseen_and_a_rerun_completes_it(workspace, tmp_path):
    path = save(tmp_path / "f.csv", flows())
    (result,) = ingest(workspace, [path])
    Path(workspace.store.url(keys.batch("cicflow", result.batch, keys.MANIFEST))).unlink()
    assert list_sources(Workspace()) == []
    assert ingest(Workspace(), [path])[0].status == "accepted"
    assert stored(Workspace(), "cicflow").height == 60


def test_a_damaged_batch_is_named_and_its_neighbour_still_reads(workspace, tmp_path):
    ingest(workspace, [save(tmp_path / f"{n}.log", zeek_tsv(connections(seed=n))) for n in (1, 2)])
    good, damaged = list_batches(workspace.store, "zeek")
    workspace.store.write(damaged.part_keys[0], b"PAR1")
    assert next(iter_batch(workspace, good)).height == 40
    with pytest.raises(InputError, match=damaged.id):
        list(iter_batch(workspace, damaged))


def test_a_long_history_is_listed_from_its_index_but_the_folders_have_the_last_word(
    workspace, tmp_path, monkeypatch
):
    monkeypatch.setattr(batches, "INDEX_EVERY", 3)
    results = ingest(workspace, [save(tmp_path / f"{n}.log", zeek_tsv(connections(5, n))) for n in range(4)])
    workspace.store.delete_folder(keys.batch("zeek", results[0].batch))
    store, asked = Workspace().store, []
    monkeypatch.setattr(store, "read", lambda key: asked.append(key) or workspace.store.read(key))
    assert [batch.id for batch in list_batches(store, "zeek")] == [result.batch for result in results[1:]]
    assert len(asked) == 2
