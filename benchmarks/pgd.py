"""PGD against the Adversarial Robustness Toolbox at its best batch size, on the same network and rows."""

import argparse
from functools import partial

import numpy as np
from art.attacks.evasion import ProjectedGradientDescent

from benchmarks.measure import print_results, scratch_workspace, timed
from benchmarks.robustness import later_sample, trained_on_earlier
from ids_core.robustness.box import Box
from ids_core.robustness.gradient import pgd
from tests.robustness.toolbox import min_max, toolbox_classifier

EPSILON, STEPS = 0.01, 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000, help="at most; later.csv.gz has 10,491")
    rows = parser.parse_args().rows
    with scratch_workspace() as ws:
        detector, _ = trained_on_earlier(ws, "dnn")
        sample = later_sample(ws, detector, rows)
    network, encoder, matrix, truth = detector.network, detector.encoder, sample.matrix, sample.truth

    own, attacked = timed(partial(pgd, network, matrix, truth, Box.of(encoder, EPSILON), STEPS), 7)
    classifier, scaled = toolbox_classifier(network, encoder), min_max(matrix, encoder)
    # The Toolbox clips a row from outside the training range by more than epsilon; those are not compared.
    inside = ((matrix >= encoder.low) & (matrix <= encoder.high)).all(axis=1)
    lines = [("Nightshift", f"{own:.3f}", "", "")]
    for batch in sorted({min(size, len(matrix)) for size in (256, 1024, 2048, 4096, len(matrix))}):
        toolbox = ProjectedGradientDescent(
            classifier, eps=EPSILON, eps_step=EPSILON / STEPS, max_iter=STEPS, batch_size=batch, verbose=False
        )
        seconds, expected = timed(partial(toolbox.generate, scaled.clip(0, 1), truth), 3)
        same = detector.predict(attacked) == detector.predict(
            encoder.low + expected * (encoder.high - encoder.low)
        )
        lines.append(
            (
                f"Toolbox, batch {batch}",
                f"{seconds:.3f}",
                f"{seconds / own:.1f}",
                f"{np.mean(same[inside]):.2%}",
            )
        )
    headings = "Attack", "Seconds", "Times as long", "Rows with the same prediction"
    print_results(f"PGD on {len(matrix):,} rows", headings, lines)


if __name__ == "__main__":
    main()
