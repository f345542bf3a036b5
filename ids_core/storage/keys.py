"""Every key of the object store. Leave out the last arguments to get the folder that holds them."""

import hashlib
import json
from datetime import date

MANIFEST = "manifest.json"
AUDIT_HEAD = "audit/head.json"
ATTACK_KNOWLEDGE = "knowledge/attack.json"


def content_id(*parts: object) -> str:
    """An id that depends on its parts alone, so that a retry lands on the same key."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def _key(*parts: str) -> str:
    return "/".join(part for part in parts if part)


def source(name: str = "", file: str = "") -> str:
    return _key("sources", name, file)


def batch(source: str, batch_id: str = "", file: str = "") -> str:
    return _key("batches", source, batch_id, file)


def quarantine(source: str = "", batch_id: str = "", file: str = "") -> str:
    return _key("quarantine", source, batch_id, file)


def arrival(arrival_id: str = "") -> str:
    return _key("arrivals", arrival_id)


def data_docs(file: str = "") -> str:
    return _key("data-docs", file)


def run(source: str, run_id: str = "", file: str = "") -> str:
    return _key("runs", source, run_id, file)


def study(source: str, study_id: str = "", file: str = "") -> str:
    return _key("studies", source, study_id, file)


def federation(source: str, run_id: str = "", file: str = "") -> str:
    return _key("federation", source, run_id, file)


def privacy_ledger(file: str = "") -> str:
    return _key("privacy-ledger", file)


def scores(source: str, batch_id: str = "", file: str = "") -> str:
    return _key("scores", source, batch_id, file)


def night(day: date | None = None, file: str = "") -> str:
    return _key("reports", day.isoformat() if day else "", file)


def incident(day: date, incident_id: str, file: str = "") -> str:
    return night(day, _key("incidents", incident_id, file))


def llm_reply(prompt_id: str) -> str:
    return _key("llm-replies", f"{prompt_id}.json")
