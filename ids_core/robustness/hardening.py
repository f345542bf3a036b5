"""Adversarial training: against the box for the DNN, and against the realistic attacker for the stack."""

import numpy as np
import torch
from torch import Tensor

from ids_core.evaluation.metrics import macro_f1
from ids_core.features.encoding import Encoder
from ids_core.models.network import Network
from ids_core.models.network_recipes import NetworkRecipe
from ids_core.models.network_training import Adversary, Criterion, fit_network
from ids_core.models.stack import Stack
from ids_core.robustness.box import Box
from ids_core.robustness.gradient import label_lead, pgd, uphill
from ids_core.robustness.moves import random_shares
from ids_core.robustness.rates import share
from ids_core.robustness.realistic import RealisticAttacker, why_not_realistic
from ids_core.robustness.records import Hardening, Variant
from ids_core.settings.robustness import RobustnessSettings
from ids_core.sources.schema import Schema

_ADDED_SHARE = 0.25  # of a fold's rows
_TRAINING_BOX = 1.5  # in epsilons: one step finds less than a search does
_ROWS_A_MIXTURE = 3
_BORROWED = 0.35  # share of a mixture's values
_KNEE = 10  # in epsilons: how far above its minimum a feature is still scaled linearly
_ATTACKED_ROWS = 2000  # when the two variants are compared
_EVADING_ROWS = 300
_RESAMPLES = 200

Labelled = tuple[np.ndarray, np.ndarray]  # a raw matrix, and class codes in which 0 is benign


def why_not_hardened(kind: str, encoder: Encoder, schema: Schema, settings: RobustnessSettings) -> str | None:
    if settings.hardening == "off":
        return "Hardening is off in the settings."
    if kind == "stack":
        return why_not_realistic(schema.format, encoder.names)
    return "Every feature is a category, and no attack changes one." if encoder.categorical.all() else None


def adversarial_rows(
    matrix: np.ndarray,
    labels: np.ndarray,
    encoder: Encoder,
    schema: Schema,
    settings: RobustnessSettings,
    seed: int,
) -> Labelled:
    """Attacks of a fold after random moves of the realistic attacker, drawn evenly by class."""
    attacks = np.flatnonzero(labels > 0)
    if not len(attacks) or why_not_hardened("stack", encoder, schema, settings):
        return matrix[:0], labels[:0]
    random, chances = np.random.default_rng(seed), 1 / np.bincount(labels)[labels[attacks]]
    count = min(int(_ADDED_SHARE * len(labels)), len(attacks))
    chosen = random.choice(attacks, count, p=chances / chances.sum())
    attacker = RealisticAttacker(schema.format, encoder.names, settings.attacker)
    return attacker.moved(matrix[chosen], random_shares(random, count)), labels[chosen]


def box_adversary(box: Box) -> Adversary:
    """Learns each batch beside its FGSM copy. Holding their logits together is what steadies explanations.

    The gradient is taken at a random point of the box: taken at the row, it teaches the network to mask it
    there. Unlabelled mixtures of rows are held together too, for traffic unlike any that was learnt.
    """
    low, high, reach = map(torch.tensor, (box.low, box.high, box.reach))

    def loss(network: Network, rows: Tensor, labels: Tensor, criterion: Criterion) -> Tensor:
        real, mixed = len(rows), len(rows) // _ROWS_A_MIXTURE
        own, other = rows[:mixed], rows[real - mixed :]
        rows = torch.cat([rows, torch.where(torch.rand_like(own) < _BORROWED, other, own)])
        start = torch.addcmul(rows, torch.empty_like(rows).uniform_(-1, 1), reach).clamp_(low, high)
        signs = uphill(network, start, torch.cat([labels, labels[:mixed]]))
        attacked = torch.addcmul(rows, signs, reach).clamp_(low, high)
        before, after = network(torch.cat([rows, attacked])).chunk(2)
        labelled = criterion(torch.cat([before[:real], after[:real]]), labels.repeat(2))
        return labelled + torch.nn.functional.mse_loss(before, after)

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
    held_out: Labelled,
    weights: np.ndarray | None = None,
) -> tuple[Network, Hardening]:
    """Trains the DNN with and without hardening, and returns the one to use."""
    plain = fit_network(matrix, labels, n_classes, encoder, recipe, seed, weights=weights)
    if reason := why_not_hardened("dnn", encoder, schema, settings):
        return plain, Hardening(applied=False, reason=reason)
    # Near zero a logarithm stretches the box over most of a feature's values, and no training mends that.
    recipe = recipe.model_copy(update={"scaling": "range", "knee": _KNEE * settings.epsilon})
    adversary = box_adversary(Box.of(encoder, _TRAINING_BOX * settings.epsilon))
    hardened = fit_network(
        matrix, labels, n_classes, encoder, recipe, seed, weights=weights, adversary=adversary
    )
    verdict = judge_hardening(plain, hardened, held_out, encoder, schema, settings, seed)
    return hardened if verdict.applied else plain, verdict


