"""Says when flows of the two CICFlowMeters meet.

The Java meter's packet length is the payload's, and the Python meter's the whole frame's. One cannot be
turned into the other: the Python meter records neither the link's header nor TCP's.
"""

from collections.abc import Collection, Iterable
from pathlib import Path

from ids_core.jobs.workspace import Workspace
from ids_core.sources.cicflow import meter_of
from ids_core.sources.files import expand, logs_in
from ids_core.sources.opening import open_records
from ids_core.storage.batches import Manifest, list_batches

_WHY = "The Python meter's packet lengths include headers and the Java meter's do not"
_ADVICE = "give each meter a source and a model of its own"


def _other_meter(meter: str | None, batches: Iterable[Manifest]) -> str | None:
    return meter and next((batch.meter for batch in batches if batch.meter not in (None, meter)), None)


def mixing_note(meter: str | None, earlier: list[Manifest]) -> list[str]:
    if not (other := _other_meter(meter, earlier)):
        return []
    return [f"is from the {meter} meter, but the source holds the {other} meter's flows. {_WHY}; {_ADVICE}"]


def meter_warning(ws: Workspace, source: str, learnt: Collection[str], meter: str | None) -> str | None:
    """For flows of this meter, scored by a model that learnt from these batches."""
    ids = set(learnt)
    other = meter and _other_meter(meter, (b for b in list_batches(ws.store, source) if b.id in ids))
    return other and (
        f"the flows are from the {meter} meter, but the model learnt from the {other} meter's. {_WHY}, "
        f"so do not trust these scores; {_ADVICE}"
    )


def file_warnings(ws: Workspace, source: str, learnt: Collection[str], path: Path) -> list[str]:
    logs = (log for file in expand([path]) for log in logs_in(file, ws.settings.ingest))
    files = {meter_of(open_records(log).names): log.name for log in logs}
    found = ((file, meter_warning(ws, source, learnt, meter)) for meter, file in files.items())
    return [f"{file}: {warning}" for file, warning in found if warning]
