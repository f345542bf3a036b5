"""OCSF Detection Findings, Elastic Common Schema lines, and an ATT&CK Navigator layer."""

import ipaddress
import json
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from ids_core.reporting.night import Night, plural
from ids_core.triage.case import Case

OCSF_VERSION = "1.6.0"
ECS_VERSION = "9.4.0"

_PRODUCT = "Nightshift"
_FINDINGS, _DETECTION_FINDING, _CREATE, _MACHINE_LEARNING = 2, 2004, 1, 4
_OCSF_SEVERITY = {"low": (2, "Low"), "medium": (3, "Medium"), "high": (4, "High")}
_OCSF_STATUS = {"auto-close": (4, "Resolved"), "suppressed": (3, "Suppressed")}


def _without_blanks(value: Any) -> Any:
    """Both schemas leave an unknown field out, where null would be a wrong type."""
    if isinstance(value, dict):
        kept = {name: _without_blanks(inner) for name, inner in value.items()}
        return {name: inner for name, inner in kept.items() if inner not in (None, [], {})}
    if isinstance(value, list | tuple):
        return [inner for inner in map(_without_blanks, value) if inner not in (None, {})]
    return value


def _lines(records: Iterable[dict[str, Any]]) -> str:
    return "".join(
        json.dumps(_without_blanks(record), default=datetime.isoformat) + "\n" for record in records
    )


def _is_ip(text: str) -> bool:
    try:
        return "%" not in str(ipaddress.ip_address(text))
    except ValueError:
        return False


def _own_fields(case: Case) -> dict[str, Any]:
    """What neither schema has a field for."""
    names = {"source", "shape", "simulated", "recurring", "history", "suppressed_by"}
    counts = {"actor_count", "target_count", "port_count"}
    facts = case.incident.model_dump(include=names | counts)
    return {**facts, "decision": case.decision, "verified": not case.violations, "drafter": case.drafter}


def _milliseconds(time: datetime | None) -> int | None:
    return None if time is None else round(time.timestamp() * 1000)


def ocsf_findings(night: Night) -> str:
    return _lines(_finding(night, case) for case in night.cases)


def _finding(night: Night, case: Case) -> dict[str, Any]:
    incident = case.incident
    severity_id, severity = _OCSF_SEVERITY[case.level]
    status_id, status = _OCSF_STATUS.get(case.decision, (1, "New"))
    first, last = _milliseconds(incident.first_time), _milliseconds(incident.last_time)
    return {
        "category_uid": _FINDINGS,
        "category_name": "Findings",
        "class_uid": _DETECTION_FINDING,
        "class_name": "Detection Finding",
        "activity_id": _CREATE,
        "activity_name": "Create",
        "type_uid": _DETECTION_FINDING * 100 + _CREATE,
        "time": _milliseconds(night.published_at),
        "start_time": first,
        "end_time": last,
        "count": incident.alerts,
        "message": case.summary,
        "severity_id": severity_id,
        "severity": severity,
        "risk_score": round(100 * case.severity),
        "confidence_score": round(100 * incident.confidence),
        "status_id": status_id,
        "status": status,
        "is_alert": case.needs_analyst and not incident.history,
        "metadata": {
            "version": OCSF_VERSION,
            "uid": incident.id,
            "correlation_uid": incident.fingerprint,
            "product": {"name": _PRODUCT, "vendor_name": _PRODUCT},
            "labels": [case.origin],
        },
        "finding_info": {
            "uid": incident.id,
            "title": f"{incident.label}: {case.route}",
            "desc": case.summary,
            "types": [incident.label],
            "first_seen_time": first,
            "last_seen_time": last,
            "data_sources": [incident.source],
            "analytic": {"name": case.model, "type_id": _MACHINE_LEARNING},
            "attacks": [_attack(case)],
        },
        "evidences": _artifacts(case),
        "remediation": {"desc": " ".join(case.actions) or None},
        "unmapped": _own_fields(case),
    }


def _attack(case: Case) -> dict[str, Any]:
    if not (technique := case.technique):
        return {}
    named = {"uid": technique.id, "name": technique.name, "src_url": technique.url}
    parent, _, sub = technique.id.partition(".")
    return {"technique": {"uid": parent}, "sub_technique": named} if sub else {"technique": named}


