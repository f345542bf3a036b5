"""Federated training against its baselines, and its quality against epsilon, on the corrected CICIDS2017.

The sites run the product's own steps in memory, and every figure is exact, on rows that no site held.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks.measure import dataset, print_results
from benchmarks.model_quality import NATURAL
from ids_core.features.encoding import Encoder
from ids_core.federated.accounting import Mechanism
from ids_core.federated.aggregation import merge
from ids_core.federated.declarations import declare_classes, declare_features
from ids_core.federated.enrolment import draw_lots, enrol
from ids_core.federated.partition import Simulation
from ids_core.federated.plan import Budget, Plan
from ids_core.federated.site import answer
from ids_core.federated.state import State
from ids_core.jobs.intake.rows import frame_rows
from ids_core.settings.federation import FederationSettings
from ids_core.settings.training import TrainingSettings
from ids_core.sources.formats import builtin_schema
from ids_core.sources.schema import BENIGN, LABEL, REJECTED

SITES = 5
FEATURES = declare_features(builtin_schema("cicflow"), {}, ())
HEADINGS = (
    "Model",
    "Runs",
    "Accuracy",
    "Attack recall",
    "False alarms",
    "Macro-F1",
    "Binary F1, natural mix",
)


@dataclass(frozen=True)
class Split:
    train: pl.DataFrame
    test: pl.DataFrame

    @classmethod
    def stratified(cls, *files: pl.DataFrame) -> "Split":
        rows = pl.concat(files)
        parts = train_test_split(np.arange(len(rows)), test_size=0.2, stratify=rows[LABEL], random_state=0)
        return cls(*(rows[np.sort(part)] for part in parts))

    def figures(self, scores: pl.DataFrame) -> list[float]:
        truth, predicted = self.test[LABEL].to_numpy(), scores["predicted_label"].to_numpy()
        attack, alert = truth != BENIGN, scores["alert"].to_numpy()
        natural = pl.col(LABEL).replace_strict(NATURAL, default=1) / pl.len().over(LABEL)
        weights = self.test.select(natural).to_series()
        return [
            (truth == predicted).mean(),
            alert[attack].mean(),
            alert[~attack].mean(),
            f1_score(truth, predicted, average="macro"),
            f1_score(attack, alert, sample_weight=weights) if set(truth) <= set(NATURAL) else np.nan,
        ]

    def deal(self, seed: int, **settings: object) -> list[pl.DataFrame]:
        sites = Simulation.of(SITES, FederationSettings(**settings), seed).deal(self.train)
        return [self.train.filter(sites == site) for site in range(SITES)]

    def federate(
        self, sites: list[pl.DataFrame], epsilon: float | None, autoencoder: bool = False
    ) -> pl.DataFrame:
        """The test rows' scores. With no epsilon, the same steps run with no noise.

        Leaving the autoencoder untrained saves time, and changes nothing for the classifier.
        """
        simulation, settings = (
            Simulation.of(len(sites), FederationSettings(), 0),
            FederationSettings(epsilon=epsilon or 3),
        )
        declared, classes = (
            simulation.declare(np.array(list(map(len, sites)))),
            declare_classes(self.train[LABEL]),
        )
        plan = Plan.draw_up(FEATURES, classes, declared, settings, TrainingSettings().max_rows)
        budget = {
            name: each if epsilon else each.model_copy(update={"noise": 0}) for name, each in plan.budget
        }
        budget |= {} if autoencoder else {"autoencoder": Mechanism(noise=0, rate=1e-9)}
        state = State(plan.model_copy(update={"budget": Budget(**budget)}), {})
        own = {
            site: enrol([rows], FEATURES.columns, plan.kept)
            for site, rows in zip(declared, sites, strict=True)
        }
        for stage in plan.stages[:-1]:
            state = merge(
                state, stage, {site: answer(state, stage, site, rows) for site, rows in own.items()}
            )
        return state.detector.score(self.test)

    def forest(self) -> pl.DataFrame:
        encoder = Encoder.fit(self.train, FEATURES.columns)
        forest = RandomForestClassifier(random_state=0).fit(encoder.matrix(self.train), self.train[LABEL])
        predicted = forest.predict(encoder.matrix(self.test)).astype(str)
        return pl.DataFrame({"predicted_label": predicted, "alert": predicted != BENIGN})

    def line(self, name: str, runs: list[pl.DataFrame]) -> tuple[object, ...]:
        """Percentages: the mean, and the range where there are several runs."""
        columns = 100 * np.array([self.figures(scores) for scores in runs]).T
        spans = (f" ({of.min():.2f} to {of.max():.2f})" if len(runs) > 1 else "" for of in columns)
        cells = zip(columns.mean(axis=1), spans, strict=True)
        return name, len(runs), *("-" if np.isnan(mean) else f"{mean:.2f}{span}" for mean, span in cells)

    def private(self, runs: int, epsilon: float = 3, **settings: object) -> list[pl.DataFrame]:
        return [self.federate(self.deal(seed, **settings), epsilon) for seed in range(runs)]

    def comparison(self, runs: int) -> Iterator[tuple[object, ...]]:
        yield self.line("Federated, epsilon 3", self.private(runs))
        yield self.line("Federated, no noise", [self.federate(self.deal(0), None)])
        yield self.line("Centralised, no noise", [self.federate([self.train], None)])
        yield self.line("Each site alone, no noise", [self.federate([rows], None) for rows in self.deal(0)])
        yield self.line("Centralised random forest", [self.forest()])

    def curve(self, runs: int) -> Iterator[tuple[object, ...]]:
        for epsilon in (0.5, 1, 2, 8):
            yield self.line(f"Epsilon {epsilon}", self.private(runs, epsilon))
        yield self.line("Epsilon 3, concentration 0.1", self.private(runs, concentration=0.1))
        yield self.line("Epsilon 3, sites by host", self.private(runs, partition="host"))

    def autoencoders(self) -> Iterator[tuple[object, ...]]:
        attack = (self.test[LABEL] != BENIGN).to_numpy()
        for name, sites, epsilon in (
            ("Federated, epsilon 3", self.deal(0), 3),
            ("Federated, no noise", self.deal(0), None),
            ("Centralised, no noise", [self.train], None),
        ):
            scores = self.federate(sites, epsilon, autoencoder=True)
            auc, alert = roc_auc_score(attack, scores["anomaly_score"]), scores["anomaly_alert"].to_numpy()
            yield name, f"{auc:.2f}", f"{alert[attack].mean():.1%}", f"{alert[~attack].mean():.1%}"


def read(name: str) -> pl.DataFrame:
    raw = pl.read_csv(dataset(f"cicids2017-improved/{name}.csv.gz"), infer_schema_length=None)
    return draw_lots(
        frame_rows(raw, FEATURES.source_schema).filter(pl.col(REJECTED).is_null()).drop(REJECTED)
    )


def main() -> None:
    parts = ("split", "curve", "labels", "time", "autoencoder")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--runs", type=int, default=3, help="of each private model, each with another partition"
    )
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    options = parser.parse_args()
    torch.set_num_threads(1)
    earlier, later = read("earlier"), read("later")
    split = Split.stratified(earlier, later)
    if "split" in options.only:
        print_results("Nine classes, stratified 80/20", HEADINGS, split.comparison(options.runs))
    if "curve" in options.only:
        print_results("Against epsilon, and more unlike sites", HEADINGS, split.curve(options.runs))
    if "labels" in options.only:
        every = Split.stratified(earlier, later, read("other-attacks"))
        print_results("All 16 labels, stratified 80/20", HEADINGS, every.comparison(options.runs))
    if "time" in options.only:
        print_results("Forward in time", HEADINGS, Split(earlier, later).comparison(options.runs))
    if "autoencoder" in options.only:
        print_results(
            "The autoencoder", ("Model", "AUC", "Attack recall", "False alarms"), split.autoencoders()
        )


if __name__ == "__main__":
    main()
