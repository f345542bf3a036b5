"""A CICFlowMeter row after a move: every feature that depends on the attacker's packets, recomputed.

A row holds summaries, not packets. Counts, sizes, totals, means and rates follow from them exactly. Where a
delay falls among the gaps does not, so the spread of gaps, idle periods and bulks are estimates.
"""

from dataclasses import dataclass, replace

import numpy as np

from ids_core.robustness.moves import Flows, Move, plan_move
from ids_core.settings.robustness import AttackerLimits

NEEDS = ("Flow Duration", "Total Fwd Packet", "Total Length of Fwd Packet")
_MICRO = 1e6
_IDLE_GAP = 5 * _MICRO  # the meter's activity timeout
_BULK_GAP = _MICRO
_BULK_PACKETS = 4

Amount = np.ndarray | float


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros_like(top, float), where=bottom > 0)


@dataclass(frozen=True)
class _Summary:
    """The meter's statistics of a set of sizes or gaps. All are zero for an empty set."""

    count: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray  # sum of squared distances from the mean
    least: np.ndarray
    most: np.ndarray

    @classmethod
    def read(cls, flows: Flows, name: str, count: np.ndarray) -> "_Summary":
        mean, std, least, most = (flows[f"{name} {part}"] for part in ("Mean", "Std", "Min", "Max"))
        return cls(count.clip(min=0), mean, std**2 * (count - 1).clip(min=0), least, most)

    @property
    def variance(self) -> np.ndarray:
        return _ratio(self.scatter.clip(min=0), self.count - 1)

    def columns(self, name: str) -> Flows:
        parts = {"Mean": self.mean, "Std": np.sqrt(self.variance), "Min": self.least, "Max": self.most}
        return {f"{name} {part}": values for part, values in parts.items()}

    def shifted(self, by: np.ndarray) -> "_Summary":
        return replace(self, mean=self.mean + by, least=self.least + by, most=self.most + by)

    def joined(self, other: "_Summary") -> "_Summary":
        count = self.count + other.count
        step, share = other.mean - self.mean, _ratio(other.count, count)

        def end(choose: np.ufunc, own: np.ndarray, others: np.ndarray) -> np.ndarray:
            return np.where(other.count == 0, own, np.where(self.count == 0, others, choose(own, others)))

        return _Summary(
            count,
            self.mean + step * share,
            self.scatter + other.scatter + step**2 * self.count * share,
            end(np.minimum, self.least, other.least),
            end(np.maximum, self.most, other.most),
        )

    def adding(self, count: np.ndarray, value: np.ndarray) -> "_Summary":
        return self.joined(_Summary(count, value, np.zeros_like(value), value, value))

    def lengthened(self, count: Amount, by: np.ndarray) -> "_Summary":
        """Some of the gaps grow: the longest, and typical ones for the rest."""
        count = np.minimum(count, self.count)
        by = by * (count > 0)
        share = _ratio(count, self.count)
        growth = by * (2 * (self.most - self.mean) * (share < 1) + by * count * (1 - share))
        least = self.least + by * (share == 1)
        return _Summary(self.count, self.mean + by * share, self.scatter + growth, least, self.most + by)


def move_cicflow(flows: Flows, shares: np.ndarray, limits: AttackerLimits) -> Flows:
    seconds, sent = flows["Flow Duration"] / _MICRO, flows["Total Fwd Packet"]
    return recompute(flows, plan_move(shares, limits, seconds, sent, flows["Fwd Packet Length Max"]))


def recompute(flows: Flows, move: Move) -> Flows:
    """The columns that the move changes. Flags, windows and the other side's sizes are not among them."""
    sent, answered = flows["Total Fwd Packet"], flows["Total Bwd packets"]
    packets = sent + move.packets
    sent_bytes = flows["Total Length of Fwd Packet"] + move.padding * sent + move.packets * move.size
    added = np.round(move.delay * _MICRO)
    seconds = (flows["Flow Duration"] + added) / _MICRO

    def rate(name: str, amount: np.ndarray) -> Flows:
        return {name: np.where(seconds > 0, _ratio(amount, seconds), flows[name])}

    # The meter leaves a flow's first packet out of this count.
    with_data = np.where(move.padding > 0, sent - 1, 0).clip(min=flows["Fwd Act Data Pkts"])
    # The original meter cuts this ratio to a whole number.
    whole = flows["Down/Up Ratio"] < _ratio(answered, sent) - 1e-3
    return {
        "Flow Duration": flows["Flow Duration"] + added,
        "Total TCP Flow Time": flows["Total TCP Flow Time"] + added * (flows["Total TCP Flow Time"] > 0),
        "Total Fwd Packet": packets,
        "Total Length of Fwd Packet": sent_bytes,
        "Fwd Header Length": flows["Fwd Header Length"] + move.packets * flows["Fwd Seg Size Min"],
        "Fwd Act Data Pkts": with_data + move.packets * (move.size > 0),
        "Down/Up Ratio": np.where(whole, np.floor(_ratio(answered, packets)), _ratio(answered, packets)),
        **rate("Flow Bytes/s", sent_bytes + flows["Total Length of Bwd Packet"]),
        **rate("Flow Packets/s", packets + answered),
        **rate("Fwd Packets/s", packets),
        **rate("Bwd Packets/s", answered),
        **_sizes(flows, move),
        **_gaps(flows, move),
        **_subflows(flows, packets, sent_bytes),
        **_bulks(flows, move),
    }


