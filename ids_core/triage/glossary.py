"""What each feature of the built-in formats measures, and what a low or a high value of it is called."""

from collections.abc import Mapping
from dataclasses import dataclass, field

# A qualitative token, and the behaviour that it is a sign of.
Phrase = tuple[str, str | None]


@dataclass(frozen=True)
class Term:
    meaning: str
    low: Phrase | None = None
    high: Phrase | None = None
    zero: Phrase | None = None  # where 0 means "none at all" and not "very small"
    values: Mapping[str, Phrase] = field(default_factory=dict)  # categories that speak for themselves
    code: bool = False  # a number that names something, so that neither "low" nor "high" applies


BURSTS = "burst-like packet timing"
DRAWN_OUT = "slow, drawn-out traffic"
UNEVEN = "uneven traffic"
EVEN = "machine-like regularity"
BRIEF = "brief exchange"
HEAVY = "heavy transfer"
LIGHT = "little data exchanged"
FAST = "high traffic rate"
FLAGS = "unusual TCP signalling"
RESETS = "connections reset"
STACK = "unusual TCP settings"
FAILED = "failed connections"
FAN_OUT = "high connection fan-out"
REPEATED = "repeated connections"
LOAD = "heavy resource use"
PRIORITY = "altered scheduling"
CHURN = "short-lived processes"
SHELL = "shell activity"
DOWNLOADER = "download tool in use"
SCHEDULER = "scheduled job activity"

# A behaviour lends support to these techniques when the label already points to one.
SUPPORTS = {
    BURSTS: ("T1498", "T1499", "T1046", "T1595"),
    FAST: ("T1498", "T1499", "T1046", "T1595"),
    DRAWN_OUT: ("T1499", "T1071"),
    EVEN: ("T1071", "T1110", "T1053"),
    BRIEF: ("T1046", "T1595"),
    LIGHT: ("T1046", "T1595", "T1071"),
    HEAVY: ("T1498", "T1499", "T1105", "T1041", "T1048"),
    RESETS: ("T1046", "T1595", "T1499", "T1110"),
    FAILED: ("T1046", "T1595", "T1498", "T1499"),
    FAN_OUT: ("T1046", "T1595", "T1018"),
    REPEATED: ("T1110", "T1071", "T1498", "T1499"),
    LOAD: ("T1496", "T1499", "T1498"),
    CHURN: ("T1059", "T1499", "T1110"),
}
# These name a technique by themselves, whatever the label.
IMPLIES = {SHELL: "T1059.004", DOWNLOADER: "T1105", SCHEDULER: "T1053.003"}

_SOURCE, _TARGET = " from the source", " from the target"


def _packets(side: str, scope: str = "") -> Term:
    what = f"packets{side}{scope}"
    return _count(what, HEAVY, LIGHT)


def _volume(what: str) -> Term:
    little, much = (f"low volume of {what}", LIGHT), (f"high volume of {what}", HEAVY)
    return Term(f"volume of {what}", little, much, (f"no {what}", LIGHT))


def _rate(what: str) -> Term:
    slow, fast = (f"low rate of {what}", None), (f"high rate of {what}", FAST)
    return Term(f"rate of {what}", slow, fast, (f"no measurable rate of {what}", None))


def _size(statistic: str, side: str = "") -> Term:
    what = f"{statistic} payload{side}"
    meaning = f"{statistic} payload size{side}"
    return Term(meaning, (f"small {what}", "small packets"), (f"large {what}", "large packets"))


def _spread(what: str, statistic: str = "spread") -> Term:
    return Term(f"{statistic} of {what}", (f"uniform {what}", EVEN), (f"widely varying {what}", UNEVEN))


def _time(what: str, short: str | None = None, long: str | None = DRAWN_OUT) -> Term:
    return Term(what, (f"short {what}", short), (f"long {what}", long), (f"no measurable {what}", None))


def _flags(flag: str, side: str = "") -> Term:
    what, behaviour = f"{flag} flags{side}", RESETS if flag == "RST" else FLAGS
    return _count(what, behaviour)


def _amount(meaning: str, low: str | None = None, high: str | None = None) -> Term:
    return Term(meaning, (f"low {meaning}", low), (f"high {meaning}", high))


def _setting(meaning: str) -> Term:
    return Term(meaning, (f"small {meaning}", STACK), (f"large {meaning}", STACK))


