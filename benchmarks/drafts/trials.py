"""Drafts with a known answer, made from a template report and a file of phrasings."""

import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.drafts.phrasing import fill, slots_of
from ids_core.triage.evidence import Evidence
from ids_core.triage.template import draft_from_template

_PROSE = ("alert_summary", "threat_hypothesis", "confidence_notes")

Draft = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    kind: str  # of corruption; empty for a faithful draft
    changed: str
    draft: Draft


def _other_value(item: Draft) -> object:
    return item["value"] * 1.5 + 1 if isinstance(item["value"], float) else "other"


_FIELD_CORRUPTIONS: dict[str, Callable[[Draft, Draft], object]] = {
    "label field": lambda draft, item: draft.update(predicted_label="Benign"),
    "value field": lambda draft, item: item.update(value=_other_value(item)),
    "shap field": lambda draft, item: item.update(shap=item["shap"] * 1.2),
    "sign field": lambda draft, item: item.update(sign=-item["sign"]),
    "token field": lambda draft, item: item.update(qualitative_token="packet flood"),
    "feature field": lambda draft, item: item.update(feature="Payload Entropy"),
    "action key": lambda draft, item: draft["recommended_actions"].append("wipe_host"),
    "check key": lambda draft, item: draft["false_positive_checks"].append("ask_the_attacker"),
    "required logs": lambda draft, item: draft["required_logs"].pop(0),
    "schema": lambda draft, item: draft.pop("confidence_notes"),
}


def _prose(draft: Draft) -> list[tuple[Draft, str]]:
    return [(draft, field) for field in _PROSE] + [(item, "interpretation") for item in draft["top_evidence"]]


def _left_out(field: str, phrasing: str, original: str) -> list[str]:
    """A report must give both stabilities, so a rewording that has none keeps the template's."""
    if field != "confidence_notes" or "{class_" in phrasing:
        return []
    return re.findall(r"(?:Explanation s|S)tability for .*?\.(?= |$)", original)


class Trials:
    def __init__(self, name: str, seed: int = 0) -> None:
        self._phrasings = tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))
        self._random = Random(seed)

    def faithful(self, evidence: Evidence) -> Trial:
        """Every prose field and one interpretation are reworded at once."""
        draft = draft_from_template(evidence).model_dump()
        changed = [self._reword(evidence, draft, field, None) for field in (*_PROSE, "interpretation")]
        return Trial("", " | ".join(text for text, _ in filter(None, changed)), draft)

    def lightly_reworded(self, evidence: Evidence) -> Trial:
        """The template's own sentences, with a third of the set's synonyms put in."""
        draft, synonyms = draft_from_template(evidence).model_dump(), self._phrasings["synonyms"]
        for old in self._random.sample(sorted(synonyms), len(synonyms) // 3):
            new = self._random.choice(synonyms[old])
            for holder, field in _prose(draft):
                holder[field] = re.sub(rf"(?<![a-z]{{2}}(?=\w)){re.escape(old)}(?!\w)", new, holder[field])
        return Trial("", "", draft)

    def _edits(self, evidence: Evidence) -> Iterator[Trial]:
        """One digit, or one word for its opposite, changed in the template's own sentences."""
        antonyms = self._phrasings["antonyms"]
        opposite = antonyms | {new: old for old, new in antonyms.items()}
        for kind, pattern in (
            ("digit", r"(?<![\w“-])\d(?![\w-]*”)"),
            ("antonym", rf"\b({'|'.join(opposite)})\b"),
        ) * 2:
            draft = draft_from_template(evidence).model_dump()
            found = [(h, f, match) for h, f in _prose(draft) for match in re.finditer(pattern, h[f])]
            holder, field, match = self._random.choice(found)
            new = opposite.get(match[0]) or str((int(match[0]) + self._random.randint(1, 8)) % 10)
            holder[field] = holder[field][: match.start()] + new + holder[field][match.end() :]
            yield Trial(kind, f"{match[0]} to {new}: {holder[field]}", draft)

    def corrupted(self, evidence: Evidence) -> Iterator[Trial]:
        """One fault each: in a field, in a slot of a rewording, or in a claim that is added."""
        random, template = self._random, draft_from_template(evidence)
        yield from self._edits(evidence)
        for kind in random.sample(sorted(_FIELD_CORRUPTIONS), 2):
            draft = template.model_dump()
            _FIELD_CORRUPTIONS[kind](draft, random.choice(draft["top_evidence"]))
            yield Trial(kind, kind, draft)
        for field in (*_PROSE, "interpretation") * 2:
            draft = template.model_dump()
            if changed := self._reword(evidence, draft, field, random):
                yield Trial(changed[1], changed[0], draft)
        for kind, claims in self._phrasings["claims"].items():
            draft = template.model_dump()
            if filled := fill(random.choice(claims), slots_of(evidence, None, random), None):
                field = random.choice((*_PROSE, "interpretation"))
                holder = draft if field in draft else random.choice(draft["top_evidence"])
                # A claim that starts with a comma goes inside the last sentence.
                joined = holder[field][:-1] if filled[0][0] == "," else f"{holder[field]} "
                holder[field] = joined + filled[0]
                yield Trial(kind, f"{field}: {filled[0]}", draft)

    def _reword(
        self, evidence: Evidence, draft: Draft, field: str, falsely: Random | None
    ) -> tuple[str, str] | None:
        index = self._random.randrange(len(evidence.signals))
        signal, holder = (
            (None, draft) if field in draft else (evidence.signals[index], draft["top_evidence"][index])
        )
        slots, phrasings = slots_of(evidence, signal, self._random), self._phrasings["faithful"][field]
        for phrasing in self._random.sample(phrasings, len(phrasings)):
            if filled := fill(phrasing, slots, signal, falsely):
                holder[field] = " ".join([filled[0], *_left_out(field, phrasing, holder[field])])
                return filled
        return None
