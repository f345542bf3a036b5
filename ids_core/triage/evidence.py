"""All that a report may rest on. It is self-contained: a report is verified against this and nothing else."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ids_core.sources.schema import Unit

# Where a value stands among benign rows. A category is "rare" or "typical".
Level = Literal["low", "typical", "high", "rare", "unknown"]
Gap = Literal["addresses", "times", "technique"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Activity(Record):
    """Who did it to whom, and when. The lists hold the busiest few; the counts are of all."""

    kind: Literal["flow", "process", "row"]
    alerts: int
    actors: tuple[str, ...] = ()
    actor_count: int = 0
    targets: tuple[str, ...] = ()
    target_count: int = 0
    ports: tuple[int, ...] = ()
    port_count: int = 0
    first_time: datetime | None = None
    last_time: datetime | None = None


class BenignRange(Record):
    """The 5th, 50th and 95th percentile of benign training rows."""

    low: float
    median: float
    high: float


class Signal(Record):
    """One SHAP tuple of the incident's representative row, with what it means."""

    feature: str
    meaning: str
    value: float | str | None  # raw, in `unit`; None where the log has no finite value
    unit: Unit = ""
    shap: float
    benign: BenignRange | None = None
    benign_share: float | None = None  # of a category: the share of benign rows with this value
    level: Level
    token: str
    behaviour: str | None = None
    reading: str  # "0.4 ms, below the benign range of 12 ms to 3 s"
    expected: float | str | None = None  # what the anomaly detector rebuilt in the value's place
    expected_reading: str | None = None

    @property
    def sign(self) -> Literal[1, -1]:
        return 1 if self.shap > 0 else -1


class Technique(Record):
    id: str = Field(pattern=r"^T\d{4}(\.\d{3})?$")
    name: str
    tactics: tuple[str, ...]
    severity: float = Field(ge=0, le=1)
    summary: str
    terms: str = ""  # other words for the same thing, for retrieval and for the verifier

    @property
    def url(self) -> str:
        return f"https://attack.mitre.org/techniques/{self.id.replace('.', '/')}/"


class Retrieval(Record):
    match: Literal["exact", "similar", "no match"]
    technique: Technique | None = None
    similarity: float | None = None
    related: tuple[Technique, ...] = ()  # suggested by a behaviour; they never change the severity


class Severity(Record):
    score: float
    technique: float
    confidence: float
    criticality: float
    asset: str | None = None  # the entry of the asset list that gave the criticality
    weights: tuple[float, float, float]
    low_threshold: float
    high_threshold: float
    arithmetic: str


class Node(Record):
    id: str
    kind: Literal["feature", "behaviour", "hypothesis"]
    text: str


class Edge(Record):
    source: str
    target: str
    weight: float  # the SHAP that flows along it


class Graph(Record):
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]


class StabilityScore(Record):
    """LEXIS's composite: 1 when an attack changes neither the order nor the signs of the attributions."""

    scope: Literal["class", "sample"]
    attack: Literal["FGSM", "PGD"]
    score: float


class Lime(Record):
    agreement: float  # the share of SHAP's top features that are LIME's too, with the same sign
    compared: int
    top_features: tuple[str, ...]


class Margin(Record):
    """Of an unknown anomaly: the representative row's reconstruction error, and that night's threshold."""

    error: float
    threshold: float


class CatalogueEntry(Record):
    key: str = Field(pattern=r"^[a-z][a-z0-9_]*$")
    kind: Literal["action", "check"]
    text: str = Field(min_length=1)
    logs: tuple[str, ...] = Field(min_length=1)


class Evidence(Record):
    version: Literal[1] = 1
    incident: str
    simulated: bool
    model: str
    label: str
    other_labels: tuple[str, ...]
    confidence: float  # the probability of `label`, for the representative row
    attack_probability: float  # the probability of any attack
    activity: Activity
    signals: tuple[Signal, ...]  # strongest first
    base_value: float
    output: float
    graph: Graph
    retrieval: Retrieval
    severity: Severity
    stability: tuple[StabilityScore, ...] = ()
    lime: Lime | None = None
    margin: Margin | None = None
    catalogue: tuple[CatalogueEntry, ...]  # the entries that suit this incident, best first

    @property
    def techniques(self) -> tuple[Technique, ...]:
        found = self.retrieval.technique
        return (found, *self.retrieval.related) if found else self.retrieval.related

    @property
    def gaps(self) -> list[Gap]:
        known: dict[Gap, object] = {
            "addresses": self.activity.actors or self.activity.targets,
            "times": self.activity.first_time,
            "technique": self.retrieval.technique,
        }
        if self.activity.kind == "process":
            known["addresses"] = self.activity.targets
        return [gap for gap, value in known.items() if not value]

    def entries(self, keys: list[str]) -> list[CatalogueEntry]:
        """The catalogue's entries behind a report's actions or checks."""
        offered = {entry.key: entry for entry in self.catalogue}
        return [offered[key] for key in keys if key in offered]

    def logs_for(self, keys: list[str]) -> list[str]:
        return list(dict.fromkeys(log for entry in self.entries(keys) for log in entry.logs))