def _sizes(flows: Flows, move: Move) -> Flows:
    forward = _Summary.read(flows, "Fwd Packet Length", flows["Total Fwd Packet"])
    forward = forward.shifted(move.padding).adding(move.packets, move.size)
    both = forward.joined(_Summary.read(flows, "Bwd Packet Length", flows["Total Bwd packets"]))
    return {
        **forward.columns("Fwd Packet Length"),
        **both.columns("Packet Length"),
        "Packet Length Variance": both.variance,
        "Average Packet Size": both.mean,
        "Fwd Segment Size Avg": forward.mean,
    }


def _gaps(flows: Flows, move: Move) -> Flows:
    sent, answered = flows["Total Fwd Packet"], flows["Total Bwd packets"]
    held, tail = move.held * _MICRO, move.tail * _MICRO
    pauses = np.where(move.spread, sent - 1, 1).clip(min=1)
    pause, spacing, extended = held / pauses, _ratio(tail, move.packets), move.packets > 0

    every = _Summary.read(flows, "Flow IAT", sent + answered - 1).lengthened(pauses, pause)
    # The first added packet also waits out the other side's last packets.
    first_gap = (flows["Flow Duration"] - flows["Fwd IAT Total"]).clip(min=0) + spacing
    forward = _Summary.read(flows, "Fwd IAT", sent - 1).lengthened(pauses, pause)
    forward = forward.adding(extended * 1.0, first_gap).adding((move.packets - 1).clip(min=0), spacing)
    # The other side's gaps take in the share of the delay that falls between its first and last packets.
    felt = held * _ratio(flows["Bwd IAT Total"], flows["Flow Duration"]).clip(max=1)
    felt_by = np.minimum(pauses, answered - 1)
    backward = _Summary.read(flows, "Bwd IAT", answered - 1).lengthened(felt_by, _ratio(felt, felt_by))
    return {
        **every.adding(move.packets, spacing).columns("Flow IAT"),
        **forward.columns("Fwd IAT"),
        **backward.columns("Bwd IAT"),
        "Fwd IAT Total": flows["Fwd IAT Total"] + held + extended * (first_gap + tail - spacing),
        "Bwd IAT Total": flows["Bwd IAT Total"] + felt,
        **_idle_periods(flows, pauses, pause, move.packets, spacing),
    }


def _idle_periods(
    flows: Flows, pauses: np.ndarray, pause: np.ndarray, packets: np.ndarray, spacing: np.ndarray
) -> Flows:
    """The meter does not write how many periods there were, so that is taken from their mean lengths."""
    cycles = np.round(_ratio(flows["Flow Duration"], flows["Idle Mean"] + flows["Active Mean"])).clip(min=2)
    periods = np.where(flows["Idle Std"] > 0, cycles, flows["Idle Max"] > 0)
    idle = _Summary.read(flows, "Idle", periods).lengthened(pauses, pause)
    longest = flows["Flow IAT Max"] + pause
    every_pause_idles = pause > _IDLE_GAP
    first_idles = (periods == 0) & (pause > 0) & (longest > _IDLE_GAP)
    more = np.where(every_pause_idles, pauses - periods - first_idles, 0).clip(min=0)
    idle = idle.adding(first_idles * 1.0, longest).adding(more, pause)
    idle = idle.adding(packets * (spacing > _IDLE_GAP), spacing)

    # The meter records a flow's active time only once the flow has been idle.
    woke = (periods == 0) & (idle.count > 0)
    busy = (flows["Flow Duration"] + pauses * pause - idle.mean * (first_idles + more)).clip(min=0)
    active = {f"Active {p}": np.where(woke, busy, flows[f"Active {p}"]) for p in ("Mean", "Min", "Max")}
    return idle.columns("Idle") | active


def _subflows(flows: Flows, packets: np.ndarray, sent_bytes: np.ndarray) -> Flows:
    """The corrected meter divides each total by the flow's packets, and the original by its subflows."""
    sent, answered = flows["Total Fwd Packet"], flows["Total Bwd packets"]
    by_packets = (flows["Subflow Fwd Packets"] == (answered == 0)) & (flows["Subflow Bwd Packets"] == 0)
    parts = np.where(by_packets, packets + answered, np.round(_ratio(sent, flows["Subflow Fwd Packets"])))
    totals = {
        "Subflow Fwd Packets": packets,
        "Subflow Fwd Bytes": sent_bytes,
        "Subflow Bwd Bytes": flows["Total Length of Bwd Packet"],
    }
    return {name: np.where(parts > 0, np.floor(_ratio(n, parts)), flows[name]) for name, n in totals.items()}


def _bulks(flows: Flows, move: Move) -> Flows:
    """A bulk is four or more packets with payload in a row, under a second apart."""
    packets, size, speed = (flows[f"Fwd {n} Avg"] for n in ("Packet/Bulk", "Bytes/Bulk", "Bulk Rate"))
    spacing = _ratio(move.tail * _MICRO, move.packets)
    old = (packets > 0) * 1.0
    new = (move.packets >= _BULK_PACKETS) & (move.size > 0) & (spacing <= _BULK_GAP)
    bulk_bytes = size + packets * move.padding + new * move.packets * move.size
    seconds = _ratio(size, speed) + new * (move.packets - 1) * spacing / _MICRO
    return {
        "Fwd Packet/Bulk Avg": np.floor(_ratio(packets + new * move.packets, old + new)),
        "Fwd Bytes/Bulk Avg": np.floor(_ratio(bulk_bytes, old + new)),
        "Fwd Bulk Rate Avg": np.round(_ratio(bulk_bytes, seconds)),
    }
