"""Where the marks of the digest's timeline and evidence graph go. The templates draw them."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from ids_core.triage.case import Case
from ids_core.triage.evidence import Graph

_HOUR, _DAY = 3600, 86_400
_STEPS = (60, 300, 900, 1800, _HOUR, 3 * _HOUR, 6 * _HOUR, 12 * _HOUR, _DAY)
_MOST_TICKS = 9

# Each kind of node: its left edge, its width, and the characters that fit on one of its lines.
_COLUMNS = {"feature": (0, 250, 36), "behaviour": (360, 260, 38), "hypothesis": (730, 250, 36)}
_LINE, _PADDING, _SPACING = 15, 10, 6


@dataclass(frozen=True)
class Mark:
    case: Case
    left: float  # per cent of the axis, like `width`
    width: float


@dataclass(frozen=True)
class Timeline:
    source: str
    start: datetime
    ticks: list[tuple[float, str]]
    lanes: dict[str, list[Mark]]  # by label, the earliest first


@dataclass(frozen=True)
class Box:
    kind: str
    lines: list[str]
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Drawing:
    height: float
    boxes: list[Box]
    curves: list[tuple[str, float, bool]]  # an SVG path, its width, and whether it raises the score


def timelines(cases: Sequence[Case]) -> list[Timeline]:
    """One for each source, since two sources' logs need not cover the same hours."""
    spans = defaultdict(list)
    for case in cases:
        if (first := case.incident.first_time) and (last := case.incident.last_time):
            spans[case.incident.source].append((first.timestamp(), last.timestamp(), case))
    return [_timeline(source, spans[source]) for source in sorted(spans)]


def _timeline(source: str, spans: list[tuple[float, float, Case]]) -> Timeline:
    first, last = min(span[0] for span in spans), max(span[1] for span in spans)
    shortest = (last - first) / _MOST_TICKS
    step = next((step for step in _STEPS if step >= shortest), math.ceil(shortest / _DAY) * _DAY)
    start, end = int(first // step * step), int(last // step * step + step)

    def place(second: float) -> float:
        return round(100 * (second - start) / (end - start), 2)

    def tick(second: int) -> str:
        time = datetime.fromtimestamp(second, UTC)
        return f"{time:%H:%M}" if second % _DAY else f"{time.day} {time:%b}"

    lanes: dict[str, list[Mark]] = {span[2].incident.label: [] for span in sorted(spans, key=lambda s: s[0])}
    # The largest is drawn last, on top.
    for began, ended, case in sorted(spans, key=lambda span: span[2].incident.alerts):
        lanes[case.incident.label].append(Mark(case, place(began), round(place(ended) - place(began), 2)))
    ticks = [(place(second), tick(second)) for second in range(start, end, step)]
    return Timeline(source, datetime.fromtimestamp(start, UTC), ticks, lanes)


def lay_out_graph(graph: Graph) -> Drawing:
    """Three columns of nodes. Each node sits by what it leads to, so that few edges cross."""
    columns: dict[str, list[tuple[str, list[str]]]] = {}
    rank: dict[str, int] = {}
    for kind in reversed(_COLUMNS):
        leads_to = {edge.source: rank[edge.target] for edge in reversed(graph.edges) if edge.target in rank}
        ordered = sorted(
            (n for n in graph.nodes if n.kind == kind), key=lambda n: leads_to.get(n.id, math.inf)
        )
        rank |= {node.id: place for place, node in enumerate(ordered, len(rank))}
        columns[kind] = [
            (node.id, textwrap.wrap(node.text, _COLUMNS[kind][2], max_lines=4)) for node in ordered
        ]

    def filled(nodes: list[tuple[str, list[str]]]) -> int:
        return sum(len(lines) * _LINE + _PADDING for _, lines in nodes)

    height = max(filled(nodes) + _SPACING * len(nodes) for nodes in columns.values())
    boxes = {}
    for kind, nodes in columns.items():
        space = (height - filled(nodes)) / max(len(nodes), 1)
        y = space / 2
        for node, lines in nodes:
            boxes[node] = Box(
                kind, lines, _COLUMNS[kind][0], round(y), _COLUMNS[kind][1], filled([(node, lines)])
            )
            y += boxes[node].height + space

    strongest = max((abs(edge.weight) for edge in graph.edges), default=0) or 1
    curves = []
    for edge in graph.edges:
        start, end = boxes[edge.source], boxes[edge.target]
        x1, y1, x2, y2 = start.x + start.width, start.y + start.height / 2, end.x, end.y + end.height / 2
        path = f"M{x1} {y1}C{(x1 + x2) / 2} {y1} {(x1 + x2) / 2} {y2} {x2} {y2}"
        curves.append((path, round(1 + 7 * abs(edge.weight) / strongest, 1), edge.weight > 0))
    return Drawing(height, list(boxes.values()), curves)
