"""CICFlowMeter's measurements, taken from simulated packets so that they agree with one another."""

from dataclasses import dataclass

import numpy as np

_IDLE_US = 5_000_000  # a longer gap ends an active spell
_BULK_PACKETS = 4


@dataclass(frozen=True)
class Packets:
    """One row per flow and one column per packet; `sent` is false past a flow's last packet."""

    sent: np.ndarray
    forward: np.ndarray
    payload: np.ndarray
    time_us: np.ndarray
    tcp: np.ndarray
    reset: np.ndarray
    windows: np.ndarray  # each flow's first TCP window, forward and backward


def _summary(values: np.ndarray, kept: np.ndarray, name: str, order: str) -> dict[str, np.ndarray]:
    masked = np.ma.masked_array(values, ~kept, dtype=float)
    found = {"Max": masked.max(1), "Min": masked.min(1), "Mean": masked.mean(1), "Std": masked.std(1, ddof=1)}
    return {f"{name} {statistic}": found[statistic].filled(0.0) for statistic in order.split()}


def _gaps(time_us: np.ndarray, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The time since the last kept packet, and the packets for which there is one."""
    latest = np.maximum.accumulate(np.where(kept, time_us, -1), axis=1)
    previous = np.pad(latest[:, :-1], ((0, 0), (1, 0)), constant_values=-1)
    return time_us - previous, kept & (previous >= 0)


def _side(packets: Packets, side: str, kept: np.ndarray, seconds: np.ndarray) -> dict[str, np.ndarray]:
    count, size = kept.sum(1), (packets.payload * kept).sum(1)
    carrying = (kept & (packets.payload > 0)).sum(1)
    bulk = carrying >= _BULK_PACKETS
    gaps, timed = _gaps(packets.time_us, kept)
    return {
        "Total Fwd Packet" if side == "Fwd" else "Total Bwd packets": count,
        f"Total Length of {side} Packet": size,
        **_summary(packets.payload, kept, f"{side} Packet Length", "Max Min Mean Std"),
        f"{side} IAT Total": (gaps * timed).sum(1),
        **_summary(gaps, timed, f"{side} IAT", "Mean Std Max Min"),
        f"{side} PSH Flags": carrying * packets.tcp,
        f"{side} URG Flags": 0 * count,
        f"{side} RST Flags": packets.reset * (side == "Bwd") * 1,
        f"{side} Header Length": count * np.where(packets.tcp, 32, 8),
        f"{side} Packets/s": count / seconds,
        f"{side} Segment Size Avg": size / np.maximum(count, 1),
        f"{side} Bytes/Bulk Avg": size * bulk,
        f"{side} Packet/Bulk Avg": carrying * bulk,
        f"{side} Bulk Rate Avg": (size * bulk / seconds).round(),
        f"Subflow {side} Packets": count // packets.sent.sum(1),
        f"Subflow {side} Bytes": size // packets.sent.sum(1),
    }


def measure(packets: Packets) -> dict[str, np.ndarray]:
    sent, tcp = packets.sent, packets.tcp * 1
    forward, backward = sent & packets.forward, sent & ~packets.forward
    count, size = sent.sum(1), (packets.payload * sent).sum(1)
    duration = (packets.time_us * sent).max(1)
    seconds = duration / 1e6
    gaps, timed = _gaps(packets.time_us, sent)
    idle = timed & (gaps > _IDLE_US)
    active = (duration - (gaps * idle).sum(1)) / (idle.sum(1) + 1)
    lengths = _summary(packets.payload, sent, "Packet Length", "Min Max Mean Std")
    return {
        "Flow Duration": duration,
        **_side(packets, "Fwd", forward, seconds),
        **_side(packets, "Bwd", backward, seconds),
        "Flow Bytes/s": size / seconds,
        "Flow Packets/s": count / seconds,
        **_summary(gaps, timed, "Flow IAT", "Mean Std Max Min"),
        **lengths,
        "Packet Length Variance": lengths["Packet Length Std"] ** 2,
        "FIN Flag Count": 2 * tcp * ~packets.reset,
        "SYN Flag Count": tcp * np.where(count > 2, 2, 1),
        "RST Flag Count": packets.reset * 1,
        "PSH Flag Count": tcp * (sent & (packets.payload > 0)).sum(1),
        "ACK Flag Count": tcp * (count - 1),
        **{f"{flag} Flag Count": 0 * count for flag in ("URG", "CWR", "ECE")},
        "Down/Up Ratio": backward.sum(1) / forward.sum(1),
        "Average Packet Size": size / count,
        "FWD Init Win Bytes": tcp * packets.windows[:, 0],
        "Bwd Init Win Bytes": tcp * packets.windows[:, 1] * (count > 2),
        "Fwd Act Data Pkts": (forward & (packets.payload > 0)).sum(1),
        "Fwd Seg Size Min": np.where(packets.tcp, 32, 8),
        **_summary(np.broadcast_to(active[:, None], gaps.shape), idle, "Active", "Mean Std Max Min"),
        **_summary(gaps, idle, "Idle", "Mean Std Max Min"),
        "ICMP Code": np.full_like(count, -1),
        "ICMP Type": np.full_like(count, -1),
        "Total TCP Flow Time": tcp * duration,
    }
