"""Each incident's evidence: its explanation, its technique and its severity."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ids_core.explain.explanation import TOP_FEATURES, top_features
from ids_core.jobs.nightly.knowledge import load_knowledge
from ids_core.jobs.release.champion import Champion
from ids_core.jobs.workspace import Workspace
from ids_core.sources.formats import TABLE
from ids_core.triage.catalogue import Catalogue, RowKind
from ids_core.triage.evidence import Activity, Evidence, Lime, Signal, StabilityScore
from ids_core.triage.glossary import look_up
from ids_core.triage.graph import build_graph, implied_techniques
from ids_core.triage.incident import Incident
from ids_core.triage.severity import ALL_ACTORS, ALL_TARGETS, Assets, score_severity
from ids_core.triage.signals import Baseline
from ids_core.triage.wording import log_text

if TYPE_CHECKING:
    from ids_core.explain.lime import SecondOpinion
    from ids_core.models.detector import Detector

_ATTACKS = ("FGSM", "PGD")
_BLOCK = 100


@dataclass(frozen=True)
class Explained:
    """What a model says of one representative row."""

    confidence: float
    attack_probability: float
    shap: np.ndarray
    base_value: float
    output: float
    stability: tuple[StabilityScore, ...] = ()
    lime: Lime | None = None


def gather_evidence(
    ws: Workspace,
    champion: Champion,
    incidents: Sequence[Incident],
    rows: pl.DataFrame,
    progress: Callable[[str], None] = lambda step: None,
) -> list[Evidence]:
    """`rows` holds each incident's representative row, in the incidents' order."""
    if not incidents:
        return []
    detector = champion.detector
    case_file = CaseFile(ws, champion)
    matrix = detector.encoder.matrix(rows)
    targets = np.array([detector.classes.index(incident.label) for incident in incidents])
    explained: list[Explained] = []
    for start in range(0, len(incidents), _BLOCK):
        progress(f"Explaining incidents: {start:,} of {len(incidents):,}")
        block = slice(start, start + _BLOCK)
        explained += _explain(ws, champion, matrix[block], targets[block])
    evidence = list(map(case_file.evidence, incidents, rows.iter_rows(named=True), explained))

    progress("Asking LIME for second opinions")
    gravest = sorted(range(len(evidence)), key=lambda index: -evidence[index].severity.score)
    for index in gravest[: ws.settings.triage.second_opinions]:
        lime = _second_opinion(detector, matrix[index], targets[index], explained[index].shap)
        evidence[index] = evidence[index].model_copy(update={"lime": lime})
    return evidence


def _explain(ws: Workspace, champion: Champion, matrix: np.ndarray, targets: np.ndarray) -> list[Explained]:
    from ids_core.explain.detector import explain
    from ids_core.robustness.stability import sample_stability

    detector, measured = champion.detector, champion.robustness
    probabilities = detector.probabilities(matrix)
    explanation = explain(detector, matrix, targets)
    of_samples = sample_stability(detector, matrix, targets, ws.settings.robustness, explanation.values)
    explained = []
    for index, target in enumerate(targets):
        scores = {
            ("class", attack): of_class.stability
            for attack in _ATTACKS
            if measured and (of_class := measured.class_stability(detector.classes[target], attack.lower()))
        }
        scores |= {("sample", attack): of_samples[attack.lower()].stability[index] for attack in _ATTACKS}
        stability = tuple(
            StabilityScore(scope=scope, attack=attack, score=round(float(score), 4))
            for (scope, attack), score in scores.items()
            if np.isfinite(score)
        )
        explained.append(
            Explained(
                confidence=float(probabilities[index, target]),
                attack_probability=float(1 - probabilities[index, 0]),
                shap=explanation.values[index],
                base_value=float(explanation.base[index]),
                output=float(explanation.output[index]),
                stability=stability,
            )
        )
    return explained


def _second_opinion(detector: "Detector", row: np.ndarray, target: int, shap: np.ndarray) -> Lime:
    from ids_core.explain.lime import second_opinion

    return lime_of(second_opinion(detector, row, target, shap), detector.encoder.names)


def lime_of(opinion: "SecondOpinion", features: Sequence[str]) -> Lime:
    return Lime(
        agreement=round(opinion.agreement, 4),
        compared=min(TOP_FEATURES, len(features)),
        top_features=tuple(features[index] for index in top_features(opinion.weights)),
    )


class CaseFile:
    """Turns what any kind of model says of a row into its incident's evidence."""

    def __init__(self, ws: Workspace, champion: Champion) -> None:
        self._settings, self._champion = ws.settings.triage, champion
        self._knowledge = load_knowledge(ws)
        self._retrieve = cache(self._knowledge.retrieve)
        own = self._settings.catalogue
        self._suited = cache(Catalogue(ws.settings.path(own) if own else None).suited)
        self._assets = Assets(self._settings.assets, self._settings.default_criticality)
        self._baseline = cache(self._measure_baseline)

    def evidence(self, incident: Incident, row: dict[str, Any], explained: Explained) -> Evidence:
        detector, label = self._champion.detector, log_text(incident.label)
        signals = self._signals(row, explained.shap)
        retrieval = self._retrieve(incident.label)
        found = (retrieval.technique,) if retrieval.technique else ()
        implied = (self._knowledge.techniques[id_] for id_ in implied_techniques(signals))
        related = tuple(technique for technique in implied if technique not in found)
        activity = _activity(incident, detector.schema.format)
        # A process's actor is its command: log text, which must not pass for an asset's name.
        actors = () if activity.kind == "process" else row.get(ALL_ACTORS) or incident.actors
        criticality, asset = self._assets.criticality(row.get(ALL_TARGETS) or incident.targets, actors)
        return Evidence(
            incident=incident.id,
            simulated=incident.simulated,
            model=f"{self._champion.name} version {self._champion.version}",
            label=label,
            other_labels=tuple(log_text(name) for name in detector.classes if name != incident.label),
            confidence=round(explained.confidence, 6),
            attack_probability=round(explained.attack_probability, 6),
            activity=activity,
            signals=signals,
            base_value=explained.base_value,
            output=explained.output,
            graph=build_graph(label, signals, found + related),
            retrieval=retrieval.model_copy(update={"related": related}),
            # Doubt between two attack classes is no doubt that it is an attack.
            severity=score_severity(
                self._settings, retrieval.technique, explained.attack_probability, criticality, asset
            ),
            stability=explained.stability,
            lime=explained.lime,
            catalogue=self._suited(activity.kind, found + related),
        )

    def _signals(self, row: dict[str, Any], shap: np.ndarray) -> tuple[Signal, ...]:
        strongest = [(self._baseline(int(index)), float(shap[index])) for index in top_features(shap)]
        return tuple(
            baseline.signal(row[baseline.column.name], value) for baseline, value in strongest if value
        )

    def _measure_baseline(self, index: int) -> Baseline:
        detector = self._champion.detector
        column = detector.encoder.columns[index]
        term = look_up(column.name, builtin=detector.schema.format != TABLE)
        return Baseline(
            column, term, detector.benign[:, index], detector.encoder.categories.get(column.name, [])
        )


def _activity(incident: Incident, format: str) -> Activity:
    kinds: dict[str, RowKind] = {"linux-process": "process", TABLE: "flow" if incident.actors else "row"}
    return Activity(
        kind=kinds.get(format, "flow"),
        alerts=incident.alerts,
        actors=tuple(map(log_text, incident.actors)),
        actor_count=incident.actor_count,
        targets=tuple(map(log_text, incident.targets)),
        target_count=incident.target_count,
        ports=incident.ports,
        port_count=incident.port_count,
        first_time=incident.first_time and incident.first_time.astimezone(UTC),
        last_time=incident.last_time and incident.last_time.astimezone(UTC),
    )
