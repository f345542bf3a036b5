"""Techniques from MITRE's ATT&CK bundle, in STIX 2."""

import gzip
import re
import zlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from ids_core.errors import InputError
from ids_core.triage.evidence import Record, Technique

_LARGEST_BUNDLE = 256 * 2**20
# ATT&CK rates no technique, so an imported one takes the severity of its gravest tactic.
_TACTIC_SEVERITY = {
    "reconnaissance": 0.35,
    "resource-development": 0.3,
    "discovery": 0.4,
    "initial-access": 0.7,
    "execution": 0.7,
    "persistence": 0.75,
    "privilege-escalation": 0.8,
    "defense-evasion": 0.7,
    "credential-access": 0.75,
    "lateral-movement": 0.8,
    "collection": 0.75,
    "command-and-control": 0.85,
    "exfiltration": 0.95,
    "impact": 0.85,
}
_OTHER_TACTIC = 0.7


class ImportedTechniques(Record):
    version: Literal[1] = 1
    techniques: tuple[Technique, ...]
    left_out: int  # revoked or deprecated


class _Reference(BaseModel):
    source_name: str
    external_id: str = ""


class _Phase(BaseModel):
    phase_name: str


class _Object(BaseModel):
    type: str
    name: str = ""
    description: str = ""
    revoked: bool = False
    x_mitre_deprecated: bool = False
    external_references: list[_Reference] = []
    kill_chain_phases: list[_Phase] = []

    @property
    def attack_id(self) -> str | None:
        return next(
            (r.external_id for r in self.external_references if r.source_name == "mitre-attack"), None
        )


class _Bundle(BaseModel):
    type: Literal["bundle"]
    objects: list[_Object]


def read_bundle(file: Path) -> ImportedTechniques:
    try:
        with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as stream:
            content = stream.read(_LARGEST_BUNDLE + 1)
        if len(content) > _LARGEST_BUNDLE:
            raise InputError(file, f"over {_LARGEST_BUNDLE >> 20} MiB, far more than an ATT&CK bundle")
        objects = _Bundle.model_validate_json(content.decode("utf-8-sig")).objects
        patterns = [o for o in objects if o.type == "attack-pattern" and o.attack_id]
        current = [_technique(o) for o in patterns if not (o.revoked or o.x_mitre_deprecated)]
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "content"
        raise InputError(file, f"not an ATT&CK STIX bundle ({place}: {problem['msg']})") from error
    except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise InputError(file, f"cannot be read as UTF-8 JSON ({error}); download it again") from error
    if not current:
        raise InputError(file, "holds no ATT&CK technique; use MITRE's enterprise-attack.json")
    techniques = tuple(sorted(current, key=lambda technique: technique.id))
    return ImportedTechniques(techniques=techniques, left_out=len(patterns) - len(current))


def _technique(pattern: _Object) -> Technique:
    tactics = tuple(phase.phase_name for phase in pattern.kill_chain_phases)
    text = re.sub(r"\(Citation:[^)]*\)|</?code>|`", "", pattern.description)
    text = " ".join(re.sub(r"\[([^\]]*)\]\([^)]*\)", r"\1", text).split())
    return Technique(
        id=pattern.attack_id,
        name=pattern.name,
        tactics=tactics,
        severity=max((_TACTIC_SEVERITY.get(t, _OTHER_TACTIC) for t in tactics), default=_OTHER_TACTIC),
        summary=re.split(r"(?<!\.\w\.)(?<=\.) (?=[A-Z])", text, maxsplit=1)[0],
    )
