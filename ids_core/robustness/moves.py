"""What the realistic attacker does to a flow, whatever meter then records it."""

from dataclasses import dataclass

import numpy as np

from ids_core.settings.robustness import AttackerLimits

KNOBS = 6  # a move is this many shares, each from 0 to 1
HEADER_BYTES = 40  # IPv4 and TCP without options

Flows = dict[str, np.ndarray]  # a meter's columns by name, in float64


@dataclass(frozen=True)
class Move:
    """One move per flow. Times are in seconds and sizes in bytes of payload."""

    held: np.ndarray  # delay among the packets that the attacker sent anyway
    spread: np.ndarray  # whether that is shared between them all, or is one pause in the longest gap
    padding: np.ndarray  # on each of those packets
    packets: np.ndarray  # sent after the flow's last
    size: np.ndarray  # of each added packet
    tail: np.ndarray  # delay over which the added packets are evenly spaced

    @property
    def delay(self) -> np.ndarray:
        return self.held + self.tail


def plan_move(
    shares: np.ndarray, limits: AttackerLimits, seconds: np.ndarray, sent: np.ndarray, largest: np.ndarray
) -> Move:
    """Spends shares of the limits. The attacker `sent` so many packets, with a payload up to `largest`."""
    delay, at_tail, spread, padding, packets, size = shares.T
    delay = delay * (limits.delay_factor * seconds.clip(min=0) + limits.delay_seconds)
    packets = np.round(packets * limits.packets)
    # A lone packet has no gap to lengthen.
    at_tail = np.where(packets > 0, np.where(sent > 1, at_tail, 1), 0)
    room = limits.mtu - HEADER_BYTES
    return Move(
        held=np.where(sent > 1, delay * (1 - at_tail), 0),
        spread=spread > 0.1,
        padding=np.floor(padding * np.clip(room - largest, 0, limits.padding)) * (sent > 0),
        packets=packets,
        size=np.floor(size * min(room, limits.padding)),
        tail=delay * at_tail,
    )


def random_shares(random: np.random.Generator, rows: int) -> np.ndarray:
    """Moves of every size, from none to the limit: a millisecond's delay already changes a fast flow."""
    shape = (rows, KNOBS)
    shares = random.random(shape) ** random.choice([1, 2, 5], shape)
    kind = random.random(shape)
    return np.where(kind < 0.25, 0, np.where(kind > 0.9, 1, shares))
