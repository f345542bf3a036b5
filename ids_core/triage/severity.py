"""S = w1 x technique severity + w2 x confidence + w3 x asset criticality. No LLM takes part."""

import ipaddress
from collections.abc import Iterable, Mapping

from ids_core.settings.triage import TriageSettings
from ids_core.triage.evidence import Severity, Technique

UNMATCHED_TECHNIQUE = 0.5

# On a representative row: every host of its incident, which itself names only the busiest.
ALL_TARGETS = "_all_targets"
ALL_ACTORS = "_all_actors"


class Assets:
    """The user's asset list. A host takes its most specific entry, and an incident its gravest host."""

    def __init__(self, listed: Mapping[str, float], default: float) -> None:
        self._default = default
        self._hosts: dict[str, tuple[float, str]] = {}
        # By IP version and host bits, so that a lookup costs one probe per size of range, not per range.
        self._ranges: dict[tuple[int, int], dict[int, tuple[float, str]]] = {}
        for name, criticality in listed.items():
            try:
                network = ipaddress.ip_network(name, strict=False)
            except ValueError:
                self._hosts[name.casefold()] = criticality, name
            else:
                bits = network.max_prefixlen - network.prefixlen
                sized = self._ranges.setdefault((network.version, bits), {})
                sized[int(network.network_address) >> bits] = criticality, name
        self._ranges = dict(sorted(self._ranges.items()))

    def criticality(self, targets: Iterable[str], actors: Iterable[str] = ()) -> tuple[float, str | None]:
        """An unlisted target counts as the default. An actor counts only if listed: most are strangers."""
        unlisted: tuple[float, str | None] = (self._default, None)
        if not (self._hosts or self._ranges):
            return unlisted
        found = [self._entry(target) or unlisted for target in targets] or [unlisted]
        found.extend(filter(None, map(self._entry, actors)))
        return max(found, key=lambda entry: (entry[0], entry[1] or ""))

    def _entry(self, host: str) -> tuple[float, str] | None:
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            return self._hosts.get(host.casefold())
        address = getattr(address, "ipv4_mapped", None) or address
        for (version, bits), sized in self._ranges.items():
            if version == address.version and (entry := sized.get(int(address) >> bits)):
                return entry
        return None


def score_severity(
    settings: TriageSettings,
    technique: Technique | None,
    confidence: float,
    criticality: float,
    asset: str | None = None,
) -> Severity:
    weights = settings.technique_weight, settings.confidence_weight, settings.asset_weight
    # Rounded first, so that the arithmetic that is shown is the arithmetic that was done.
    terms = technique.severity if technique else UNMATCHED_TECHNIQUE, round(confidence, 3), criticality
    score = round(sum(weight * term for weight, term in zip(weights, terms, strict=True)), 4)
    names = "technique", "confidence", "asset"
    shown = " + ".join(f"{w:g} x {t:g} ({n})" for w, t, n in zip(weights, terms, names, strict=True))
    return Severity(
        score=score,
        technique=terms[0],
        confidence=terms[1],
        criticality=criticality,
        asset=asset,
        weights=weights,
        low_threshold=settings.low_threshold,
        high_threshold=settings.high_threshold,
        arithmetic=f"{shown} = {score:g}",
    )
