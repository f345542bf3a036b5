"""Grows trees with scikit-learn, XGBoost and CatBoost, and hands them back as `Trees`.

`options` go to the library as they are, so an empty mapping means the library's defaults. Labels run from 0
to `n_classes - 1`, and any of them may be absent.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ids_core.features.examples import Examples
from ids_core.models.trees import Tree, Trees

Options = Mapping[str, Any]
_NEVER = -30.0  # the logit of a class that a learner did not meet


def fit_forest(examples: Examples, options: Options, seed: int, threads: int) -> Trees:
    """The trees sum to probabilities."""
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(**options, random_state=seed, n_jobs=threads)
    forest.fit(examples.matrix, examples.labels, sample_weight=examples.weights)
    return forest_trees(forest, examples.n_classes)


def fit_boosting(examples: Examples, options: Options, seed: int, threads: int) -> Trees:
    """The trees sum to logits."""
    from xgboost import XGBClassifier

    present, labels = np.unique(examples.labels, return_inverse=True)
    boosting = XGBClassifier(
        **options,
        objective="multi:softprob",
        num_class=max(2, len(present)),
        random_state=seed,
        n_jobs=threads,
    )
    boosting.fit(examples.matrix, labels, sample_weight=examples.weights)
    return boosting_trees(boosting.get_booster(), present, examples.n_classes)


def fit_catboost(
    examples: Examples, options: Options, seed: int, threads: int, baseline: np.ndarray | None = None
) -> Trees:
    """The trees sum to logits, or with a `baseline` of logits, to corrections of it."""
    from catboost import CatBoostClassifier, Pool

    present, labels = np.unique(examples.labels, return_inverse=True)
    catboost = CatBoostClassifier(
        **options,
        loss_function="MultiClass",
        random_seed=seed,
        thread_count=threads,
        verbose=False,
        allow_writing_files=False,
    )
    start = None if baseline is None else baseline[:, present]
    catboost.fit(Pool(examples.matrix, labels, weight=examples.weights, baseline=start, thread_count=threads))
    return catboost_trees(catboost, present, examples.n_classes)


def forest_trees(forest: Any, n_classes: int) -> Trees:
    trees = []
    for tree in (estimator.tree_ for estimator in forest.estimators_):
        shares = _widened(tree.value[:, 0], forest.classes_, n_classes) / len(forest.estimators_)
        # scikit-learn compares float32 values with a float64 threshold, so that must round down.
        nearest = tree.threshold.astype(np.float32)
        threshold = np.where(nearest > tree.threshold, _just_below(nearest), nearest)
        trees.append(Tree(tree.feature, threshold, tree.children_left, tree.children_right, shares))
    return Trees.of(trees, np.zeros(n_classes))


def boosting_trees(booster: Any, present: np.ndarray, n_classes: int) -> Trees:
    learner = json.loads(booster.save_raw("json"))["learner"]
    model = learner["gradient_booster"]["model"]
    trees = []
    for tree, label in zip(model["trees"], model["tree_info"], strict=True):
        if label < len(present):
            # One field holds a split's threshold or a leaf's value. XGBoost sends an equal value right.
            numbers = np.array(tree["split_conditions"], np.float32)
            left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
            feature = np.array(tree["split_indices"])
            trees.append(Tree(feature, _just_below(numbers), left, right, numbers[:, None], present[label]))
    start = np.atleast_1d(json.loads(learner["learner_model_param"]["base_score"]))[: len(present)]
    return Trees.of(trees, _bias(start, present, n_classes))


def catboost_trees(catboost: Any, present: np.ndarray, n_classes: int) -> Trees:
    with TemporaryDirectory() as folder:
        file = Path(folder, "model.json")
        catboost.save_model(str(file), format="json")
        model = json.loads(file.read_bytes())
    scale, start = model["scale_and_bias"]
    trees = []
    for tree in model["oblivious_trees"]:
        # Every node of a level makes the same split. The last split is the highest bit of a leaf's number.
        splits = (tree["splits"] or [])[::-1]
        leaves = np.reshape(tree["leaf_values"], (2 ** len(splits), -1)) * scale
        per_level = 2 ** np.arange(len(splits) + 1)
        feature = np.repeat([*(split["float_feature_index"] for split in splits), 0], per_level)
        threshold = np.repeat([*(split["border"] for split in splits), 0], per_level)
        left = np.append(2 * np.arange(len(leaves) - 1) + 1, np.full(len(leaves), -1))
        values = np.pad(_widened(leaves, present, n_classes), ((len(leaves) - 1, 0), (0, 0)))
        trees.append(Tree(feature, threshold, left, left + 1, values))
    return Trees.of(trees, _bias(start, present, n_classes))


def _just_below(values: np.ndarray) -> np.ndarray:
    return np.nextafter(values, np.float32(-np.inf))


def _widened(values: np.ndarray, present: np.ndarray, n_classes: int) -> np.ndarray:
    wide = np.zeros((len(values), n_classes))
    wide[:, present] = values
    return wide


def _bias(start: np.ndarray, present: np.ndarray, n_classes: int) -> np.ndarray:
    bias = np.full(n_classes, _NEVER)
    bias[present] = start
    return bias
