"""The evidence, arranged for checking prose: its names, and the subjects that it lets a report bring up."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from ids_core.sources.schema import BENIGN
from ids_core.triage.evidence import Evidence, Signal
from ids_core.triage.glossary import GLOSSARY
from ids_core.triage.verify.lexicon import GRAMMAR, ORDINARY, PARTIES, stem, stems
from ids_core.triage.verify.reading import Names, Token, atoms

_SERVICES = {21: "ftp", 22: "ssh", 23: "telnet", 25: "smtp mail", 53: "dns", 80: "http web", 123: "ntp"}
_SERVICES |= {443: "https tls web", 445: "smb", 3389: "rdp", 6667: "irc", 8080: "http web"}
_PROTOCOLS: dict[object, str] = {1: "icmp", 6: "tcp", 17: "udp"}
_GRAMMAR = frozenset(map(stem, GRAMMAR))

# Words for one measure. Any of them finds a feature whose name or meaning has another.
_MEASURES = [
    stems(text)
    for text in (
        "gap iat interval spacing spaced timing arrival pause delay apart",
        "duration time span last lived age",
        "size length payload segment",
        "volume data bytes amount total transfer",
        "rate speed throughput frequency pace",
        "number count",
        "spread std deviation variance variation variability vary uniform",
        "packet pkts",
        "mean average avg",
        "maximum max largest longest biggest peak",
        "minimum min smallest shortest",
        "source fwd forward orig client sender toserver attacker originator",
        "target bwd backward resp server reply response toclient victim destination responder",
        "window win",
        "flag",
        "header",
        "minute",
        "hour",
    )
]
_MEASURE_OF = {word: index for index, group in enumerate(_MEASURES) for word in group}
QUANTITIES, STATISTICS, SIDES = {0, 1, 2, 3, 4, 6, 7, 13, 14, 15}, {8, 9, 10}, {11, 12}
_WINDOWS = {16, 17}


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str


def measures(found: frozenset[str] | set[str]) -> set[int]:
    return {_MEASURE_OF[word] for word in found if word in _MEASURE_OF}


def describing(signal: Signal) -> frozenset[str]:
    protocol = _PROTOCOLS.get(signal.value, "") if signal.meaning == "transport protocol" else ""
    return stems(f"{signal.feature} {signal.meaning} {signal.token} {signal.behaviour or ''} {protocol}")


@cache
def _other_features() -> Names:
    """Every built-in feature and token, so that one from outside the evidence is known for what it is."""
    names = Names()
    for feature, term in GLOSSARY.items():
        tokens = [phrase[0] for phrase in (term.low, term.high, term.zero, *term.values.values()) if phrase]
        for phrase in [feature] * (not feature.isalpha()) + [
            p for p in (term.meaning, *tokens) if p.count(" ") > 2
        ]:
            names.add(phrase, "other feature")
    return names


class Facts:
    def __init__(self, evidence: Evidence, advice: str) -> None:
        """`advice` is the text of the actions and checks that the report recommends."""
        self.evidence, activity = evidence, evidence.activity
        self.about_technique = (
            stems(
                " ".join(f"{t.name} {t.summary} {t.terms} {' '.join(t.tactics)}" for t in evidence.techniques)
                + f" {evidence.label}"
            )
            - _GRAMMAR
            - stems("attacker impact")
        )
        self.described = {signal.feature: describing(signal) for signal in evidence.signals}
        self.titles = stems(
            " ".join(f"{t.name} {' '.join(t.tactics)}" for t in evidence.techniques) + f" {evidence.label}"
        )
        self.about_features = frozenset().union(*self.described.values())
        self.about_activity = stems(
            " ".join(_SERVICES.get(port, "") for port in activity.ports)
            + (" process command" if activity.kind == "process" else " port")
        )
        self.advice = stems(advice) - _GRAMMAR
        if evidence.severity.score > evidence.severity.high_threshold:
            self.advice |= stems("escalate")
        self.brought_up = self.about_technique | self.about_features | self.advice
        self.names = self._names()

    def _names(self) -> Names:
        evidence, names = self.evidence, Names(_other_features())
        names.add(evidence.label, "label", only_quoted=not evidence.label[:1].isalpha())
        names.add("ATT&CK", "framework")
        self._add_log_text(names)
        phrases = defaultdict(list)
        for signal in evidence.signals:
            for phrase in {signal.feature, signal.meaning, signal.token, signal.behaviour or signal.token}:
                phrases[phrase].append(signal)
            if signal.level == "low" and (term := GLOSSARY.get(signal.feature)) and term.low:
                phrases[term.low[0]].append(signal)  # zero has a token of its own, and is low too
        for phrase, signals in phrases.items():
            plain = stems(phrase) <= _GRAMMAR
            names.add(phrase, "feature", tuple(signals), only_quoted=plain)
        for technique in evidence.techniques:
            for name in (technique.id, technique.name):
                names.add(name, "technique", technique)
            names.add(technique.id.split(".")[0], "technique", None)
            names.add(technique.summary.rstrip("."), "summary")
            for tactic in technique.tactics:
                names.add(tactic if "-" in tactic else f"{tactic} tactic", "tactic")
        told = stems(evidence.label + " ".join(f" {t.name} {t.summary}" for t in evidence.techniques))
        for label in evidence.other_labels:
            if label != BENIGN:
                plain = not label[:1].isalpha() or stems(label) <= told | ORDINARY
                names.add(label, "other label", only_quoted=plain)
        for entry in evidence.catalogue:
            for name in (entry.key, entry.text.rstrip(".?"), *entry.logs):
                names.add(name, "catalogue")
        for name in (evidence.incident, evidence.model, evidence.severity.arithmetic):
            names.add(name, "record", only_quoted=not any(map(str.isdigit, name)))
        return names

    def _add_log_text(self, names: Names) -> None:
        """Outside quotation marks, only a lone name counts: log text must not pass for prose."""
        activity = self.evidence.activity
        values = [signal.value for signal in self.evidence.signals if isinstance(signal.value, str)]
        for text in (*activity.actors, *activity.targets, *values):
            kinds = {kind for kind, _ in atoms(text)}
            plain = " " in text or not kinds & {"word", "address"} or stem(text.lower()) in ORDINARY | PARTIES
            names.add(text, "log text", text, only_quoted=plain or len(text) < 2 or text == "s")

    def paraphrased(self, tokens: list[Token]) -> tuple[Signal, ...]:
        """The features that words such as "large replies" could mean: those that share most with them."""
        said = {token.stem for token in tokens} - _GRAMMAR
        named = measures(said)
        particular = (said & self.about_features) - ORDINARY - PARTIES
        if not (named & QUANTITIES or particular):
            return ()
        shared = {}
        for signal in self.evidence.signals:
            own = measures(self.described[signal.feature])
            if not contradicts(named, own) and (
                named & own & QUANTITIES or particular & self.described[signal.feature]
            ):
                shared[signal] = len(named & own) + len(particular & self.described[signal.feature])
        return tuple(signal for signal, count in shared.items() if count == max(shared.values()))


def contradicts(said: set[int], own: set[int]) -> bool:
    """The other side of the flow, or another statistic or window of time."""
    groups = SIDES, STATISTICS, _WINDOWS
    return any(said & group and own & group and not said & own & group for group in groups)
