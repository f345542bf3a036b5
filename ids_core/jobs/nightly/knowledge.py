"""The ATT&CK knowledge base of a workspace."""

from pathlib import Path

from ids_core.jobs.workspace import Workspace
from ids_core.storage import keys
from ids_core.triage.knowledge import Knowledge
from ids_core.triage.stix import ImportedTechniques, read_bundle


def import_attack(ws: Workspace, bundle: Path) -> ImportedTechniques:
    """Replaces any earlier import."""
    imported = read_bundle(bundle)
    ws.store.write_record(keys.ATTACK_KNOWLEDGE, imported)
    return imported


def load_knowledge(ws: Workspace) -> Knowledge:
    try:
        imported = ws.store.read_record(keys.ATTACK_KNOWLEDGE, ImportedTechniques).techniques
    except FileNotFoundError:
        imported = ()
    return Knowledge(imported, ws.settings.triage.labels)
