"""Addresses, host names and other log text never reach an LLM. It sees stand-ins for them."""

import re

from ids_core.triage.evidence import Evidence, Signal
from ids_core.triage.glossary import GLOSSARY
from ids_core.triage.report import Report
from ids_core.triage.wording import quoted

# Values from a fixed list name nobody and instruct nobody.
_STANDARD_VALUES = frozenset(
    {"tcp", "udp", "icmp", "TCP", "UDP", "ICMP", "http", "dns", "ssl", "tls", "ssh", "SF", "OTH"}
).union(*(term.values for term in GLOSSARY.values()))
_STAND_IN = re.compile(r"""([“"`']?)\b((?:HOST|TEXT)_\d+)\b([”"`']?)""", re.IGNORECASE)


class Pseudonyms:
    """Numbered anew for each incident, so that two prompts cannot be linked by a host."""

    def __init__(self, evidence: Evidence) -> None:
        self._stand_ins: dict[str, str] = {}
        activity = evidence.activity
        actor = "TEXT" if activity.kind == "process" else "HOST"
        hidden = {
            "actors": tuple(self._hide(name, actor) for name in activity.actors),
            "targets": tuple(self._hide(name, "HOST") for name in activity.targets),
        }
        self.evidence = evidence.model_copy(
            update={
                "activity": activity.model_copy(update=hidden),
                "signals": tuple(map(self._hide_value, evidence.signals)),
            }
        )
        self._real = {stand_in: real for real, stand_in in self._stand_ins.items()}

    def _hide(self, text: str, kind: str) -> str:
        return self._stand_ins.setdefault(text, f"{kind}_{len(self._stand_ins) + 1}")

    def _hide_value(self, signal: Signal) -> Signal:
        if not isinstance(signal.value, str) or signal.value in _STANDARD_VALUES:
            return signal
        stand_in = self._hide(signal.value, "TEXT")
        reading = signal.reading.replace(quoted(signal.value), stand_in, 1)
        return signal.model_copy(update={"value": stand_in, "reading": reading})

    def _restored(self, prose: str) -> str:
        def real(match: re.Match[str]) -> str:
            opening, stand_in, closing = match.groups()
            text = quoted(self._real.get(stand_in.upper(), stand_in))
            return text if opening and closing else f"{opening}{text}{closing}"

        return _STAND_IN.sub(real, prose)

    def restore(self, report: Report) -> str:
        """As JSON, to be verified once more: with the real names in, it is a new text."""
        prose = ("alert_summary", "threat_hypothesis", "confidence_notes")
        items = [
            item.model_copy(
                update={
                    "value": self._real.get(str(item.value), item.value),
                    "interpretation": self._restored(item.interpretation),
                }
            )
            for item in report.top_evidence
        ]
        restored = {name: self._restored(getattr(report, name)) for name in prose}
        return report.model_copy(update=restored | {"top_evidence": items}).model_dump_json()
