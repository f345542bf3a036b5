"""Verifying a report and its evidence from their two files."""

from pathlib import Path

from pydantic import ValidationError

from ids_core.errors import InputError
from ids_core.triage.evidence import Evidence
from ids_core.triage.report import Violation
from ids_core.triage.verify import verify_json

_LARGEST_FILE = 2**20


def verify_files(report: Path, evidence: Path) -> list[Violation]:
    """A malformed report is a violation. Malformed evidence is an error, since nothing can be judged."""
    try:
        known = Evidence.model_validate_json(_read(evidence))
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "content"
        raise InputError(evidence, f"not an incident's evidence ({place}: {problem['msg']})") from error
    return verify_json(_read(report), known)[1]


def _read(file: Path) -> str:
    if not file.is_file():
        raise InputError(file, "no such file; if it is in an S3 store, download it first")
    if file.stat().st_size > _LARGEST_FILE:
        raise InputError(file, "over 1 MiB, far more than a report or its evidence")
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(file, "not UTF-8 text; save it as UTF-8 JSON") from error
