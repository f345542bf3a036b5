"""The stability statistics against a SciPy loop: tau, sign, Jaccard, bootstrap, permutations and Wilcoxon."""

import argparse

import numpy as np
from scipy import stats

from benchmarks.measure import print_results, timed
from ids_core.robustness.agreement import agreement
from ids_core.robustness.statistics import FIGURES, class_stability, paired_test
from ids_core.settings.robustness import RobustnessSettings

SETTINGS = RobustnessSettings()
FEATURES = 82


def own(clean: np.ndarray, attacked: np.ndarray) -> list[float]:
    figures = [class_stability(clean, each, SETTINGS, 0) for each in attacked]
    test = paired_test(*(agreement(clean, each).stability for each in attacked))
    return [*(getattr(each, name) for each in figures for name in FIGURES), test.wilcoxon_p]


def scipy_loop(clean: np.ndarray, attacked: np.ndarray) -> list[float]:
    def row(first: np.ndarray, second: np.ndarray) -> tuple[float, ...]:
        top, other = (set(np.argsort(-np.abs(v))[: SETTINGS.top_k]) for v in (first, second))
        union, tau = list(top | other), stats.kendalltau(np.abs(first), np.abs(second)).statistic
        sign = np.mean(np.sign(first[union]) == np.sign(second[union]))
        return tau, sign, len(top & other) / len(union), (tau + sign) / 2

    random, by_row = np.random.default_rng(0), []
    for each in attacked:
        by_row.append(np.array(list(map(row, clean, each))).T)
        stats.bootstrap((by_row[-1],), np.mean, axis=1, n_resamples=SETTINGS.resamples, method="percentile")
        for _ in range(SETTINGS.permutations):
            np.mean(list(map(row, clean, each[:, random.permutation(FEATURES)])), axis=0)
    differences = np.round(by_row[0][3] - by_row[1][3], 12)
    return [*np.mean(by_row, axis=2).ravel(), stats.wilcoxon(differences).pvalue]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100, help="of one class, as many as a retrain explains")
    rows, random = parser.parse_args().rows, np.random.default_rng(0)
    # SIMULATED attributions: the time does not depend on their values.
    clean = random.laplace(size=(rows, FEATURES))
    attacked = clean + random.normal(0, 0.3, (2, rows, FEATURES))
    own_seconds, found = timed(lambda: own(clean, attacked), 3)
    loop_seconds, expected = timed(lambda: scipy_loop(clean, attacked))
    print_results(
        f"Stability statistics of {rows} rows of {FEATURES} features, under two attacks",
        ("Nightshift, s", "SciPy loop, s", "Times faster", "Largest difference in a mean or in Wilcoxon's p"),
        [
            (
                f"{own_seconds:.3f}",
                f"{loop_seconds:.2f}",
                f"{loop_seconds / own_seconds:.0f}",
                f"{np.abs(np.subtract(found, expected)).max():.1e}",
            )
        ],
    )


if __name__ == "__main__":
    main()
