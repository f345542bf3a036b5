"""The statistics of section 4.3.4 of LEXIS, for the rows of one class."""

import numpy as np

from ids_core.robustness.agreement import Agreement, agreement, shuffled_agreement
from ids_core.robustness.records import ClassStability, PairedTest
from ids_core.settings.robustness import RobustnessSettings

FIGURES = ("tau", "sign", "jaccard", "stability")
_BLOCK_CELLS = 500_000  # of one array, so that memory does not grow with resamples or permutations


def class_stability(
    clean: np.ndarray, attacked: np.ndarray, settings: RobustnessSettings, seed: int
) -> ClassStability:
    """From the attributions of the same rows, before and after an attack."""
    random = np.random.default_rng(seed)
    by_row = _stacked(agreement(clean, attacked, settings.top_k))
    means = by_row.mean(axis=-1)
    null = shuffled_means(clean, attacked, settings.top_k, settings.permutations, random)
    # The observed order counts as one of the permutations, so the least p is 1 / (permutations + 1).
    p_values = (1 + (null >= means[:, None] - 1e-12).sum(axis=1)) / (1 + settings.permutations)

    def named(values: np.ndarray) -> dict:
        return dict(zip(FIGURES, values.tolist(), strict=True))

    return ClassStability(
        **named(means),
        rows=len(clean),
        intervals=named(bootstrap_intervals(by_row, settings.resamples, random)),
        chance=named(null.mean(axis=1)),
        p_values=named(p_values),
    )


def bootstrap_intervals(by_row: np.ndarray, resamples: int, random: np.random.Generator) -> np.ndarray:
    """95% percentile intervals of the means of [figures, rows], as [figures, 2]."""
    rows, means = by_row.shape[1], []
    for count in _block_sizes(resamples, rows):
        drawn = random.integers(rows, size=(count, rows)) + rows * np.arange(count)[:, None]
        times_drawn = np.bincount(drawn.ravel(), minlength=count * rows).reshape(count, rows)
        means.append(times_drawn.astype(float) @ by_row.T / rows)
    return np.quantile(np.concatenate(means), [0.025, 0.975], axis=0).T


def shuffled_means(
    clean: np.ndarray, attacked: np.ndarray, k: int, permutations: int, random: np.random.Generator
) -> np.ndarray:
    """The class's mean figures with the attacked features shuffled, as [figures, permutations].

    One shuffle serves all the rows. Rows of a class are alike, and separate shuffles would make the null far
    too narrow.
    """
    orders = random.permuted(np.tile(np.arange(clean.shape[1]), (permutations, 1)), axis=1)
    edges = np.cumsum([0, *_block_sizes(len(clean), orders.size)])
    blocks = [slice(*edges[block : block + 2]) for block in range(len(edges) - 1)]
    totals = [_stacked(shuffled_agreement(clean[b], attacked[b], orders, k)).sum(axis=-1) for b in blocks]
    return np.sum(totals, axis=0) / len(clean)


def paired_test(first: np.ndarray, second: np.ndarray) -> PairedTest:
    """The two-sided Wilcoxon signed-rank test, and Cohen's d for pairs."""
    from scipy.stats import wilcoxon

    # Differences that are equal but for rounding are ties.
    differences = np.round(first - second, 12)
    varies = np.ptp(differences) > 0
    return PairedTest(
        difference=differences.mean(),
        wilcoxon_p=wilcoxon(differences).pvalue if np.count_nonzero(differences) > 1 else 1.0,
        cohens_d=differences.mean() / differences.std(ddof=1) if varies else None,
    )


def _stacked(figures: Agreement) -> np.ndarray:
    return np.stack([getattr(figures, name) for name in FIGURES])


def _block_sizes(items: int, cells_each: int) -> list[int]:
    size = max(1, _BLOCK_CELLS // cells_each)
    return [min(size, items - start) for start in range(0, items, size)]
