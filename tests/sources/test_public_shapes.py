"""Generated files in the shapes of public data sets and of sensors' own output."""

from datetime import UTC, datetime

import polars as pl
import pytest

from ids_core.errors import InputError
from ids_core.sources import files, inference
from tests.logs import connections, eve_event, flows, json_lines, read, rejections, save, table, with_cell

CLASSES = ["dos", "Benign", "Benign"] * 20


def own(rows):
    return [name for name in rows.columns if name[0] != "_"]


def test_unsw_nb15s_raw_files_need_no_header(tmp_path):
    lines = [
        f"192.0.2.{n},{'0x000b' if n % 2 else '-'},198.51.100.9,53,udp,CON,0.{n},{n},7,31,29,0,0,-,"
        + "2," * 14
        + f"{1421927400 + n},{1421927401 + n},"
        + "0," * 9
        + " ,"
        + "1," * 7
        + (",0" if n % 3 else " dos ,1")
        for n in range(60)
    ]
    rows = read(save(tmp_path / "t.csv", "\ufeff" + "\r\n".join(lines) + "\r\n"))
    assert (rows["_label"].to_list(), rejections(rows)) == (CLASSES, {})
    assert rows.select("_line", "_actor", "_target_port", "Stime").row(0) == (1, "192.0.2.0", 53, 1421927400)
    assert rows["_actor_port"].to_list()[:2] == [None, 11]


def test_nsl_kdd_is_read_with_or_without_a_header_and_its_difficulty_is_no_feature(tmp_path):
    body = "".join(f"{n},tcp,http,SF,{'1,' * 37}{'normal' if n % 3 else 'dos'},{n % 22}\n" for n in range(60))
    bare = read(save(tmp_path / "bare.txt", body))
    assert (bare["_label"].to_list(), len(own(bare)), own(bare)[-1]) == (
        CLASSES,
        41,
        "dst_host_srv_rerror_rate",
    )
    headed = read(save(tmp_path / "headed.csv", ",".join([*own(bare), "attack", "level"]) + "\n" + body))
    assert headed.drop("_line").equals(bare.drop("_line"))


def test_another_table_without_a_header_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no header"):
        read(save(tmp_path / "t.csv", ("0,tcp,http,SF," + "1," * 30 + "normal\n") * 9))


def test_a_named_class_column_may_be_empty_for_benign_rows(tmp_path):
    path = save(tmp_path / "t.csv", table(id=range(60), attack_cat=(None, "dos"), label=(0, 1)))
    assert read(path, label_column="attack_cat")["_label"].to_list() == CLASSES


def test_a_protocols_label_field_is_not_the_class(tmp_path):
    frame = table(MPLS_LABEL_1=[0] * 60, IPV6_FLOW_LABEL=[0] * 60, **{"class": ("normal", "dos")})
    rows = read(save(tmp_path / "t.csv", frame))
    assert (rows["_label"].to_list(), len(own(rows))) == (CLASSES, 4)