def _count(what: str, high: str | None, low: str | None = None) -> Term:
    fewer, more = (f"fewer {what} than usual", low), (f"more {what} than usual", high)
    return Term(f"number of {what}", fewer, more, (f"no {what}", low))


def _same(phrase: Phrase, values: str) -> dict[str, Phrase]:
    return dict.fromkeys(values.split(), phrase)


_DURATION = _time("flow duration", BRIEF)
_STATISTICS = {"Max": "maximum", "Min": "minimum", "Mean": "mean"}
_PROTOCOL = Term("transport protocol", code=True)


def _cicflow() -> dict[str, Term]:
    terms = {
        "Protocol": _PROTOCOL,
        "Flow Duration": _DURATION,
        "Total TCP Flow Time": _time("TCP session time", BRIEF),
        "Total Fwd Packet": _packets(_SOURCE),
        "Total Bwd packets": _packets(_TARGET),
        "Flow Bytes/s": _rate("data"),
        "Flow Packets/s": _rate("packets"),
        "Packet Length Variance": _spread("payload sizes", "variance"),
        "Average Packet Size": _size("mean"),
        "Down/Up Ratio": _amount("ratio of replies to sent packets"),
        "FWD Init Win Bytes": _setting(f"initial TCP window{_SOURCE}"),
        "Bwd Init Win Bytes": _setting(f"initial TCP window{_TARGET}"),
        "Fwd Act Data Pkts": _packets(_SOURCE, " that carry data"),
        "Fwd Seg Size Min": _setting(f"minimum header size{_SOURCE}"),
        "ICMP Code": Term("ICMP code", code=True),
        "ICMP Type": Term("ICMP type", code=True),
    }
    for flag in ("FIN", "SYN", "RST", "PSH", "ACK", "URG", "CWR", "ECE"):
        terms[f"{flag} Flag Count"] = _flags(flag)
    for name, period in (("Active", "active period"), ("Idle", "idle period")):
        terms[f"{name} Std"] = _spread(f"{period}s")
        terms |= {f"{name} {short}": _time(f"{word} {period}") for short, word in _STATISTICS.items()}
    for way, side in (("", ""), ("Fwd ", _SOURCE), ("Bwd ", _TARGET)):
        terms[f"{way}Packet Length Std"] = _spread(f"payload sizes{side}")
        terms[f"{way or 'Flow '}IAT Std"] = _spread(f"gaps between packets{side}")
        for short, word in _STATISTICS.items():
            terms[f"{way}Packet Length {short}"] = _size(word, side)
            terms[f"{way or 'Flow '}IAT {short}"] = _time(f"{word} gap between packets{side}", BURSTS)
    for way, side in (("Fwd", _SOURCE), ("Bwd", _TARGET)):
        terms |= {f"{way} {flag} Flags": _flags(flag, side) for flag in ("PSH", "URG", "RST")}
        terms |= {
            f"Total Length of {way} Packet": _volume(f"data{side}"),
            f"{way} IAT Total": _time(f"time span of packets{side}", BRIEF),
            f"{way} Header Length": _volume(f"headers{side}"),
            f"{way} Packets/s": _rate(f"packets{side}"),
            f"{way} Segment Size Avg": _size("mean", side),
            f"{way} Bytes/Bulk Avg": _volume(f"data{side} per bulk run"),
            f"{way} Packet/Bulk Avg": _packets(side, " per bulk run"),
            f"{way} Bulk Rate Avg": _rate(f"data{side} in bulk runs"),
            f"Subflow {way} Packets": _packets(side, " per subflow"),
            f"Subflow {way} Bytes": _volume(f"data{side} per subflow"),
        }
    return terms


