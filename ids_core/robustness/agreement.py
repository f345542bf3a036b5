"""How far two explanations of the same rows agree: equations 8 and 9 of LEXIS."""

from dataclasses import dataclass

import numpy as np

from ids_core.explain.explanation import TOP_FEATURES, top_features


@dataclass(frozen=True)
class Agreement:
    """One figure per row, along the last axis."""

    tau: np.ndarray
    sign: np.ndarray
    jaccard: np.ndarray

    @property
    def stability(self) -> np.ndarray:
        return (self.tau + self.sign) / 2


def agreement(clean: np.ndarray, attacked: np.ndarray, k: int = TOP_FEATURES) -> Agreement:
    """Compares attributions of shape [rows, features]."""
    both = shuffled_agreement(clean, attacked, np.arange(clean.shape[1])[None], k)
    return Agreement(both.tau[0], both.sign[0], both.jaccard[0])


def shuffled_agreement(clean: np.ndarray, attacked: np.ndarray, orders: np.ndarray, k: int) -> Agreement:
    """The same for each order of the attacked explanation's features: figures of shape [orders, rows]."""
    ranks, signs, tops = (part[:, None] for part in _describe(clean, k))
    other_ranks, other_signs, other_tops = (part[orders.T] for part in _describe(attacked, k))
    union = tops | other_tops
    size = union.sum(axis=0)
    return Agreement(
        tau=_kendall_tau(ranks, other_ranks),
        sign=(union & (signs == other_signs)).sum(axis=0) / size,
        jaccard=(tops & other_tops).sum(axis=0) / size,
    )


def _ranks(values: np.ndarray) -> np.ndarray:
    """Each row's values as 0, 1, 2...; equal values share a rank."""
    order = np.argsort(values, axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    ranks = np.zeros(values.shape, np.min_scalar_type(values.shape[1]))
    np.put_along_axis(ranks, order[:, 1:], (ordered[:, 1:] != ordered[:, :-1]).cumsum(axis=1), axis=1)
    return ranks


def _describe(values: np.ndarray, k: int) -> tuple[np.ndarray, ...]:
    """Rank of magnitude, sign and place in the top k, as [features, rows] in the narrowest types."""
    tops = np.zeros(values.shape, bool)
    np.put_along_axis(tops, top_features(values, k), True, axis=1)
    ranks = _ranks(np.abs(values))
    return tuple(np.ascontiguousarray(part.T) for part in (ranks, np.sign(values).astype(np.int8), tops))


def _kendall_tau(ranks: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Tau-b along the first axis. Where a side is all ties SciPy gives NaN; here 1 if both are, else 0."""

    def above(side: np.ndarray, feature: int) -> np.ndarray:
        earlier = side[:feature]
        return (side[feature] > earlier).view(np.int8) - (side[feature] < earlier).view(np.int8)

    narrow = np.min_scalar_type(-len(ranks))
    concordance = np.zeros(others.shape[1:])
    untied, other_untied = np.zeros((2, others.shape[-1]))
    for feature in range(1, len(ranks)):
        own, other = above(ranks, feature), above(others, feature)
        concordance += (own * other).sum(axis=0, dtype=narrow)
        untied += np.abs(own[:, 0]).sum(axis=0, dtype=narrow)
        other_untied += np.abs(other[:, 0]).sum(axis=0, dtype=narrow)  # a shuffle makes no new ties
    scale = np.sqrt(untied * other_untied)
    return np.where(scale > 0, concordance / scale.clip(min=1), untied == other_untied)