def _artifacts(case: Case) -> list[dict[str, Any]]:
    """An incident does not say which of its actors met which target, so each is an artifact of its own."""
    incident = case.incident

    def endpoint(party: str) -> dict[str, str]:
        return {"ip" if _is_ip(party) else "name": party}

    port = incident.ports[0] if incident.port_count == 1 else None
    # OCSF's process object needs a PID, and an incident's command has many.
    actors = [
        {"data": {"command": actor}} if case.kind == "process" else {"src_endpoint": endpoint(actor)}
        for actor in incident.actors
    ]
    targets = [{"dst_endpoint": {**endpoint(target), "port": port}} for target in incident.targets]
    return [*actors, *targets, {"name": "representative row", "data": incident.representative.model_dump()}]


def ecs_lines(night: Night) -> str:
    return _lines(_event(night, case) for case in night.cases)


def _event(night: Night, case: Case) -> dict[str, Any]:
    incident, is_process = case.incident, case.kind == "process"
    # These fields hold one value in ECS, so only the hub of an incident fills them.
    actor = incident.actors[0] if incident.actor_count == 1 else None
    target = incident.targets[0] if incident.target_count == 1 else None

    def endpoint(party: str | None) -> dict[str, str | None]:
        return {"address": party, "ip": party if party and _is_ip(party) else None}

    port = incident.ports[0] if incident.port_count == 1 else None
    on_host = {"process": {"name": actor}, "host": {"name": target}}
    on_network = {"source": endpoint(actor), "destination": {**endpoint(target), "port": port}}
    return {
        "@timestamp": incident.first_time or night.published_at,
        "ecs": {"version": ECS_VERSION},
        "message": case.summary,
        "tags": [case.origin],
        "event": {
            "id": incident.id,
            "kind": "alert",
            "category": ["intrusion_detection"],
            "type": ["info"],
            "module": "nightshift",
            "dataset": "nightshift.incident",
            "action": case.decision,
            "created": night.published_at,
            "start": incident.first_time,
            "end": incident.last_time,
            "severity": round(100 * case.severity),
            "risk_score": round(100 * case.severity, 2),
        },
        "observer": {"product": _PRODUCT, "type": "ids"},
        "rule": {"name": incident.label, "ruleset": case.model},
        "threat": _threat(case),
        **(on_host if is_process else on_network),
        "related": {"ip": sorted(set(filter(_is_ip, (*incident.actors, *incident.targets))))},
        "nightshift": {**_own_fields(case), "alerts": incident.alerts, "confidence": incident.confidence},
    }


def _threat(case: Case) -> dict[str, Any]:
    if not (technique := case.technique):
        return {}
    named = {"id": [technique.id], "name": [technique.name], "reference": [technique.url]}
    parent, _, sub = technique.id.partition(".")
    return {
        "framework": "MITRE ATT&CK",
        "technique": {"id": [parent], "subtechnique": named} if sub else named,
    }


def navigator_layer(night: Night) -> str:
    """Layer format 4.5. A technique's score is its gravest incident's severity, from 0 to 100."""
    by_technique: dict[str, list[Case]] = defaultdict(list)
    for case in night.decided("escalate", "queue", "auto-close") or night.history:
        if case.technique:
            by_technique[case.technique.id].append(case)
    techniques: dict[str, dict[str, Any]] = {}
    for technique, cases in sorted(by_technique.items()):
        labels = ", ".join(sorted({case.incident.label for case in cases}))
        techniques[technique] = {
            "score": round(100 * max(case.severity for case in cases)),
            "comment": f"{plural(len(cases), 'incident')}: {labels}",
        }
        if "." in technique:
            techniques.setdefault(technique.partition(".")[0], {})["showSubtechniques"] = True
    layer = {
        "name": f"{_PRODUCT} {night.date}",
        "description": f"{night.headline}. Data: {' and '.join(night.origins) or 'none'}.",
        "versions": {"navigator": "4.9.0", "layer": "4.5"},
        "domain": "enterprise-attack",
        "sorting": 3,
        "gradient": {"colors": ["#fdf3e3", "#e8a04c", "#b3261e"], "minValue": 0, "maxValue": 100},
        "techniques": [{"techniqueID": technique, **fields} for technique, fields in techniques.items()],
    }
    return json.dumps(layer, indent=2)
