"""The coordinator's work: check what sites sent, add up their counts, and average their weights (FedAvg)."""

import math
from collections.abc import Mapping

import numpy as np
from safetensors import SafetensorError, deserialize

from ids_core.federated import sequences
from ids_core.federated.releases import noise_levels, tables
from ids_core.federated.stages import SURVEY, is_round
from ids_core.federated.state import MODELS, Arrays, State, noise_of

_MOMENTUM = 0.5
_HEADER_BYTES = 4096
_MOST_PER_DECLARED_ROW = 100
_MOST_NOISE = 10  # standard deviations


class RejectedUpdateError(Exception):
    """Its message says what is wrong with an update, and repeats nothing that is in it."""


def shapes(state: State, stage: str, rival: State | None) -> dict[str, tuple[int, ...]]:
    if is_round(stage):
        return {model: state.arrays[model].shape for model in MODELS}
    return {name: table.shape for name, table in tables(state, stage, rival).items()}


def most_bytes(state: State, stage: str, rival: State | None) -> int:
    return _HEADER_BYTES + 4 * sum(map(math.prod, shapes(state, stage, rival).values()))


def check(state: State, stage: str, site: str, content: bytes, rival: State | None = None) -> Arrays:
    """The arrays in an update, if an honest site could have sent them."""
    expected = shapes(state, stage, rival)
    try:
        sent = dict(deserialize(content))
    except SafetensorError as error:
        raise RejectedUpdateError("malformed: it is not a safetensors file") from error
    layout = {name: (array["dtype"], tuple(array["shape"])) for name, array in sent.items()}
    if layout != {name: ("F32", shape) for name, shape in expected.items()}:
        raise RejectedUpdateError("malformed: its arrays are not those of this stage")

    update = {
        name: np.frombuffer(sent[name]["data"], "<f4").reshape(shape) for name, shape in expected.items()
    }
    for name, values in update.items():
        if not np.isfinite(values).all():
            raise RejectedUpdateError(f"non-finite: {name} holds NaN or infinity")
        if is_round(stage):
            moved = np.linalg.norm(values.astype(float) - state.arrays[name])
            if moved > (reach := state.pace(name, stage, site).reach(len(values))):
                raise RejectedUpdateError(
                    f"oversized: the {name} moved by {moved:.3g}, and {reach:.3g} is allowed"
                )
        else:
            margin = _MOST_NOISE * noise_levels(state, stage, rival)[name]
            if (
                values.min() < -margin
                or values.max() > _MOST_PER_DECLARED_ROW * state.plan.sites[site] + margin
            ):
                raise RejectedUpdateError(
                    f"oversized: the counts of {name} do not fit the site's declared size"
                )
    return update


def merge(state: State, stage: str, updates: Mapping[str, Arrays], rival: State | None = None) -> State:
    """The state after a stage, from the updates of the sites that answered."""
    plan, arrays = state.plan, dict(state.arrays)
    declared = [plan.sites[site] for site in updates]
    if is_round(stage):
        for model in MODELS:
            average = np.average([update[model] for update in updates.values()], axis=0, weights=declared)
            last_move = arrays[model] - arrays.get(f"{model}.before", arrays[model])
            arrays[f"{model}.before"] = arrays[model]
            arrays[model] = (average + _MOMENTUM * last_move).astype(np.float32)
        return State(plan, arrays)

    for name, noise in noise_levels(state, stage, rival).items():
        arrays[name] = np.sum([update[name] for update in updates.values()], axis=0)
        arrays[noise_of(name)] = np.array([noise * math.sqrt(len(updates))])
    if stage == SURVEY:
        surveyed = State(plan, dict(arrays))
        arrays["surveyed"] = np.array([sum(declared)])
        arrays["classifier"] = surveyed.classifier.first_weights()
        arrays["autoencoder"] = sequences.first_weights(surveyed.survey)
    return State(plan, arrays)
