"""Decision trees as plain arrays, with one predictor for the forest, XGBoost and CatBoost alike.

Loading them runs no code and needs none of the libraries that grew them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
from safetensors.numpy import load_file, save_file

_BLOCK = 128  # rows that stay in the cache while every tree passes over them


class Tree(NamedTuple):
    """One tree, rooted at node 0. A row goes right where its feature exceeds the threshold.

    `left` is negative at a leaf. `values[node]` is added to the outputs from `output` onward.
    """

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    values: np.ndarray
    output: int = 0


@dataclass(frozen=True, eq=False)
class Trees:
    """A sum of trees. A node's right child follows its left one, and a leaf is its own left child."""

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    values: np.ndarray
    roots: np.ndarray
    depths: np.ndarray
    outputs: np.ndarray
    bias: np.ndarray

    @classmethod
    def of(cls, trees: Sequence[Tree], bias: np.ndarray) -> "Trees":
        laid_out, depths = zip(*map(_level_by_level, trees), strict=True)
        roots = np.cumsum([0, *(len(tree.left) for tree in laid_out[:-1])])
        return cls(
            feature=np.concatenate([tree.feature for tree in laid_out]).astype(np.uint32),
            threshold=np.concatenate([tree.threshold for tree in laid_out]).astype(np.float32),
            left=np.concatenate([t.left + root for t, root in zip(laid_out, roots, strict=True)]).astype(
                np.uint32
            ),
            values=np.concatenate([tree.values for tree in laid_out]).astype(np.float32, order="C"),
            roots=roots.astype(np.uint32),
            depths=np.array(depths, np.uint32),
            outputs=np.array([tree.output for tree in trees], np.uint32),
            bias=np.asarray(bias, np.float32),
        )

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        if self.feature.max() >= matrix.shape[1]:
            raise ValueError(f"the trees read more than the matrix's {matrix.shape[1]} columns")
        sums = np.tile(self.bias, (len(matrix), 1))
        _add_leaves(
            np.require(matrix, np.float32, ["C", "W"]),
            self.feature,
            self.threshold,
            self.left,
            self.values,
            self.roots,
            self.depths,
            self.outputs,
            sums,
        )
        return sums

    def save(self, file: Path) -> None:
        save_file({field.name: getattr(self, field.name) for field in fields(self)}, file)

    @classmethod
    def load(cls, file: Path) -> "Trees":
        return cls(**load_file(file))


def _level_by_level(tree: Tree) -> tuple[Tree, int]:
    """The tree renumbered so that siblings are neighbours, and its depth."""
    levels = [np.zeros(1, np.int64)]
    while len(parents := levels[-1][tree.left[levels[-1]] >= 0]):
        levels.append(np.column_stack([tree.left[parents], tree.right[parents]]).ravel())
    order = np.concatenate(levels)
    splits = tree.left[order] >= 0
    left = np.where(splits, 2 * np.cumsum(splits) - 1, np.arange(len(order)))
    feature, threshold = (
        np.where(splits, tree.feature[order], 0),
        np.where(splits, tree.threshold[order], np.inf),
    )
    return Tree(feature, threshold, left, left + splits, tree.values[order]), len(levels) - 1


@numba.njit(nogil=True, cache=True)
def _add_leaves(
    matrix: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    values: np.ndarray,
    roots: np.ndarray,
    depths: np.ndarray,
    outputs: np.ndarray,
    sums: np.ndarray,
) -> None:
    nodes = np.empty(_BLOCK, np.uint32)
    for start in range(0, len(matrix), _BLOCK):
        block, block_sums = matrix[start : start + _BLOCK], sums[start : start + _BLOCK]
        for tree in range(len(roots)):
            nodes[:] = roots[tree]
            for _ in range(depths[tree]):
                for row in range(len(block)):
                    node = nodes[row]
                    nodes[row] = left[node] + np.uint32(block[row, feature[node]] > threshold[node])
            for row in range(len(block)):
                for k in range(values.shape[1]):
                    block_sums[row, np.uint64(outputs[tree] + k)] += values[nodes[row], k]
