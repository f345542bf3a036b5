"""The LSTM autoencoder: a host's events in, and for each event what it should have looked like.

Each event is squeezed into a short code, which an encoding and a decoding LSTM revise in the light of the
host's earlier events. From it the network rebuilds each number as a Laplace distribution and each category as
probabilities, so that a miss counts by how sure it was. It reads forwards only: padding at a window's end
changes nothing before it.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ids_core.models.network import Inputs

_SCALED_RANGE = 4.0
_LEAST_DOUBT = 0.03  # in scaled units: no number is ever held to a closer tolerance
_LARGEST = 1e30
_LEAST_CHANCE = 1e-3
_MISS = 2.0  # in doubts: where a number counts as half missed
_FAR = 2 * _SCALED_RANGE  # a miss this wide begins to count for more than a column, however unsure


class Autoencoder(nn.Module):
    """`sizes` has each raw column's count of categories, or None for a number."""

    def __init__(
        self, sizes: Sequence[int | None], hidden: int = 128, code: int = 12, lstm: type[nn.Module] = nn.LSTM
    ) -> None:
        super().__init__()
        self.hidden, self.code = hidden, code
        self.inputs = Inputs(sizes, "log")
        width, numbers = len(self.inputs.owner), self.inputs.numbers
        self.squeeze = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, code), nn.Tanh())
        self.encoder = lstm(code, code, batch_first=True)
        self.decoder = lstm(code, code, batch_first=True)
        self.rebuild = nn.Sequential(
            nn.Linear(code, hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, numbers + width),
        )
        self._categories = [size for size in sizes if size is not None]
        # Errors are worked out for the numbers first; this puts them back in the columns' order.
        self._columns = torch.tensor([size is not None for size in sizes]).argsort(stable=True).argsort()

    def set_scaling(self, low: Tensor, high: Tensor, typical: Tensor, unit: Tensor) -> None:
        """Takes raw values, one for each number. Scaling is logarithmic above `unit`, and clips nothing."""
        inputs = self.inputs
        inputs.floor[:], inputs.ceiling[:], inputs.origin[:], inputs.unit[:] = -_LARGEST, _LARGEST, 0, unit
        low, high, typical = (raw.sign() * (raw.abs() / unit).log1p() for raw in (low, high, typical))
        inputs.centre[:], inputs.spread[:] = typical, (high - low).clamp(min=1) / _SCALED_RANGE

    def scaled(self, raw: Tensor) -> Tensor:
        """[..., raw columns] to [..., inputs]."""
        return self.inputs(raw.flatten(end_dim=-2)).unflatten(0, raw.shape[:-1])

    def forward(self, windows: Tensor) -> Tensor:
        """From scaled [windows, events, inputs], the distributions that `losses` and `errors` read."""
        return self.rebuild(self.revise(self.squeeze(windows)))

    def revise(self, codes: Tensor) -> Tensor:
        codes = codes + self.encoder(codes)[0]
        return codes + self.decoder(codes)[0]

    def losses(self, output: Tensor, scaled: Tensor) -> Tensor:
        """Each event's negative log-likelihood, as a mean over its columns."""
        misses, doubts, chances = self._compare(output, scaled)
        return torch.cat([misses + doubts.log(), -(chances + _LEAST_CHANCE).log()], dim=-1).mean(dim=-1)

    def errors(self, output: Tensor, scaled: Tensor) -> Tensor:
        """[..., raw columns]: 0 for a column that was rebuilt, and up to 1 for a miss, by how sure it was.

        So several wrong columns outweigh one odd value, unless that lies very far out.
        """
        misses, doubts, chances = self._compare(output, scaled)
        missed = 1 - 1 / (1 + (misses / _MISS).square().square())
        far = 1 + (misses * doubts / _FAR).square().square()
        numbers = missed * (_LEAST_DOUBT / doubts).sqrt() + far.log()
        return torch.cat([numbers, 1 - chances], dim=-1)[..., self._columns]

    def expected(self, output: Tensor) -> Tensor:
        """[..., raw columns]: each number's likeliest raw value, and each category's likeliest code."""
        inputs = self.inputs
        middles, _, *categories = self._parts(output)
        logs = middles * inputs.spread + inputs.centre
        codes = (logits.argmax(dim=-1, keepdim=True) for logits in categories)
        return torch.cat([logs.sign() * logs.abs().expm1() * inputs.unit, *codes], dim=-1)[..., self._columns]

    def _parts(self, output: Tensor) -> tuple[Tensor, ...]:
        return output.split([self.inputs.numbers, self.inputs.numbers, *self._categories], dim=-1)

    def _compare(self, output: Tensor, scaled: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each number's miss in units of its doubt, that doubt, and the chance given to each category."""
        middles, doubts, *categories = self._parts(output)
        numbers, *chosen = scaled.split([self.inputs.numbers, *self._categories], dim=-1)
        doubts = nn.functional.softplus(doubts) + _LEAST_DOUBT
        chances = [
            (logits.softmax(dim=-1) * one_hot).sum(dim=-1, keepdim=True)
            for logits, one_hot in zip(categories, chosen, strict=True)
        ]
        return (middles - numbers).abs() / doubts, doubts, torch.cat([numbers[..., :0], *chances], dim=-1)
