"""SIMULATED evidence, put together by the real steps from a made-up explanation, with no model."""

from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np

from ids_core.jobs.nightly.evidence import CaseFile, Explained
from ids_core.sources.formats import builtin_schema
from ids_core.triage.evidence import Lime, StabilityScore
from ids_core.triage.incident import Incident, Pivot

# Feature: its value, its SHAP, and the ends of the benign rows' even spread.
FLOW = {
    "Flow IAT Mean": (400.0, 2.5, 12_000, 3_000_000),
    "Bwd Packet Length Max": (5792.0, 1.4, 40, 1460),
    "Flow Duration": (4_200_000.0, 0.9, 1000, 60_000_000),
    "Fwd Packets/s": (0.02, -0.6, 1, 900),
    "SYN Flag Count": (9.0, 0.3, 0, 2),
}
STABILITY = {
    ("class", "FGSM"): 0.93,
    ("class", "PGD"): 0.91,
    ("sample", "FGSM"): 0.88,
    ("sample", "PGD"): 0.84,
}


def evidence_of(ws, label="DoS Hulk", probability=0.982, command=None, row=None, **incident):
    """Of a flow, or of a process where a command is given."""
    schema = builtin_schema("linux-process" if command else "cicflow")
    features = {"CMD": (command, 2.0, 0, 0), "CPU": (0.9, 1.0, 0, 0.3)} if command else FLOW
    columns = [next(c for c in schema.columns if c.name == name) for name in features]
    benign = np.column_stack([np.linspace(low, high, 101) for *_, low, high in features.values()])
    detector = SimpleNamespace(
        schema=schema,
        classes=list(dict.fromkeys(["Benign", label, "DDoS", "Portscan"])),
        encoder=SimpleNamespace(columns=columns, categories={"CMD": ["sshd"]}),
        benign=benign.round(3),
    )
    facts = {
        "id": "5f2c9a7e01b3d468",
        "fingerprint": "f",
        "source": schema.format,
        "label": label,
        "simulated": True,
        "alerts": 1500,
        "confidence": probability,
        "mean_confidence": probability,
        "first_time": datetime(2026, 1, 5, 13, 55, 2, tzinfo=UTC),
        "last_time": datetime(2026, 1, 5, 14, 10, 41, tzinfo=UTC),
        "actors": (command or "198.51.100.7",),
        "actor_count": 1,
        "targets": ("db-7.corp.example" if command else "192.0.2.50",),
        "target_count": 1,
        "ports": () if command else (80,),
        "port_count": int(not command),
        "representative": Pivot(batch="b", file="night.csv", row=1),
    }
    explained = Explained(
        confidence=probability,
        attack_probability=probability,
        shap=np.array([shap for _, shap, *_ in features.values()]),
        base_value=-1.0,
        output=3.5,
        stability=tuple(
            StabilityScore(scope=s, attack=a, score=score) for (s, a), score in STABILITY.items()
        ),
        lime=Lime(agreement=0.7, compared=10, top_features=tuple(features)),
    )
    values = {name: value for name, (value, *_) in features.items()} | (row or {})
    champion = SimpleNamespace(detector=detector, name="cicflow-dnn", version=1)
    return CaseFile(ws, champion).evidence(Incident(**facts | incident), values, explained)
