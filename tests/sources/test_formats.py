import math
from datetime import UTC, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from ids_core.errors import InputError
from ids_core.sources.formats import FORMATS
from tests.logs import connections, eve_event, flows, json_lines, read, rejections, save, with_cell, zeek_tsv


@pytest.mark.parametrize(
    ("written", "name"),
    [
        (" Total Backward Packets", "Total Bwd packets"),
        ("TotLen Fwd Pkts", "Total Length of Fwd Packet"),
        ("Fwd Packets Length Total", "Total Length of Fwd Packet"),
        ("Init_Win_bytes_backward", "Bwd Init Win Bytes"),
        (" min_seg_size_forward", "Fwd Seg Size Min"),
        ("fwd_byts_b_avg", "Fwd Bytes/Bulk Avg"),
        ("Pkt Size Avg", "Average Packet Size"),
        ("CWE Flag Count", "CWR Flag Count"),
    ],
)
def test_a_dialects_name_maps_to_the_corrected_one(written, name):
    assert FORMATS["cicflow"].match([written]) == {0: name}


def test_no_two_columns_of_a_format_share_a_key():
    for format in FORMATS.values():
        names = [column.name for column in format.columns]
        assert list(format.match(names).values()) == names


@pytest.mark.parametrize(
    "dash", [b"\x96", *(d.encode() for d in ("-", "\x96", "\u2013", "\ufffd", "ï¿½", "â€“", "?"))]
)
def test_every_dash_in_a_web_attack_gives_one_class(tmp_path, dash):
    text = with_cell(flows(), 0, "Label", "Web Attack @ XSS").write_csv().encode().replace(b"@", dash)
    assert read(save(tmp_path / "f.csv", text))["_label"][0] == "Web Attack - XSS"


@pytest.mark.parametrize(
    ("label", "settings", "expected"),
    [
        ("NeedManualLabel", {}, None),
        ("No Label", {}, None),
        ("benign", {}, "Benign"),
        ("Botnet - Attempted", {}, "Benign"),
        ("Botnet - Attempted", {"attempted": "attack"}, "Botnet"),
        ("Botnet - Attempted", {"attempted": "unlabelled"}, None),
    ],
)
def test_flow_labels(tmp_path, label, settings, expected):
    assert (
        read(save(tmp_path / "f.csv", with_cell(flows(), 0, "Label", label)), **settings)["_label"][0]
        == expected
    )


def test_what_meters_write_for_a_flow_of_no_length_is_kept(tmp_path):
    raw = with_cell(with_cell(flows(), 0, "Flow Packets/s", "Infinity"), 0, "Flow Bytes/s", "NaN")
    row = read(save(tmp_path / "f.csv", raw)).row(0, named=True)
    assert (row["Flow Packets/s"], row["Flow Bytes/s"], row["_rejected"]) == (math.inf, None, None)


@pytest.mark.parametrize(
    "in_seconds", [["Duration"], ["Duration", "Idle", "Active"], ["Duration", "IAT", "Idle", "Active"]]
)
def test_the_python_meters_seconds_become_microseconds(tmp_path, in_seconds):
    times = {
        "Flow Duration": 8e6,
        "Flow IAT Max": 6e6,
        "Fwd IAT Total": 7e6,
        "Idle Max": 6e6,
        "Active Max": 2e6,
    }
    counts = {"Total Fwd Packet": 3, "Total Bwd packets": 1, "Flow Packets/s": 0.5}
    written = {name: v / 1e6 if any(word in name for word in in_seconds) else v for name, v in times.items()}
    rows = read(save(tmp_path / "f.csv", flows().with_columns(**written, **counts)))
    assert rows.select(times.keys()).row(0, named=True) == times


@pytest.mark.parametrize(
    ("written", "settings", "expected"),
    [
        ("6/7/2017 10:15", {}, "2017-07-06 10:15"),
        ("17/12/2023 12:00:03 AM", {}, "2023-12-17 00:00:03"),
        ("17/12/2023 01:00:03 pm", {}, "2023-12-17 13:00:03"),
        ("6/7/17 10:15", {}, "2017-07-06 10:15"),
        ("12/17/2023 13:00", {"day_first": False}, "2023-12-17 13:00"),
        ("14/02/2018 03:31:25", {"first_hour": 8}, "2018-02-14 15:31:25"),
        ("14/02/2018 09:31:25", {"first_hour": 8}, "2018-02-14 09:31:25"),
        ("2023-07-01 12:00:00.5", {"timezone": "Europe/Prague"}, "2023-07-01 10:00:00.5"),
        ("2023-03-26 02:30:00", {"timezone": "Europe/Prague"}, "2023-03-26 01:30"),
        ("2023-10-29 02:30:00", {"timezone": "Europe/Prague"}, "2023-10-29 00:30"),
        ("2023-07-01T12:00:00Z", {"timezone": "Europe/Prague"}, "2023-07-01 12:00"),
        ("2023-07-01T12:00:00+05:30", {}, "2023-07-01 06:30"),
        ("1700000000123", {"timezone": "Asia/Tokyo"}, "2023-11-14 22:13:20.123"),
    ],
)
def test_times_are_stored_in_utc(tmp_path, written, settings, expected):
    rows = read(save(tmp_path / "f.csv", flows()[:3].with_columns(Timestamp=pl.lit(written))), **settings)
    assert rows["_time"][0] == datetime.fromisoformat(expected).replace(tzinfo=UTC)


