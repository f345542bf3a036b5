"""LEXIS's search for a network's layers and pace: TPE, by the least validation loss."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import log_softmax

from ids_core.features.encoding import Encoder
from ids_core.features.examples import Examples
from ids_core.models.network import Network
from ids_core.models.network_recipes import NetworkRecipe
from ids_core.models.network_training import fit_network

if TYPE_CHECKING:
    import optuna


@dataclass(frozen=True)
class Search:
    """`network` is the best trial's. `trials` has each recipe and its loss."""

    network: Network
    trials: list[tuple[NetworkRecipe, float]]


def search_network(
    training: Examples, validation: Examples, encoder: Encoder, start: NetworkRecipe, trials: int, seed: int
) -> Search:
    """The first trial is `start` itself, so the search never ends on something that validates worse."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    judged = validation if len(validation) else training
    done: list[tuple[NetworkRecipe, float]] = []
    for number in range(trials):
        asked = study.ask() if number else None
        recipe = _suggested(asked, start) if asked else start
        network = fit_network(
            training.matrix,
            training.labels,
            training.n_classes,
            encoder,
            recipe,
            seed,
            weights=training.weights,
            validation=(judged.matrix, judged.labels),
        )
        losses = -log_softmax(network.logits(judged.matrix), axis=1)[np.arange(len(judged)), judged.labels]
        loss = float(np.average(np.nan_to_num(losses, nan=1e9), weights=judged.weights))
        if asked:
            study.tell(asked, loss)
        if all(loss < earlier for _, earlier in done):
            best = network
        done.append((recipe, loss))
    return Search(best, done)


def _suggested(trial: "optuna.Trial", start: NetworkRecipe) -> NetworkRecipe:
    dropout = trial.suggest_float("dropout", 0.0, 0.5)
    return start.model_copy(
        update={
            "hidden": tuple(2 ** trial.suggest_int(f"width {layer}", 5, 8) for layer in range(3)),
            "dropout": (dropout,) * 3,
            "learning_rate": trial.suggest_float("learning rate", 3e-4, 2e-2, log=True),
            "batch": 2 ** trial.suggest_int("batch", 7, 9),
        }
    )