def test_what_only_the_labeller_knew_is_no_feature(tmp_path):
    def of_attacks(benign, values):
        return [benign if n % 3 else values[n // 3 % len(values)] for n in range(60)]

    frame = table(
        generator=of_attacks("Benign", ["hping3", "nmap", "goldeneye"]),
        attackID=of_attacks("---", ["1", "2", "3"]),
        attackType=("---", "dos"),
        **{"class": ("normal", "attacker")},
    )
    rows = read(save(tmp_path / "t.csv", frame))
    assert (own(rows), rows["_label"].count()) == (["load", "mode"], 60)


def test_a_sensor_tables_date_and_time_are_one_moment(tmp_path):
    text = "date,time,fridge_temperature,temp_condition,sphone_signal,label,type\n" + "".join(
        f"1-Apr-19, 09:14:{n:02} ,{n / 4},{'high ' if n % 2 else 'low'},{'true  ' if n % 5 else 0},0,normal\n"
        for n in range(60)
    )
    rows = read(save(tmp_path / "t.csv", text), timezone="Europe/Prague")
    assert rows["_time"][5] == datetime(2019, 4, 1, 7, 14, 5, tzinfo=UTC)
    assert (set(rows["temp_condition"]), set(rows["sphone_signal"])) == ({"high", "low"}, {0, 1})


def test_abbreviated_numbers_and_padded_blanks_are_read(tmp_path):
    cells = {"108": 108, "4K": 4e3, "2.5 M": 2.5e6, "-1.5G": -1.5e9, "50%": 0.5, " ": None}
    frame = table(label=(0, 1), **{"Processor(_Total) pct_ Idle Time": [*cells] * 10})
    rows = read(save(tmp_path / "t.csv", frame))
    assert (rows[own(rows)[-1]].to_list(), rejections(rows)) == ([*cells.values()] * 10, {})


def test_a_number_with_a_unit_is_never_taken_for_an_abbreviation(tmp_path):
    rows = read(save(tmp_path / "f.csv", with_cell(flows(), 0, "Flow Duration", "5M")))
    assert rejections(rows) == {2: 'Flow Duration is "5M"; expected microseconds'}


def test_a_column_that_is_seldom_filled_rejects_no_row(tmp_path, monkeypatch):
    monkeypatch.setattr(inference, "_SAMPLE_CELLS", 50)
    seldom = {"ssl_version": "TLSv12", "http_trans_depth": "2", "weird_name": "-"}
    frame = table(label=(0, 1), **{name: ["-"] * 59 + [value] for name, value in seldom.items()})
    assert read(save(tmp_path / "t.csv", frame)).select(*seldom, "_rejected").row(-1) == (
        "TLSv12",
        2,
        "-",
        None,
    )


def test_flows_with_repeated_headers_and_blocks_of_empty_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 1)
    frame = with_cell(flows(), 0, "Label", "Attempted-relabel-as-Benign")
    empty = "," * (frame.width - 1) + "\r\n"
    rows = read(save(tmp_path / "f.csv", frame.write_csv() * 2 + empty * 25_000))
    assert (rows.height, rows["_label"][0], rejections(rows)) == (120, "Benign", {})


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        (["tunnel_parents   label   detailed-label"], [["-   Malicious   C&C"], ["(empty)   Benign   -"]]),
        (["label"], [["C&C"], ["-   benign   -"]]),
        (["label", "detailed-label"], [["Malicious   C&C", None], ["Benign", "-"]]),
    ],
)
def test_iot23s_labels_survive_an_export_to_csv(tmp_path, columns, cells):
    frame = pl.DataFrame(connections(2)).hstack(pl.DataFrame(cells, columns, orient="row"))
    text = frame.write_csv(separator="|", null_value="-")
    assert read(save(tmp_path / "conn.csv", text))["_label"].to_list() == ["C&C", "Benign"]


def test_only_conn_records_are_taken_from_a_stream_of_zeeks_logs(tmp_path):
    extra = {"_write_ts": "2023-11-15T00:00:00Z", "ip_proto": 6, "community_id": "1:x="}
    conns = [{"_path": "conn", **record, **extra} for record in connections(3)]
    other = {name: conns[0][name] for name in list(conns[0])[:8]} | {"_path": "smb_files", "path": "share"}
    rows = read(save(tmp_path / "zeek.json", json_lines([other, *conns, other])))
    assert (rows["_line"].to_list(), rows["_time"][0].year) == ([2, 3, 4], 2023)


def test_eve_with_counters_by_thread_ipv6_icmp_vlans_and_netflow(tmp_path):
    threads = {f"W#{n}": {"decoder": {f"count{m}": 0 for m in range(400)}} for n in range(8)}
    stats = {"timestamp": "2023-11-14T23:00:00.0+0100", "event_type": "stats"}
    host = "fe80:0000:0000:0000:0000:0000:0000:0001"
    events = [
        stats | {"stats": {"uptime": 8, "threads": threads}},
        eve_event("netflow", 1, flow=None, netflow={"pkts": 2, "bytes": 120}),
        eve_event("flow", 1, vlan=[10, 20], ip_v=4, tcp={"tcp_flags_ts": "02", "syn": True}),
        eve_event("flow", 2, src_ip=host, proto="IPv6-ICMP", src_port=None, dest_port=None, icmp_type=135),
    ]
    rows = read(save(tmp_path / "eve.json", json_lines(events)))
    assert rows.select("_actor", "_target_port", "tcp.tcp_flags_ts", "_rejected").rows() == [
        ("192.0.2.1", 445, "02", None),
        (host, None, None, None),
    ]