def judge_hardening(
    plain: Stack | Network,
    hardened: Stack | Network,
    held_out: Labelled,
    encoder: Encoder,
    schema: Schema,
    settings: RobustnessSettings,
    seed: int,
) -> Hardening:
    """Whether the hardened model is the one to use, by what it costs on rows that neither learnt from."""
    if not len(held_out[1]):
        return Hardening(applied=True, reason="There were too few rows to measure what hardening costs.")
    before, after = (
        _variant(model, held_out, encoder, schema, settings, seed) for model in (plain, hardened)
    )
    cost, limit = before.macro_f1 - after.macro_f1, settings.max_hardening_cost
    matrix, labels = held_out
    error = cost_error(
        labels, plain.logits(matrix).argmax(axis=1), hardened.logits(matrix).argmax(axis=1), seed
    )
    # In a small class, one row is worth more than the limit.
    applied = cost - error < limit
    reason = (
        f"Hardening costs {f'{cost:.4f} of' if cost > 0 else 'no'} clean macro-F1; the limit is {limit:g}."
    )
    if applied and cost >= limit:
        reason += f" The excess is within the sampling error of {error:.4f}."
    elif not applied and settings.hardening == "on":
        applied, reason = True, f"{reason} The settings ask for it at any cost."
    return Hardening(applied=applied, reason=reason, plain=before, hardened=after)


def cost_error(labels: np.ndarray, before: np.ndarray, after: np.ndarray, seed: int) -> float:
    """The standard error of the difference in macro-F1, by a bootstrap over the kinds of row."""
    (truth, first, second), counts = np.unique([labels, before, after], axis=1, return_counts=True)
    resamples = np.random.default_rng(seed).gamma(counts, size=(_RESAMPLES, len(counts)))
    return float(np.std([macro_f1(truth, first, each) - macro_f1(truth, second, each) for each in resamples]))


def _variant(
    model: Stack | Network,
    held_out: Labelled,
    encoder: Encoder,
    schema: Schema,
    settings: RobustnessSettings,
    seed: int,
) -> Variant:
    """Before calibration there is no threshold, so a row alerts when its likeliest class is an attack."""
    matrix, labels = held_out
    predicted, order = (
        model.logits(matrix).argmax(axis=1),
        np.random.default_rng(seed).permutation(len(labels)),
    )
    some, network = order[:_ATTACKED_ROWS], model.members.network if isinstance(model, Stack) else model
    attacked = pgd(network, matrix[some], labels[some], Box.of(encoder, settings.epsilon), settings.steps)

    def margin(rows: np.ndarray) -> np.ndarray:
        return -label_lead(model.logits(rows), np.zeros(len(rows), int))

    evasion_rate, caught = None, order[((labels > 0) & (predicted > 0))[order]][:_EVADING_ROWS]
    if len(caught) and not why_not_realistic(schema.format, encoder.names):
        attacker = RealisticAttacker(schema.format, encoder.names, settings.attacker)
        evasion_rate = share(margin(attacker.evade(matrix[caught], margin, settings.queries, seed)) < 0)
    return Variant(
        macro_f1=macro_f1(labels, predicted),
        pgd_macro_f1=macro_f1(labels[some], model.logits(attacked).argmax(axis=1)),
        false_positive_rate=share(predicted[labels == 0] > 0),
        evasion_rate=evasion_rate,
    )
