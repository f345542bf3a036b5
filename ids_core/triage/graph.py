"""LEXIS's explanation network: features, the behaviours that they show, and the hypotheses those support."""

from collections import defaultdict

from ids_core.triage.evidence import Edge, Graph, Node, Signal, Technique
from ids_core.triage.glossary import IMPLIES, SUPPORTS

_UNREMARKABLE = "values within the benign range"
_OTHER = "other values"


def implied_techniques(signals: tuple[Signal, ...]) -> list[str]:
    return list(dict.fromkeys(IMPLIES[s.behaviour] for s in signals if s.behaviour in IMPLIES and s.shap > 0))


def build_graph(label: str, signals: tuple[Signal, ...], techniques: tuple[Technique, ...]) -> Graph:
    """Every behaviour weighs on the label. One that favours it may also support a technique, by rule."""
    nodes = [Node(id=f"feature:{s.feature}", kind="feature", text=s.feature) for s in signals]
    edges = []
    weights: dict[str, float] = defaultdict(float)
    for signal in signals:
        behaviour = signal.behaviour or (_UNREMARKABLE if signal.level == "typical" else _OTHER)
        weights[behaviour] += signal.shap
        edges.append(
            Edge(source=f"feature:{signal.feature}", target=f"behaviour:{behaviour}", weight=signal.shap)
        )

    hypotheses = {"label": label}
    for behaviour, weight in weights.items():
        nodes.append(Node(id=f"behaviour:{behaviour}", kind="behaviour", text=behaviour))
        supported = {
            technique.id: f"{technique.id} {technique.name}"
            for technique in techniques
            if technique.id == IMPLIES.get(behaviour) or technique.id[:5] in SUPPORTS.get(behaviour, ())
            if weight > 0
        }
        hypotheses |= supported
        edges.extend(
            Edge(source=f"behaviour:{behaviour}", target=f"hypothesis:{name}", weight=float(f"{weight:.4g}"))
            for name in ("label", *supported)
        )
    nodes.extend(
        Node(id=f"hypothesis:{name}", kind="hypothesis", text=text) for name, text in hypotheses.items()
    )
    return Graph(nodes=tuple(nodes), edges=tuple(edges))
