"""Attacks a model in every way, and measures what happens to its decisions and its explanations."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ids_core.explain.detector import explain
from ids_core.explain.explanation import Explanation
from ids_core.models.detector import Detector
from ids_core.robustness.agreement import agreement
from ids_core.robustness.attacks import Attack, attacked_matrix
from ids_core.robustness.rates import outcome
from ids_core.robustness.realistic import why_not_realistic
from ids_core.robustness.records import Outcome, Robustness
from ids_core.robustness.sample import Sample
from ids_core.robustness.statistics import class_stability, paired_test
from ids_core.settings.robustness import RobustnessSettings

_EXPLAINED = ("clean", "fgsm", "pgd", "realistic")
_SWEPT: tuple[Attack, ...] = ("fgsm", "pgd")


@dataclass(frozen=True, eq=False)
class Explained:
    """The rows behind the stability figures. Under every condition, the clean prediction is explained."""

    features: list[str]
    sample: Sample
    explanations: dict[str, Explanation]
    predicted: dict[str, np.ndarray]

    @property
    def classes(self) -> dict[str, np.ndarray]:
        """Which rows are of each true class."""
        truth = self.sample.truth
        return {self.sample.classes[code]: truth == code for code in np.unique(truth)}


def assess_attacks(
    detector: Detector,
    sample: Sample,
    settings: RobustnessSettings,
    seed: int,
    progress: Callable[[str], None] = lambda step: None,
) -> tuple[Robustness, Explained]:
    not_realistic = why_not_realistic(detector.schema.format, detector.encoder.names)
    attacks: list[Attack] = ["fgsm", "pgd", "restarts", "query"]
    if not not_realistic:
        attacks.append("realistic")
    matrices = {"clean": sample.matrix}
    for attack in attacks:
        progress(f"Attacking {len(sample):,} rows: {attack}")
        matrices[attack] = attacked_matrix(detector, sample.matrix, sample.truth, settings, seed, attack)
    scores = {name: detector.probabilities(matrix) for name, matrix in matrices.items()}
    conditions = {"clean": outcome(detector, sample, scores["clean"])}
    conditions |= {attack: outcome(detector, sample, scores[attack], scores["clean"]) for attack in attacks}

    places = sample.places(
        settings.stack_explained_rows if detector.kind == "stack" else settings.explained_rows
    )
    predicted = {name: detector.decide(scores[name][places]) for name in _EXPLAINED if name in scores}
    progress(f"Explaining {len(places):,} rows, clean and attacked")
    # In one call, a row that two attacks leave alike is explained once.
    stacked = np.concatenate([matrices[name][places] for name in predicted])
    together = explain(detector, stacked, np.tile(predicted["clean"], len(predicted)))
    parts = map(together.take, np.arange(len(stacked)).reshape(len(predicted), -1))
    explanations = dict(zip(predicted, parts, strict=True))
    explained = Explained(detector.encoder.names, sample.take(places), explanations, predicted)

    progress("Measuring stability")
    clean = explanations["clean"].values
    for name in list(explanations)[1:]:
        conditions[name].classes = {
            label: class_stability(clean[rows], explanations[name].values[rows], settings, seed)
            for label, rows in explained.classes.items()
        }
    under_fgsm, under_pgd = (
        agreement(clean, explanations[a].values, settings.top_k).stability for a in _SWEPT
    )

    progress("Sweeping epsilon")
    record = Robustness(
        model=detector.kind,
        rows=len(sample),
        epsilon=settings.epsilon,
        top_k=settings.top_k,
        attacker=settings.attacker,
        conditions=conditions,
        fgsm_against_pgd={
            label: paired_test(under_fgsm[rows], under_pgd[rows]) for label, rows in explained.classes.items()
        },
        sweep=_sweep(detector, sample, scores["clean"], settings),
        notes=[not_realistic] if not_realistic else [],
    )
    return record, explained


def _sweep(
    detector: Detector, sample: Sample, clean: np.ndarray, settings: RobustnessSettings
) -> dict[float, dict[str, Outcome]]:
    def at(epsilon: float, attack: Attack) -> Outcome:
        wider = settings.model_copy(update={"epsilon": epsilon})
        attacked = attacked_matrix(detector, sample.matrix, sample.truth, wider, 0, attack)
        return outcome(detector, sample, detector.probabilities(attacked), clean)

    epsilons = sorted({*settings.sweep, settings.epsilon})
    return {epsilon: {attack: at(epsilon, attack) for attack in _SWEPT} for epsilon in epsilons}
