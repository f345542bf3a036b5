"""The verifier's vocabulary, and the stems by which it is matched."""

import re
from functools import lru_cache

import snowballstemmer

from ids_core.triage.datafiles import DATA, read_toml

_FILE = read_toml(DATA / "words.toml")
_OWN_STEM = frozenset(_FILE.pop("unstemmed").split())


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    singular = word.removesuffix("s")
    if word in _OWN_STEM or singular in _OWN_STEM:
        return word if word in _OWN_STEM else singular
    # A stemmer keeps state, and drafts are verified on several threads.
    return snowballstemmer.stemmer("english").stemWord(word)


def stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, re.findall(r"[a-z][a-z0-9]*", text.lower())))


def words(text: str) -> frozenset[str]:
    """For lists in which the exact form matters: "lower" is not "lowers"."""
    return frozenset(text.split())


IDIOMS: dict[str, str] = _FILE.pop("idioms")
_LISTS = {name: stems(text) for name, text in _FILE.items()}
ORDINARY, PARTIES, SUBJECTS = _LISTS["ordinary"], _LISTS["parties"], _LISTS["subjects"]
OUTCOMES, RESPONSES = _LISTS["outcomes"], _LISTS["responses"]
HAPPENINGS, DEEDS = _LISTS["happenings"], _LISTS["deeds"]
ENQUIRIES, HEDGES = _LISTS["enquiries"], _LISTS["hedges"]
CAUTIONS, SIGNPOSTS = _LISTS["cautions"], _LISTS["signposts"]

WORLD = PARTIES | SUBJECTS | HAPPENINGS
OF_THE_MODEL = stems(
    "model classifier detector explanation evidence feature value score label class prediction verdict rank "
    "hypothesis technique sample benign range signal indicator "
    "order caution attribution figure stability clue "
    "ids detection flag analysis assessment"
)

GRAMMAR = words(
    "a an the of to in on at by for from with as and or is are was were be been being it its this that these "
    "those has have had so than then which who what where can one after before into through over until up"
)
COPULAS = words("is are was were be been being seems seem appears appear looks look remains remain stays")
MODALS = words("should could may might would can must if whether unless recommend recommended rule")
NEGATIONS = words("no not never none neither nor without cannot nothing lacks lack lacking hardly non")
BENIGN_WORDS = words(
    "benign normal normally usual usually typical typically legitimate baseline ordinary ordinarily expected "
    "norm regular harmless everyday routine"
)
# What a figure or an adjective can be about, other than a feature.
TOPICS = {
    word: topic
    for topic, text in {
        "confidence": "confidence confident confidently probability probabilities "
        "likelihood chance odds sure "
        "certainty unsure",
        "stability": "stability stable unstable robustness robust fgsm pgd",
        "lime": "lime agreement",
        "severity": "severity criticality",
        "shap": "shap attribution attributions contribution contributions contributes contributing weight",
        "similarity": "similarity",
        "margin": "reconstruction",
    }.items()
    for word in text.split()
}
COUNTED = {
    word: counted
    for counted, text in {
        "alerts": "alert alerts flow flows connection connections row "
        "rows record records event events session "
        "sessions attempt attempts detection detections",
        "actors": "source sources attacker attackers client clients "
        "actor actors sender senders command commands",
        "targets": "target targets destination destinations victim victims server servers",
        "hosts": "host hosts address addresses ip ips machine machines system systems others",
        "ports": "port ports",
        "features": "feature features signal signals indicator indicators factor factors",
    }.items()
    for word in text.split()
}
_IRREGULAR_PAST = words("broke broken got stole stolen lost proven shut paid took taken found went left")


def is_past(word: str) -> bool:
    return word.endswith("ed") or word in _IRREGULAR_PAST
