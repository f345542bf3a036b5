"""A network as the Adversarial Robustness Toolbox sees it: over min-max space, as in LEXIS."""

import numpy as np
import torch
from art.estimators.classification import PyTorchClassifier


class _FromMinMax(torch.nn.Module):
    def __init__(self, network, encoder):
        super().__init__()
        self.network = network
        self.low, self.span = torch.tensor(encoder.low), torch.tensor(encoder.high - encoder.low)

    def forward(self, scaled):
        return self.network(torch.addcmul(self.low, scaled, self.span))


def toolbox_classifier(network, encoder):
    return PyTorchClassifier(
        _FromMinMax(network, encoder),
        torch.nn.CrossEntropyLoss(),
        (len(encoder.low),),
        network.n_classes,
        clip_values=(0, 1),
        preprocessing=None,
        device_type="cpu",
    )


def min_max(matrix, encoder):
    return (matrix - encoder.low) / np.where(encoder.high > encoder.low, encoder.high - encoder.low, 1)
