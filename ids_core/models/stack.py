"""The stack: a random forest, XGBoost and a network under a CatBoost meta-learner."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import softmax

from ids_core.features.encoding import Encoder
from ids_core.features.examples import Examples
from ids_core.models.network import Network
from ids_core.models.network_training import fit_network
from ids_core.models.recipes import Pool, Recipe
from ids_core.models.tree_learners import fit_boosting, fit_catboost, fit_forest
from ids_core.models.trees import Trees

MEMBERS = ("forest", "xgboost", "dnn")
_LEAST = 0.01  # added to each vote, so that no member alone can rule a class out


@dataclass(frozen=True, eq=False)
class Members:
    forest: Trees
    boosting: Trees
    network: Network

    def votes(self, matrix: np.ndarray) -> np.ndarray:
        """Probabilities, as [rows, members, classes]."""
        logits = np.stack([self.boosting.predict(matrix), self.network.logits(matrix)], axis=1)
        return np.concatenate([self.forest.predict(matrix)[:, None], softmax(logits, axis=2)], axis=1)


@dataclass(frozen=True, eq=False)
class MetaLearner:
    trees: Trees
    pool: Pool | None

    def logits(self, votes: np.ndarray) -> np.ndarray:
        logits = self.trees.predict(_side_by_side(votes))
        return logits + _pooled_logits(votes, self.pool) if self.pool else logits


@dataclass(frozen=True, eq=False)
class Stack:
    members: Members
    meta: MetaLearner

    def logits(self, matrix: np.ndarray) -> np.ndarray:
        return self.meta.logits(self.members.votes(matrix))

    def save(self, folder: Path) -> None:
        self.members.forest.save(folder / "forest.safetensors")
        self.members.boosting.save(folder / "xgboost.safetensors")
        self.meta.trees.save(folder / "meta.safetensors")

    @classmethod
    def load(cls, folder: Path, network: Network, pool: Pool | None) -> "Stack":
        forest, boosting, meta = (
            Trees.load(folder / f"{n}.safetensors") for n in ("forest", "xgboost", "meta")
        )
        return cls(Members(forest, boosting, network), MetaLearner(meta, pool))


def fit_members(examples: Examples, encoder: Encoder, recipe: Recipe, seed: int, threads: int) -> Members:
    """The members learn side by side, since the network can use only one core."""
    import sklearn.ensemble  # noqa: F401  (two threads that import it at once can deadlock)

    each = max(1, (threads - 1) // 2)
    with ThreadPoolExecutor(threads) as pool:
        boosting = pool.submit(fit_boosting, examples, recipe.boosting, seed, each)
        network = pool.submit(
            fit_network,
            examples.matrix,
            examples.labels,
            examples.n_classes,
            encoder,
            recipe.member,
            seed,
            weights=examples.weights,
        )
        forest = pool.submit(fit_forest, examples, recipe.forest, seed, each)
        return Members(forest.result(), boosting.result(), network.result())


def fit_meta(
    votes: np.ndarray, labels: np.ndarray, weights: np.ndarray, recipe: Recipe, seed: int, threads: int
) -> MetaLearner:
    """Learns from out-of-fold votes.

    A class too small to be held out has none, so each class gets one unanimous vote: the meta-learner then
    knows every class.
    """
    n_classes = votes.shape[2]
    unanimous = np.repeat(np.eye(n_classes, dtype=np.float32)[:, None], len(MEMBERS), axis=1)
    held_out = Examples(_side_by_side(votes), labels, weights, n_classes)
    examples = held_out.plus(_side_by_side(unanimous), np.arange(n_classes))
    baseline = _pooled_logits(np.concatenate([votes, unanimous]), recipe.pool) if recipe.pool else None
    return MetaLearner(fit_catboost(examples, recipe.meta, seed, threads, baseline), recipe.pool)


def _side_by_side(votes: np.ndarray) -> np.ndarray:
    return votes.reshape(len(votes), votes.shape[1] * votes.shape[2])


def _pooled_logits(votes: np.ndarray, pool: Pool) -> np.ndarray:
    """A product of the votes: a class must convince every member, so a doubtful row is not benign."""
    power, naming = np.array([pool.power, pool.naming], np.float32)
    logs, any_attack = np.log(votes + np.float32(_LEAST)), np.log(1 - votes[:, :, 0] + np.float32(_LEAST))
    pooled = np.einsum("m,rmc->rc", power * naming, logs) + (any_attack @ (power * (1 - naming)))[:, None]
    pooled[:, 0] = logs[:, :, 0] @ power
    return pooled