def test_a_file_that_shows_month_first_dates_is_refused_whole(tmp_path):
    raw = with_cell(
        flows().with_columns(Timestamp=pl.lit("07/12/2017 23:59")), 59, "Timestamp", "07/13/2017 0:01"
    )
    with pytest.raises(InputError, match="month/day/year; set day_first"):
        read(save(tmp_path / "f.csv", raw))


def nested(record):
    ends = {name[3:]: value for name, value in record.items() if name.startswith("id.")}
    return {"id": ends} | {name: value for name, value in record.items() if not name.startswith("id.")}


def iso(record):
    return record | {"ts": datetime.fromtimestamp(record["ts"], UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")}


ZEEK_OPTIONS = {
    "JSON": json_lines,
    "JSON with ISO times": lambda rs: json_lines(map(iso, rs)),
    "JSON with milliseconds": lambda rs: json_lines(r | {"ts": int(r["ts"] * 1000)} for r in rs),
    "JSON with underscores": lambda rs: json_lines(rs).replace('"id.', '"id_'),
    "nested JSON": lambda rs: json_lines(map(nested, rs)),
    "JSON with blank lines": lambda rs: json_lines(rs).replace("\n", "\r\n\r\n"),
    "other markers": lambda rs: zeek_tsv(rs, separator="|", unset="NONE", prefix="%"),
    "long separator": lambda rs: zeek_tsv(rs, separator="||"),
    "extra fields": lambda rs: zeek_tsv([{"_node": "a", **r, "community_id": "1:x="} for r in rs]),
    "no header": lambda rs: "".join(line for line in zeek_tsv(rs).splitlines(True) if line[0] != "#"),
    "plain header": lambda rs: "\t".join(rs[0]) + "\n" + "".join(zeek_tsv(rs).splitlines(True)[5:-1]),
    "rotated logs joined": lambda rs: zeek_tsv(rs[:9]) + zeek_tsv(rs[9:]),
}


@pytest.mark.parametrize("option", ZEEK_OPTIONS)
def test_zeeks_logging_options_give_the_same_rows(tmp_path, option):
    records = connections()
    usual = read(save(tmp_path / "usual", zeek_tsv(records)))
    assert usual["duration"].to_list() == [record["duration"] for record in records]
    assert_frame_equal(
        read(save(tmp_path / "other", ZEEK_OPTIONS[option](records))).drop("_line"), usual.drop("_line")
    )


def test_json_leaves_out_unset_fields_where_tsv_lacks_them(tmp_path):
    unanswered = [record for record in connections() if record["duration"] is None]
    assert read(save(tmp_path / "json", json_lines(unanswered)))["duration"].count() == 0
    without = [{name: value for name, value in r.items() if name != "duration"} for r in unanswered]
    assert "duration" not in read(save(tmp_path / "tsv", zeek_tsv(without)))


@pytest.mark.parametrize("form", ["Stratosphere", "IoT-23"])
def test_the_detailed_label_names_malicious_rows_only(tmp_path, form):
    labels = [("Benign", "Dropbox"), ("Malicious", "C&C"), ("Malicious", "-"), ("Background", "(empty)")]
    records = [
        r | {"label": label, "detailedlabel": detail}
        if form == "Stratosphere"
        else r | {"x   label   detailed-label": f"-   {label}   {detail}"}
        for r, (label, detail) in zip(connections(4), labels, strict=True)
    ]
    assert read(save(tmp_path / "conn.log", zeek_tsv(records)))["_label"].to_list() == [
        "Benign",
        "C&C",
        "Malicious",
        None,
    ]


def test_only_suricatas_flow_events_are_rows_and_they_start_when_the_flow_did(tmp_path):
    stats = {"timestamp": "2023-11-14T23:00:00.0+0100", "event_type": "stats", "stats": {"uptime": 8}}
    events = json_lines([stats, eve_event("dns", 1), eve_event("flow", 2**53 + 1, 5)])
    rows = read(save(tmp_path / "eve.json", events + '{"timestamp":"2023-11'))
    assert rows.select("_line", "_reference", "_time").row(0) == (
        3,
        str(2**53 + 1),
        datetime(2023, 11, 14, 22, 0, 5, tzinfo=UTC),
    )
    assert rejections(rows) == {4: "the last line is cut off"}
    assert rows.height == 2


@pytest.mark.parametrize("ts", [True, False])
def test_process_telemetry_is_read_with_or_without_times(tmp_path, ts):
    header = "PID,TRUN,TSLPI,TSLPU,POLI,NICE,PRI,RTPR,CPUNR,Status,EXC,State,CPU,CMD,label,type\n"
    line = "7,0,1,0,0,0,120,0,3,-,0,S,0.5,<sh>,1,xss\n"
    row = read(save(tmp_path / "p.csv", "ts," * ts + header + "1556000000," * ts + line)).row(0, named=True)
    assert (row["POLI"], row["Status"], row["_actor"], row["_reference"], row["_label"]) == (
        "0",
        "-",
        "<sh>",
        "7",
        "xss",
    )
    assert (row["_time"] is not None) == ts
