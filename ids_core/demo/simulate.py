"""SIMULATED flows of a small office under four attacks, as CICFlowMeter would log them.

Every attack has an innocent twin (a refused connection, a mistyped password, an idle keep-alive, a page
load), so no model can be right about every flow. Outside addresses come from the ranges kept for
documentation.
"""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from ids_core.demo.meter import Packets, measure
from ids_core.sources.schema import SIMULATED

_MOST_PACKETS = 48
_DESKS = tuple(f"10.20.0.{host}" for host in range(10, 50))
_SITES = tuple(f"192.0.2.{host}" for host in range(1, 80))
_BOTS = tuple(f"198.51.100.{host}" for host in range(1, 200))
_WEB, _SHELL, _RESOLVER = ("10.20.1.80",), ("10.20.1.22",), ("10.20.1.53",)


@dataclass(frozen=True)
class Habit:
    """One kind of traffic. Packets, bytes and gaps are medians, which vary from flow to flow by `spread`."""

    label: str
    share: float
    actors: tuple[str, ...]
    targets: tuple[str, ...]
    port: int | None  # None: any port
    packets: int
    bytes_out: int
    bytes_back: int
    gap_us: float
    hours: tuple[float, float] = (0, 24)
    spread: float = 0.5
    tcp: bool = True
    resets: float = 0.05
    windows: tuple[int, ...] = (8192, 29200, 64240, 65535)


_HABITS = (
    Habit("BENIGN", 0.40, _DESKS, _SITES, 443, 22, 160, 900, 30_000, spread=0.7),
    Habit("BENIGN", 0.23, _DESKS, _RESOLVER, 53, 2, 45, 110, 9_000, spread=0.2, tcp=False, resets=0),
    Habit("BENIGN", 0.06, _DESKS, _WEB, 80, 16, 220, 700, 20_000),
    Habit("BENIGN", 0.03, _DESKS, _SHELL, 22, 40, 70, 150, 500_000),
    Habit("BENIGN", 0.02, _DESKS, _SITES, 443, 14, 90, 90, 2_000_000),
    Habit("BENIGN", 0.01, _DESKS, _SITES, 8080, 2, 0, 0, 2_000, spread=0.9, resets=1),
    Habit(
        "Portscan", 0.08, ("203.0.113.7",), _WEB, None, 2, 0, 0, 90, (2.0, 2.2), 0.3, True, 1, (1024, 29200)
    ),
    Habit("DDoS", 0.09, _BOTS, _WEB, 80, 11, 40, 1100, 6_000, (14.0, 14.3), 0.35, True, 0.7, (8192,)),
    Habit("DoS Slowloris", 0.04, ("203.0.113.66",), _WEB, 80, 16, 20, 8, 5e6, (9.5, 9.9), 0.35, True, 0.3),
    Habit("SSH-Patator", 0.04, ("203.0.113.21",), _SHELL, 22, 30, 90, 110, 150_000, (22.0, 22.6), 0.25),
)


def _packets(habit: Habit, flows: int, random: np.random.Generator) -> Packets:
    def around(median: float, per_packet: float = 0.0) -> np.ndarray:
        per_flow = random.lognormal(0, habit.spread, (flows, 1))
        return median * per_flow * random.lognormal(0, per_packet, (flows, _MOST_PACKETS))

    position = np.arange(_MOST_PACKETS)
    count = 2 if habit.packets == 2 else around(habit.packets)[:, :1].round().clip(4, _MOST_PACKETS)
    forward = np.where(position < 3, position != 1, random.random((flows, _MOST_PACKETS)) < 0.5)
    payload = np.where(forward, around(habit.bytes_out, 0.4), around(habit.bytes_back, 0.4))
    if habit.tcp:  # the handshake and bare acknowledgements carry nothing
        payload *= (position >= 3) & (random.random(payload.shape) < 0.7)
    gaps = np.ceil(around(habit.gap_us, 0.8)).astype(np.int64) * (position > 0)
    return Packets(
        sent=np.broadcast_to(position < count, forward.shape),
        forward=forward,
        payload=payload.clip(0, 1460).astype(np.int64),
        time_us=gaps.cumsum(1),
        tcp=np.full(flows, habit.tcp),
        reset=random.random(flows) < habit.resets,
        windows=np.column_stack([random.choice(habit.windows, flows), random.choice([235, 28960], flows)]),
    )


def _flows(habit: Habit, flows: int, day: date, random: np.random.Generator) -> pl.DataFrame:
    since_midnight = (random.uniform(*habit.hours, flows) * 3600e6).astype("timedelta64[us]")
    return pl.DataFrame(
        {
            "Src IP": random.choice(habit.actors, flows),
            "Src Port": random.integers(32768, 61000, flows),
            "Dst IP": random.choice(habit.targets, flows),
            "Dst Port": np.full(flows, habit.port) if habit.port else random.integers(1, 10000, flows),
            "Protocol": np.full(flows, 6 if habit.tcp else 17),
            "Timestamp": np.datetime64(day, "us") + since_midnight,
            **measure(_packets(habit, flows, random)),
            "Label": np.full(flows, habit.label),
        }
    )


def simulate_flows(
    rows: int, seed: int = 0, day: date = date(2026, 3, 2), labelled: bool = True
) -> pl.DataFrame:
    """One day's flows in time order, with the corrected CICIDS2017's column names."""
    random = np.random.default_rng([seed, day.toordinal()])
    ends = (np.cumsum([habit.share for habit in _HABITS]) * rows).round().astype(int)
    counts = np.diff(ends, prepend=0)
    parts = [_flows(habit, n, day, random) for habit, n in zip(_HABITS, counts, strict=True) if n]
    ends_of_flow = "Src IP", "Dst IP", "Src Port", "Dst Port", "Protocol"
    flows = (
        pl.concat(parts)
        .sort("Timestamp", maintain_order=True)
        .select(pl.concat_str(pl.lit(SIMULATED), *ends_of_flow, separator="-").alias("Flow ID"), pl.all())
        .with_columns(pl.col("Timestamp").dt.strftime("%Y-%m-%d %H:%M:%S%.6f"))
    )
    return flows if labelled else flows.drop("Label")
