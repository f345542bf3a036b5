"""ToN-IoT's Linux process telemetry, which atop recorded."""

from collections.abc import Sequence

from ids_core.sources.format import Format
from ids_core.sources.schema import ACTOR, REFERENCE, TIME, Column

COLUMNS = (
    Column(name="ts", role="time", unit="s"),
    Column(name="PID", role="identifier"),
    Column(name="TRUN"),
    Column(name="TSLPI"),
    Column(name="TSLPU"),
    Column(name="POLI", kind="category"),
    Column(name="NICE"),
    Column(name="PRI"),
    Column(name="RTPR"),
    Column(name="CPUNR"),
    Column(name="Status", kind="category"),
    Column(name="EXC"),
    Column(name="State", kind="category"),
    Column(name="CPU"),
    Column(name="CMD", kind="category"),
)


class LinuxProcess(Format):
    name = "linux-process"
    columns = COLUMNS
    label_columns = ("type", "label", "attack")
    envelope = ((TIME, "ts"), (ACTOR, "CMD"), (REFERENCE, "PID"))

    def recognises(self, names: Sequence[str]) -> bool:
        return len({"TRUN", "TSLPI", "TSLPU", "POLI", "RTPR", "CPUNR"} & {*self.match(names).values()}) >= 3
