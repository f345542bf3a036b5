import csv
import gzip
import io
import zipfile

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from ids_core.errors import InputError
from ids_core.sources import files
from tests.logs import flows, read, records_of, rejections, save, with_cell


def zipped(text):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as inside:
        inside.writestr("__MACOSX/._flows.csv", "\0\0")
        inside.writestr("logs/flows.csv", text)
    return archive.getvalue()


def parquet(frame):
    frame.write_parquet(out := io.BytesIO())
    return out.getvalue()


WAYS_TO_SAVE = {
    "byte-order mark": lambda f: f.write_csv(include_bom=True),
    "CRLF": lambda f: f.write_csv(line_terminator="\r\n"),
    "semicolons and decimal commas": lambda f: f.write_csv(separator=";", decimal_comma=True),
    "quoted decimal commas": lambda f: f.write_csv(decimal_comma=True),
    "tabs": lambda f: f.write_csv(separator="\t"),
    "all quoted": lambda f: f.write_csv(quote_style="always"),
    "upper-case names": lambda f: f.rename(str.upper).write_csv(),
    "reordered": lambda f: f.select(reversed(f.columns)).write_csv(),
    "title": lambda f: "Flows, exported today\n\n" + f.write_csv(),
    "padded title": lambda f: "Flows" + "," * (f.width - 1) + "\n" + f.write_csv(),
    "blank rows": lambda f: f.write_csv().replace("\n", "\n\n" + "," * (f.width - 1) + "\n", 3),
    "padded cells": lambda f: f.write_csv().replace(",", " , "),
    "trailing separators": lambda f: f.write_csv(line_terminator=",,\n"),
    "repeated header": lambda f: f[:20].write_csv() + f[20:].write_csv(include_bom=True),
    "no last line break": lambda f: f.write_csv().rstrip(),
    "gzip": lambda f: gzip.compress(f.write_csv().encode()),
    "zip": lambda f: zipped(f.write_csv()),
    "parquet": parquet,
}


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_a_file_as_people_save_it_gives_the_clean_files_rows(tmp_path, way):
    clean = read(save(tmp_path / "clean", flows()))
    assert clean["Flow Duration"].to_list() == flows()["Flow Duration"].to_list()
    assert_frame_equal(
        read(save(tmp_path / "saved", WAYS_TO_SAVE[way](flows()))).drop("_line"), clean.drop("_line")
    )


def test_bad_lines_are_named_and_their_neighbours_kept(tmp_path):
    lines = with_cell(flows(), 1, "Flow Duration", "abc").write_csv().splitlines()
    width = flows().width
    lines[4] += ",extra"
    lines[5] = lines[5].rpartition(",")[0]  # with the line above, the file's count of commas is right
    lines.insert(6, "")
    lines[-1] = lines[-1][:200]
    rows = read(save(tmp_path / "flows.csv", "\n".join(lines)))
    assert rows["_row"].to_list() == list(range(1, 61))
    assert rejections(rows) == {
        3: 'Flow Duration is "abc"; expected microseconds',
        5: f"has {width + 1} fields; the header has {width}",
        6: f"has {width - 1} fields; the header has {width}",
        62: "the last line is cut off",
    }


def test_a_file_cut_inside_its_last_label_gives_no_new_class(tmp_path):
    text = with_cell(flows(), 59, "Label", "BENI").write_csv().rstrip()
    assert rejections(read(save(tmp_path / "flows.csv", text))) == {61: "the last line is cut off"}


def test_a_stray_quote_does_not_swallow_the_rows_after_it(tmp_path):
    text = 'cmd,load,label\n"sh,1,normal\nls,2,normal\n5" disk,3,dos\nvi,4,normal\n'
    assert read(save(tmp_path / "t.csv", text))["cmd"].to_list() == ['"sh', "ls", '5" disk', "vi"]


def test_a_second_header_in_another_order_is_refused(tmp_path):
    text = flows().write_csv() + flows().select(reversed(flows().columns)).write_csv()
    with pytest.raises(InputError, match="line 62: is a second header"):
        read(save(tmp_path / "flows.csv", text))


def test_rows_and_line_numbers_do_not_depend_on_the_size_of_blocks(tmp_path, monkeypatch):
    path = save(tmp_path / "flows.csv", with_cell(pl.concat([flows()] * 90), 5000, "Idle Min", "x"))
    whole = read(path)
    monkeypatch.setattr(files, "BLOCK_BYTES", 1)
    assert len(list(records_of(path).log.blocks())) > 2
    assert_frame_equal(read(path), whole)
    assert list(rejections(whole)) == [5002]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(*[st.text('ab ,;"\né', min_size=1, max_size=6).map("x".__add__)] * 3),
        min_size=1,
        max_size=6,
    )
)
def test_cells_come_back_as_the_csv_module_wrote_them(tmp_path, rows):
    rows = [("p", "q", "r")] * 70 + rows
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([("one", "two", "three"), *rows])
    chunks = records_of(save(tmp_path / "t.csv", text.getvalue())).chunks({0: "a", 1: "b", 2: "c"}, ())
    assert pl.concat(chunks).select("a", "b", "c").rows() == rows


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        ("a,b\n1,2\n".encode("utf-16"), "UTF-16"),
        (b"Dear analyst\nnothing to see\n", "is not a log"),
        (b"\xd4\xc3\xb2\xa1\x02\0\x04\0", "packet capture"),
        (gzip.compress(b"a,b\n" * 999)[:-12], "cannot be decompressed"),
        (b"PAR1 and then nothing", "damaged Parquet"),
        (b"0,0,1,0,5\n0,1,1,0,7\n", "has no header"),
        (b'[\n {\n  "a": 1\n }\n]', "is not JSON Lines"),
        (b"size;label\n55.238;normal\n", "55.238 could start decimals or group thousands"),
    ],
)
def test_what_is_no_log_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(save(tmp_path / "file", content))


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ({"max_line_bytes": 500}, "line 1: is longer"),
        ({"max_columns": 80}, "the limit is 80"),
        ({"max_file_bytes": 999}, "999 bytes"),
    ],
)
def test_input_past_a_limit_is_refused(tmp_path, limit, cause):
    with pytest.raises(InputError, match=cause):
        list(records_of(save(tmp_path / "flows.csv", flows()), **limit).log.blocks())


def test_a_compression_bomb_is_refused_long_before_its_end(tmp_path):
    bomb = gzip.compress(b"a,b\n" * 2**22) * 20
    taken = 0
    with pytest.raises(InputError, match="max_expansion"):  # noqa: PT012
        for piece in records_of(save(tmp_path / "bomb.gz", bomb)).log.content():
            taken += len(piece)
    assert taken <= 2**26


def test_a_sensors_folder_gives_only_its_finished_connection_logs():
    kept = ["day/conn.00:00:00-01:00:00.log.gz", "other/flows.log", "suricata/eve.json.1"]
    others = ["day/dns.00:00:00-01:00:00.log.gz", "day/conn-summary.00:00:00.log.gz", "suricata/fast.log"]
    assert files.worth_reading([*kept, *others, "flows.csv.part", ".sync/flows.csv", "README.md"]) == kept
