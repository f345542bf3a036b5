"""The anomaly detector's LSTM autoencoder, as sites train it: small, and scaled by the survey."""

import numpy as np
import torch
from opacus.layers import DPLSTM
from torch import Tensor, nn

from ids_core.features.windows import PADDING
from ids_core.federated.descent import Pace, descend, weights_of
from ids_core.federated.survey import Survey, raw_value
from ids_core.models.autoencoder import Autoencoder

CLIP = 0.1
STRIDE = 0.01
_HIDDEN, _CODE = 32, 8


def build(survey: Survey, lstm: type[nn.Module] = DPLSTM) -> Autoencoder:
    sizes = survey.grid.features.sizes
    network = Autoencoder(sizes, _HIDDEN, min(_CODE, max(2, len(sizes) // 3)), lstm)
    normal = survey.histograms(survey.believed[0])
    marks = [_marks(*histogram) for size, histogram in zip(sizes, normal, strict=True) if size is None]
    low, high, typical, smallest = torch.from_numpy(raw_value(np.reshape(marks, (-1, 4)))).T
    network.set_scaling(low, high, typical, smallest.clamp(max=1))
    return network


def first_weights(survey: Survey) -> np.ndarray:
    return weights_of(build(survey))


def train(
    survey: Survey, weights: np.ndarray, matrix: np.ndarray, windows: np.ndarray, pace: Pace
) -> np.ndarray:
    """An example is a whole window. `windows` holds positions in the raw `matrix`."""
    network, rows, positions = build(survey), torch.from_numpy(matrix), torch.from_numpy(windows)

    def losses(drawn: Tensor) -> Tensor:
        real = positions[drawn] != PADDING
        real = real[:, real.any(dim=0)]
        # Padding is blanked, or the row that it points at would reach into other rows' windows.
        events = network.scaled(rows[positions[drawn, : real.shape[1]]]) * real[..., None]
        return (network.losses(network(events), events) * real).sum(dim=1) / real.sum(dim=1)

    return descend(network, weights, losses, len(windows), pace)


def finished(survey: Survey, weights: np.ndarray) -> Autoencoder:
    """With PyTorch's own LSTM, which is faster. Opacus's answers to the same names for its weights."""
    trained, network = build(survey), build(survey, nn.LSTM)
    nn.utils.vector_to_parameters(torch.tensor(weights), trained.parameters())
    learnt = trained.state_dict()
    network.load_state_dict({name: learnt[name] for name in network.state_dict()})
    return network.eval().requires_grad_(False)


def _marks(knots: np.ndarray, shares: np.ndarray) -> list[float]:
    """The lowest, highest and median knot, and the smallest above zero."""
    positive = knots[knots > 0]
    median = knots[np.searchsorted(shares.cumsum(), 0.5)]
    return [knots[0], knots[-1], median, positive[0] if len(positive) else np.inf]
