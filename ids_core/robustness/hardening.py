"""Adversarial training: against the box for the DNN, and against the realistic attacker for the stack."""

import numpy as np
import torch
from torch import Tensor

from ids_core.evaluation.metrics import macro_f1
from ids_core.features.encoding import Encoder
from ids_core.models.network import Network
from ids_core.models.network_recipes import NetworkRecipe
from ids_core.models.network_training import Adversary, Criterion, fit_network
from ids_core.robustness.box import Box
from ids_core.robustness.gradient import uphill
from ids_core.robustness.moves import random_shares
from ids_core.robustness.realistic import RealisticAttacker, why_not_realistic
from ids_core.robustness.records import Hardening
from ids_core.settings.robustness import RobustnessSettings
from ids_core.sources.schema import Schema

_ADDED_SHARE = 0.25  # of a fold's rows


def adversarial_rows(
    matrix: np.ndarray,
    labels: np.ndarray,
    encoder: Encoder,
    schema: Schema,
    settings: RobustnessSettings,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Attacks of the fold after random moves of the realistic attacker, evenly by class, and their labels."""
    attacks = np.flatnonzero(labels > 0)
    if settings.hardening == "off" or not len(attacks) or why_not_realistic(schema.format, encoder.names):
        return matrix[:0], labels[:0]
    random, chances = np.random.default_rng(seed), 1 / np.bincount(labels)[labels[attacks]]
    count = min(int(_ADDED_SHARE * len(labels)), len(attacks))
    chosen = random.choice(attacks, count, p=chances / chances.sum())
    attacker = RealisticAttacker(schema.format, encoder.names, settings.attacker)
    return attacker.moved(matrix[chosen], random_shares(random, count)), labels[chosen]


def box_adversary(box: Box) -> Adversary:
    low, high, reach = map(torch.tensor, (box.low, box.high, box.reach))

    def loss(network: Network, rows: Tensor, labels: Tensor, criterion: Criterion) -> Tensor:
        attacked = torch.addcmul(rows, uphill(network, rows, labels), reach).clamp_(low, high)
        return criterion(network(torch.cat([rows, attacked])), labels.repeat(2))

    return loss


def fit_hardened(
    matrix: np.ndarray,
    labels: np.ndarray,
    n_classes: int,
    encoder: Encoder,
    schema: Schema,
    recipe: NetworkRecipe,
    settings: RobustnessSettings,
    seed: int,
    held_out: tuple[np.ndarray, np.ndarray],
    weights: np.ndarray | None = None,
) -> tuple[Network, Hardening]:
    def fit(adversary: Adversary | None) -> Network:
        return fit_network(
            matrix, labels, n_classes, encoder, recipe, seed, weights=weights, adversary=adversary
        )

    plain = fit(None)
    if settings.hardening == "off":
        return plain, Hardening(applied=False, reason="Hardening is off in the settings.")
    hardened = fit(box_adversary(Box.of(encoder, settings.epsilon)))
    before, after = (macro_f1(held_out[1], each.logits(held_out[0]).argmax(1)) for each in (plain, hardened))
    applied = settings.hardening == "on" or before - after < settings.max_hardening_cost
    return hardened if applied else plain, Hardening(
        applied=applied, reason=f"It costs {before - after:.4f}."
    )
