"""The attacker who can only add delay, padding and packets on their own side of a flow."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ids_core.robustness import cicflow
from ids_core.robustness.moves import HEADER_BYTES, KNOBS, Flows, plan_move, random_shares
from ids_core.robustness.search import search
from ids_core.settings.robustness import AttackerLimits

Meter = Callable[[Flows, np.ndarray, AttackerLimits], Flows]  # flows and shares -> the changed columns
_ETHERNET_BYTES = 14
_LARGEST = 1e30  # as in the encoder: far inside float32


def _move_zeek(flows: Flows, shares: np.ndarray, limits: AttackerLimits) -> Flows:
    sent, on_wire = flows["orig_pkts"], flows["orig_ip_bytes"]
    move = plan_move(shares, limits, flows["duration"], sent, on_wire / sent.clip(min=1) - HEADER_BYTES)
    payload = move.padding * sent + move.packets * move.size
    return {
        "duration": flows["duration"] + move.delay,
        "orig_pkts": sent + move.packets,
        "orig_bytes": flows["orig_bytes"] + payload,
        "orig_ip_bytes": on_wire + payload + move.packets * HEADER_BYTES,
    }


def _move_suricata(flows: Flows, shares: np.ndarray, limits: AttackerLimits) -> Flows:
    """Suricata counts whole frames, and gives a flow's age in whole seconds."""
    sent, on_wire = flows["flow.pkts_toserver"], flows["flow.bytes_toserver"]
    headers = HEADER_BYTES + _ETHERNET_BYTES
    move = plan_move(shares, limits, flows["flow.age"], sent, on_wire / sent.clip(min=1) - headers)
    return {
        "flow.age": flows["flow.age"] + np.floor(move.delay + 1e-9),
        "flow.pkts_toserver": sent + move.packets,
        "flow.bytes_toserver": on_wire + move.padding * sent + move.packets * (move.size + headers),
    }


_METERS: dict[str, tuple[tuple[str, ...], Meter]] = {
    "cicflow": (cicflow.NEEDS, cicflow.move_cicflow),
    "zeek": (("duration", "orig_pkts", "orig_ip_bytes"), _move_zeek),
    "suricata": (("flow.age", "flow.pkts_toserver", "flow.bytes_toserver"), _move_suricata),
}


def why_not_realistic(log_format: str, names: list[str]) -> str | None:
    """Why this attacker does not apply to a model of these features, if it does not."""
    if log_format not in _METERS:
        return f"The realistic attacker changes packets, and needs a flow format: {', '.join(_METERS)}."
    if missing := [name for name in _METERS[log_format][0] if name not in names]:
        return f"The realistic attacker needs features that this model does not use: {', '.join(missing)}."
    return None


@dataclass(frozen=True)
class RealisticAttacker:
    log_format: str
    names: list[str]
    limits: AttackerLimits

    def moved(self, matrix: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The rows that the meter would write after each row's move."""
        columns = np.array(matrix.T, np.float64, order="C")
        flows: Flows = defaultdict(lambda: np.zeros(len(matrix)), zip(self.names, columns, strict=True))
        meter = _METERS[self.log_format][1]
        after, still = (meter(flows, each, self.limits) for each in (shares, np.zeros_like(shares)))
        moved = columns.copy()
        for column, name in enumerate(self.names):
            if name in after:
                # Meters differ in their rounding. As a difference, no move is no change under any of them.
                change = after[name] - still[name]
                moved[column] = np.maximum(columns[column] + change, columns[column].clip(max=0))
        return np.array(moved.clip(max=_LARGEST).T, np.float32, order="C")

    def evade(
        self, matrix: np.ndarray, margin: Callable[[np.ndarray], np.ndarray], queries: int, seed: int
    ) -> np.ndarray:
        """Searches for each row's move of lowest `margin`, which is below zero for a row that passes."""
        random = np.random.default_rng(seed)
        shares = search(
            np.zeros((len(matrix), KNOBS)),
            lambda rows, tried: margin(self.moved(matrix[rows], tried)),
            lambda rows: random_shares(random, len(rows)),
            queries,
            random,
        )
        return self.moved(matrix, shares)
