"""From a label to an ATT&CK technique: an exact match, else TF-IDF, else no match."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from ids_core.errors import NightshiftError
from ids_core.triage.datafiles import DATA, read_toml
from ids_core.triage.evidence import Retrieval, Technique

_LEAST_SIMILARITY = 0.25
_LEAST_KNOWN_WORDS = 0.5
# Words of a label that say that something is wrong, but not what.
_EMPTY_WORDS = "attack attacks attacker adversary adversaries malicious anomaly anomalous unknown suspicious \
    generic other traffic activity threat alert class label type attempted bad malware"


def _plain(label: str) -> str:
    return re.sub(r"[^a-z0-9]", "", label.lower())


class Knowledge:
    """The built-in techniques, and any imported from MITRE's bundle. A built-in keeps its own summary."""

    def __init__(self, imported: Iterable[Technique] = (), labels: Mapping[str, str] | None = None) -> None:
        self.techniques = {technique.id: technique for technique in imported}
        self._labels = {_plain(technique.name): technique.id for technique in self.techniques.values()}
        for id_, table in read_toml(DATA / "techniques.toml").items():
            self._labels |= {_plain(label): id_ for label in (table["name"], *table.pop("labels", ()))}
            self.techniques[id_] = Technique(id=id_, **table)
        self._labels |= {_plain(id_): id_ for id_ in self.techniques}
        self._own_labels = {label.casefold(): id_ for label, id_ in (labels or {}).items()}
        for label, id_ in self._own_labels.items():
            if id_ not in self.techniques:
                raise NightshiftError(
                    f'triage.labels maps "{label}" to {id_}, which is not in the knowledge base; '
                    "check the id, or load all of ATT&CK with `ids attack import`"
                )

    def retrieve(self, label: str) -> Retrieval:
        """Only the label is looked up. Text from a log never is, so it cannot steer the severity."""
        if id_ := self._own_labels.get(label.casefold()) or self._labels.get(_plain(label)):
            return Retrieval(match="exact", technique=self.techniques[id_])
        vectorizer, documents = self._index
        # Both "PortScan" and "Port Scan": a label's capitals may or may not part its words.
        query = f"{label} {re.sub(r'(?<=[a-z]{2})(?=[A-Z][a-z])', ' ', label)}"
        words = set(vectorizer.build_analyzer()(query))
        # A vector ignores words that it has never seen, and would match "Coffee Service" on "service" alone.
        if len(words & vectorizer.vocabulary_.keys()) < _LEAST_KNOWN_WORDS * len(words):
            return Retrieval(match="no match")
        similarities = (documents @ vectorizer.transform([query]).T).toarray().ravel()
        best = int(similarities.argmax())
        if similarities[best] < _LEAST_SIMILARITY:
            return Retrieval(match="no match")
        technique = list(self.techniques.values())[best]
        return Retrieval(match="similar", technique=technique, similarity=round(similarities[best], 2))

    @cached_property
    def _index(self) -> tuple[Any, Any]:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

        vectorizer = TfidfVectorizer(
            token_pattern=r"[a-z][a-z0-9]+", stop_words=[*ENGLISH_STOP_WORDS, *_EMPTY_WORDS.split()]
        )
        # The name and terms count twice: they say what the technique is, the summary only how it goes.
        texts = [f"{t.name} {t.terms} " * 2 + t.summary for t in self.techniques.values()]
        return vectorizer, vectorizer.fit_transform(texts)
