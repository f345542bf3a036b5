"""The features and classes of a federated model, settled without a look at any row."""

from collections.abc import Collection, Mapping, Sequence

from ids_core.errors import NightshiftError
from ids_core.features.selection import BY_ROLE
from ids_core.federated.plan import Features
from ids_core.sources.labels import BENIGN_WORDS
from ids_core.sources.schema import BENIGN, Schema

_SERVICES = "dns http ssh smtp ftp ftp-data smb rdp dhcp ntp snmp sip imap rfb quic mqtt modbus"
# FIN 01, SYN 02, RST 04, PSH 08 and ACK 10, in every combination.
_TCP_FLAGS = " ".join(f"{flags:02x}" for flags in range(32))

# Values that the sensors themselves define. A missing value is one more.
_VOCABULARIES = {
    "zeek": {
        "proto": "tcp udp icmp",
        "service": f"{_SERVICES} ssl irc krb dce_rpc",
        "conn_state": "S0 S1 SF REJ S2 S3 RSTO RSTR RSTOS0 RSTRH SH SHR OTH",
    },
    "suricata": {
        "proto": "TCP UDP ICMP IPv6-ICMP",
        "app_proto": f"{_SERVICES} tls krb5 dcerpc failed",
        "flow.state": "new established closed bypassed",
        "flow.reason": "timeout forced shutdown",
        "tcp.tcp_flags_ts": _TCP_FLAGS,
        "tcp.tcp_flags_tc": _TCP_FLAGS,
    },
    "linux-process": {"State": "R S D T Z E I"},
}


def declare_features(
    schema: Schema, categories: Mapping[str, Sequence[str]], leave_out: Collection[str]
) -> Features:
    # Variables reach the settings in lower case.
    names = {column.name.lower(): column.name for column in schema.features if column.kind == "category"}
    if unknown := [name for name in categories if name.lower() not in names]:
        raise NightshiftError(
            f"federation.categories: {unknown[0]} is not a column of categories; "
            f"this source has {', '.join(names.values()) or 'none'}"
        )
    known = {name: values.split() for name, values in _VOCABULARIES.get(schema.format, {}).items()}
    known |= {names[name.lower()]: list(values) for name, values in categories.items()}

    excluded = {}
    for column in schema.columns:
        if column.name in leave_out:
            excluded[column.name] = "left out by the setting training.leave_out"
        elif column.role == "context":
            excluded[column.name] = "computed from other rows, so one row would change many examples"
        elif column.role != "feature":
            excluded[column.name] = BY_ROLE[column.role]
        elif column.kind == "category" and column.name not in known:
            excluded[column.name] = "its values are not declared in federation.categories"
    columns = tuple(column for column in schema.columns if column.name not in excluded)
    if not columns:
        raise NightshiftError("no column is left to federate on; declare values in federation.categories")
    return Features(
        source_schema=schema,
        columns=columns,
        categories={
            c.name: list(dict.fromkeys([*known[c.name], ""])) for c in columns if c.kind == "category"
        },
        excluded=excluded,
    )


def declare_classes(names: Collection[str]) -> list[str]:
    attacks = sorted({name for name in names if name.casefold() not in BENIGN_WORDS})
    if not attacks:
        raise NightshiftError(
            "a federated classifier needs at least one class of attack; list the labels that the sites use "
            "in federation.classes or, to simulate sites, ingest a labelled file"
        )
    return [BENIGN, *attacks]
