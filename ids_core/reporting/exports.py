"""The files that are published beside each digest, for other tools."""

from collections.abc import Callable
from dataclasses import dataclass

from ids_core.reporting.exports_siem import ecs_lines, navigator_layer, ocsf_findings
from ids_core.reporting.exports_text import incidents_csv, night_markdown
from ids_core.reporting.night import Night


@dataclass(frozen=True)
class Export:
    title: str
    file: str
    write: Callable[[Night], str]


EXPORTS = (
    Export("Markdown", "digest.md", night_markdown),
    Export("CSV", "incidents.csv", incidents_csv),
    Export("OCSF", "ocsf.jsonl", ocsf_findings),
    Export("ECS", "ecs.jsonl", ecs_lines),
    Export("ATT&CK Navigator", "navigator.json", navigator_layer),
)
