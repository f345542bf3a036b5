"""Small generated logs of each format, and a way to read one without a workspace."""

import json
import random
from functools import cache

import polars as pl

from ids_core.demo.simulate import simulate_flows
from ids_core.settings.ingest import IngestSettings, SourceSettings
from ids_core.sources.files import logs_in
from ids_core.sources.formats import TABLE, recognise
from ids_core.sources.inference import infer_table
from ids_core.sources.opening import open_records
from ids_core.sources.reading import Reader
from ids_core.sources.table import Table

START = 1_700_000_000


@cache
def flows(rows=60, seed=0):
    return simulate_flows(rows, seed)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content.write_csv() if isinstance(content, pl.DataFrame) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def with_cell(frame, row, column, text):
    return frame.with_columns(frame[column].cast(pl.String).scatter(row, text))


def connections(count=40, seed=0, start=START, step=20):
    """Zeek records as its JSON writer gives them: an unset field is left out."""
    draw = random.Random(seed)
    records = []
    for number in range(count):
        answered = draw.random() < 0.6
        record = {
            "ts": start + number * step + 0.25,
            "uid": f"C{seed}x{number}",
            "id.orig_h": f"192.0.2.{draw.randint(1, 3)}",
            "id.orig_p": 40000 + number,
            "id.resp_h": f"198.51.100.{draw.randint(1, 3)}",
            "id.resp_p": draw.choice([22, 80, 443]),
            "proto": "tcp",
            "service": "http" if answered else None,
            "duration": round(draw.random(), 3) if answered else None,
            "orig_bytes": draw.randint(1, 900) if answered else None,
            "resp_bytes": draw.randint(1, 900) if answered else None,
            "conn_state": "SF" if answered else "S0",
            "local_orig": True,
            "local_resp": False,
            "missed_bytes": 0,
            "history": "ShADadFf" if answered else "S",
            "orig_pkts": 5 if answered else 1,
            "orig_ip_bytes": 400 if answered else 60,
            "resp_pkts": 4 * answered,
            "resp_ip_bytes": 300 * answered,
            "tunnel_parents": None,
        }
        records.append(record)
    return records


def json_lines(records):
    return "".join(json.dumps({k: v for k, v in r.items() if v is not None}) + "\n" for r in records)


def zeek_tsv(records, separator="\t", unset="-", prefix="#"):
    def cell(value):
        return unset if value is None else "FT"[value] if isinstance(value, bool) else str(value)

    escaped = "".join(f"\\x{byte:02x}" for byte in separator.encode())
    meta = [
        ["unset_field", unset],
        ["path", "conn"],
        ["fields", *records[0]],
        ["types", *["any"] * len(records[0])],
    ]
    lines = [
        f"{prefix}separator {escaped}",
        *(prefix + separator.join(line) for line in meta),
        *(separator.join(map(cell, record.values())) for record in records),
        f"{prefix}close{separator}2023-11-15-00-00-00",
    ]
    return "\n".join(lines) + "\n"


def eve_event(kind, flow_id, second=0, **fields):
    time = f"2023-11-14T23:{second // 60:02}:{second % 60:02}.000000+0100"
    ends = {
        "src_ip": "192.0.2.1",
        "src_port": 4000,
        "dest_ip": "198.51.100.1",
        "dest_port": 445,
        "proto": "TCP",
    }
    counts = {"pkts_toserver": 2, "pkts_toclient": 0, "bytes_toserver": 120, "bytes_toclient": 0}
    flow = {**counts, "start": time, "age": 1, "state": "new", "reason": "timeout"}
    logged = "2023-11-14T23:59:00.000000+0100"
    return {"timestamp": logged, "flow_id": flow_id, "event_type": kind, **ends, "flow": flow, **fields}


def table(rows=60, **columns):
    attack = [number % 3 == 0 for number in range(rows)]
    made = {"load": [number * 0.37 for number in range(rows)], "mode": ["idle", "run"] * (rows // 2)}
    # A pair gives one value for benign rows and one for attacks.
    made |= {name: [v[a] for a in attack] if isinstance(v, tuple) else v for name, v in columns.items()}
    return pl.DataFrame(made)


def records_of(path, **limits):
    return open_records(logs_in(path, IngestSettings(**limits))[0])


def read(path, **settings):
    records, chosen = records_of(path), SourceSettings(**settings)
    format = recognise(records.names)
    if format.name == TABLE:
        format = Table(infer_table(records, chosen).schema)
    return pl.concat(Reader(format, chosen).read(records))


def rejections(rows):
    return dict(rows.select("_line", "_rejected").drop_nulls().iter_rows())
