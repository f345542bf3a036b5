"""The other networks that the stacking paper screens. Each maps scaled inputs to logits."""

import torch
from torch import Tensor, nn


def mlp(inputs: int, classes: int) -> nn.Sequential:
    """One hidden layer of 100 units, as in scikit-learn."""
    return nn.Sequential(nn.Linear(inputs, 100), nn.ReLU(), nn.Linear(100, classes))


def cnn(inputs: int, classes: int) -> nn.Sequential:
    """Two convolutions along the row, each of which halves its length."""
    return nn.Sequential(
        nn.Unflatten(1, (1, inputs)),
        nn.Conv1d(1, 16, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.Conv1d(16, 16, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(16 * ((inputs + 3) // 4), 64),
        nn.ReLU(),
        nn.Dropout(0.3),
        nn.Linear(64, classes),
    )


def tabnet(inputs: int, classes: int) -> nn.Sequential:
    return nn.Sequential(nn.BatchNorm1d(inputs), TabNet(inputs), nn.Linear(TabNet.WIDTH, classes))


def sparsemax(scores: Tensor) -> Tensor:
    """The nearest probability vector to each row of scores. Unlike a softmax, it has exact zeros."""
    ordered = scores.sort(dim=1, descending=True).values
    excess = (ordered.cumsum(dim=1) - 1) / torch.arange(1, scores.shape[1] + 1)
    return (scores - excess.amax(dim=1, keepdim=True)).clamp(min=0)


class TabNet(nn.Module):
    """TabNet's encoder: each step attends to a few features, and by preference to those not yet used."""

    WIDTH = 16  # of a step's decision, and of what it passes to the next step's attention
    STEPS = 3
    RELAXATION = 1.3  # at 1, a feature can serve only one step

    def __init__(self, inputs: int) -> None:
        super().__init__()
        width, passes = 2 * self.WIDTH, range(self.STEPS + 1)
        self.shared = nn.Linear(inputs, 2 * width, bias=False)
        self.gates = nn.ModuleList(_gate(width) for _ in passes)
        self.own = nn.ModuleList(
            nn.Sequential(nn.Linear(width, 2 * width, bias=False), _gate(width)) for _ in passes
        )
        self.attention = nn.ModuleList(
            nn.Sequential(nn.Linear(self.WIDTH, inputs, bias=False), nn.BatchNorm1d(inputs))
            for _ in range(self.STEPS)
        )

    def forward(self, rows: Tensor) -> Tensor:
        decision, passed_on = self._transform(rows, 0)
        total, unused = torch.zeros_like(decision), torch.ones_like(rows)
        for step, attention in enumerate(self.attention, start=1):
            mask = sparsemax(unused * attention(passed_on))
            unused = unused * (self.RELAXATION - mask)
            decision, passed_on = self._transform(mask * rows, step)
            total = total + decision.relu()
        return total

    def _transform(self, rows: Tensor, step: int) -> tuple[Tensor, ...]:
        shared = self.gates[step](self.shared(rows))
        return ((shared + self.own[step](shared)) * 0.5**0.5).chunk(2, dim=1)


def _gate(width: int) -> nn.Sequential:
    return nn.Sequential(nn.BatchNorm1d(2 * width), nn.GLU())


ARCHITECTURES = {"cnn": cnn, "tabnet": tabnet, "mlp": mlp}