_UNANSWERED: Phrase = ("unanswered connection attempt", FAILED)
_ZEEK = {
    "proto": _PROTOCOL,
    "service": Term("application protocol"),
    "duration": _DURATION,
    "orig_bytes": _volume(f"data{_SOURCE}"),
    "resp_bytes": _volume(f"data{_TARGET}"),
    "orig_pkts": _packets(_SOURCE),
    "resp_pkts": _packets(_TARGET),
    "orig_ip_bytes": _volume(f"IP traffic{_SOURCE}"),
    "resp_ip_bytes": _volume(f"IP traffic{_TARGET}"),
    "missed_bytes": _amount("volume of data missed by the sensor"),
    "local_orig": Term("local-source flag"),
    "local_resp": Term("local-target flag"),
    "history": Term("packet history", values={"S": ("lone SYN packet", FAILED)}),
    "conn_state": Term(
        "connection state",
        values={
            "S0": _UNANSWERED,
            "REJ": ("rejected connection attempt", FAILED),
            **_same(("connection reset by the source", RESETS), "RSTO RSTOS0"),
            **_same(("connection reset by the target", RESETS), "RSTR RSTRH"),
            **_same(("half-open connection", FAILED), "SH SHR"),
        },
    ),
}
_SURICATA = {
    "app_proto": _ZEEK["service"],
    "flow.pkts_toserver": _packets(_SOURCE),
    "flow.pkts_toclient": _packets(_TARGET),
    "flow.bytes_toserver": _volume(f"traffic{_SOURCE}"),
    "flow.bytes_toclient": _volume(f"traffic{_TARGET}"),
    "flow.age": _DURATION,
    "flow.state": Term("flow state", values={"new": ("connection never established", FAILED)}),
    "flow.reason": Term("reason for the flow's end"),
    "tcp.tcp_flags_ts": Term(f"set of TCP flags{_SOURCE}"),
    "tcp.tcp_flags_tc": Term(f"set of TCP flags{_TARGET}"),
    "tcp.state": Term("TCP state", values={"syn_sent": _UNANSWERED}),
}


def _context() -> dict[str, Term]:
    terms = {
        "channel_connections_1h": _count("connections to this service in the past hour", REPEATED),
        "channel_interval_mean_1h": _time(
            "mean interval between connections to this service", REPEATED, None
        ),
        "channel_regularity_1h": _amount("regularity of connections to this service", None, EVEN),
    }
    for suffix, window in (("1m", "in the past minute"), ("1h", "in the past hour")):
        terms |= {
            f"host_connections_{suffix}": _count(f"connections by the source {window}", REPEATED),
            f"host_ports_{suffix}": _count(f"ports tried by the source {window}", FAN_OUT),
            f"host_peers_{suffix}": _count(f"hosts contacted by the source {window}", FAN_OUT),
            f"host_failure_share_{suffix}": _amount(f"share of failed connections {window}", None, FAILED),
        }
    return terms


_PROCESS = {
    "TRUN": _count("running threads", LOAD),
    "TSLPI": _count("sleeping threads", None),
    "TSLPU": _count("threads in uninterruptible sleep", LOAD),
    "POLI": Term("scheduling policy"),
    "NICE": _amount("nice value", PRIORITY, PRIORITY),
    "PRI": _amount("priority number", PRIORITY, PRIORITY),
    "RTPR": _amount("real-time priority", None, PRIORITY),
    "CPUNR": Term("processor number", code=True),
    "EXC": Term("exit code", code=True),
    "CPU": _amount("CPU use", None, LOAD),
    "Status": Term(
        "process status",
        values={
            "N": ("newly started process", None),
            "NE": ("process that started and ended at once", CHURN),
        },
    ),
    "State": Term(
        "process state",
        values={
            "Z": ("defunct process", CHURN),
            "E": ("exited process", None),
            "D": ("process in uninterruptible sleep", None),
        },
    ),
    "CMD": Term(
        "command name",
        values={
            **_same(("shell command", SHELL), "sh bash dash zsh ksh ash csh tcsh fish"),
            **_same(("download command", DOWNLOADER), "wget curl tftp ftp scp aria2c"),
            **_same(("job scheduler command", SCHEDULER), "cron crond crontab anacron CRON"),
        },
    ),
}
# Learnt from only under the paper's recipe.
_NOT_BY_DEFAULT = {
    **dict.fromkeys(("Src Port", "id.orig_p", "src_port"), Term("source port", code=True)),
    **dict.fromkeys(("Dst Port", "id.resp_p", "dest_port"), Term("target port", code=True)),
    "PID": Term("process id", code=True),
}

GLOSSARY = _cicflow() | _ZEEK | _SURICATA | _context() | _PROCESS | _NOT_BY_DEFAULT


def look_up(feature: str, builtin: bool) -> Term:
    """A table's column may share a built-in's name and mean something else, so it keeps its own."""
    return (GLOSSARY.get(feature) if builtin else None) or _amount(f"{feature} value")
