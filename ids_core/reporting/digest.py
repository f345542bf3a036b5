"""The night's digest: one page that needs nothing but itself, and runs no script."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from functools import partial

from ids_core.reporting.digest_charts import lay_out_graph, timelines
from ids_core.reporting.exports import EXPORTS
from ids_core.reporting.exports_text import link
from ids_core.reporting.night import DIGEST, RECORD, Night, file_name, period, plural
from ids_core.reporting.pages import render
from ids_core.storage import keys
from ids_core.triage.case import EVIDENCE, MARKDOWN, REPORT, Case
from ids_core.triage.evidence import Evidence
from ids_core.triage.report import Report

_DWARFED = 10  # times fewer alerts


def render_digest(night: Night, details: Mapping[str, tuple[Report, Evidence]]) -> str:
    """An incident that is not in `details` gets its line, and a link to its report."""
    return render(
        "digest.html.j2",
        night=night,
        details=details,
        timelines=timelines([case for case in night.cases if not case.incident.history] or night.history),
        amid=_amid(night),
        exports=[("JSON", RECORD), *((export.title, export.file) for export in EXPORTS)],
        files={"Markdown": MARKDOWN, "report": REPORT, "evidence": EVIDENCE},
        digest_of=lambda day: link(night, keys.night(day, DIGEST)),
        link=partial(link, night),
        lay_out_graph=lay_out_graph,
        file_name=file_name,
        period=period,
        plural=plural,
    )


def _amid(night: Night) -> dict[str, Case]:
    """Small incidents between the same two hosts, and at the same time, as a far larger one.

    They are often that attack's own flows under another label. They stay incidents, since a flood is also
    a good place to hide something else.
    """
    by_pair: dict[tuple[object, ...], list[tuple[datetime, datetime, Case]]] = defaultdict(list)
    found: dict[str, Case] = {}
    for case in sorted(night.cases, key=lambda case: -case.incident.alerts):
        small = case.incident
        if small.shape == "pair" and small.actors and small.first_time and small.last_time:
            larger = by_pair[small.source, small.history, small.actors, small.targets]
            for first, last, other in larger:
                overlap = first <= small.last_time and small.first_time <= last
                if overlap and other.incident.alerts >= _DWARFED * small.alerts:
                    found.setdefault(small.id, other)
            larger.append((small.first_time, small.last_time, case))
    return found
