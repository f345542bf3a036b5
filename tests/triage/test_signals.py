import numpy as np
import pytest

from ids_core.sources.formats import FORMATS, builtin_schema
from ids_core.sources.schema import Column
from ids_core.triage.glossary import GLOSSARY, look_up
from ids_core.triage.signals import Baseline
from ids_core.triage.template import draft_from_template
from ids_core.triage.verify import verify
from tests.reports import evidence_of

FEATURES = {column.name: column for name in FORMATS for column in builtin_schema(name).features}


def signals(column, builtin=True):
    """At a usual value first, then at unusual ones."""
    term = look_up(column.name, builtin)
    if column.kind == "category":
        return [
            Baseline(column, term, np.zeros(100), ["usual"]).signal(v, 1)
            for v in ("usual", "odd", *term.values)
        ]
    benign = np.full(100, 50.0) if term.code else np.linspace(10, 110, 101)
    return [Baseline(column, term, benign, []).signal(value, 1) for value in (50.0, 1.0, 5000.0, 0.0, None)]


def test_every_built_in_feature_has_a_token_that_depends_on_its_value():
    assert FEATURES.keys() <= GLOSSARY.keys()
    for column in FEATURES.values():
        tokens = [signal.token for signal in signals(column)[:3]]
        assert len(set(tokens)) >= (2 if column.kind == "category" or GLOSSARY[column.name].code else 3)


def test_every_token_makes_a_report_that_passes_the_verifier(workspace):
    evidence = evidence_of(workspace)
    tables = [Column(name=name) for name in ("IN_BYTES", "stolen data", "a", "2nd try (%)", "score")]
    for found in [*map(signals, FEATURES.values()), *(signals(column, builtin=False) for column in tables)]:
        for signal in found:
            alone = evidence.model_copy(update={"signals": (signal,)})
            assert verify(draft_from_template(alone), alone) == []


def test_a_low_rate_is_called_low():
    _, low, high, *_ = signals(FEATURES["Flow Packets/s"])
    assert (low.token, low.behaviour) == ("low rate of packets", None)
    assert (high.token, high.behaviour) == ("high rate of packets", "high traffic rate")


@pytest.mark.parametrize(
    ("value", "benign", "reading"),
    [
        (400.0, [12e3, 3e6], "400 µs, below the benign range of 12 ms to 3 s"),
        (119_990_000.0, [0, 119_980_000], "119.99 s, above the benign range of 0 to 119.98 s"),
        (5.0, [0, 0], "5 µs, above the usual benign value of 0 s"),
        (float("inf"), [0, 1], "not recorded"),
        (400.0, [], "400 µs"),
    ],
)
def test_a_reading_has_units_and_enough_digits(value, benign, reading):
    baseline = Baseline(FEATURES["Flow IAT Mean"], GLOSSARY["Flow IAT Mean"], np.array(benign), [])
    assert baseline.signal(value, 1).reading == reading


def test_the_graph_leads_from_every_feature_to_the_label(workspace):
    evidence = evidence_of(workspace)
    edges = evidence.graph.edges
    assert {end for edge in edges for end in (edge.source, edge.target)} == {
        n.id for n in evidence.graph.nodes
    }
    into_label = sum(edge.weight for edge in edges if edge.target == "hypothesis:label")
    assert into_label == pytest.approx(sum(signal.shap for signal in evidence.signals))
    assert ("behaviour:burst-like packet timing", "hypothesis:T1499.002") in {
        (e.source, e.target) for e in edges
    }
