"""An incident: alerts that share a behaviour, a stretch of time, and an actor or a target."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict

INCIDENT = "_incident"  # on grouped alerts: their incident's id
FILE = "_file"  # on stored alerts: the name of the file that the row came in
LISTED = 10  # the busiest addresses and ports that an incident names; the counts cover all of them

# pair: one actor and one target. fan-in: many actors, one target. fan-out: one actor, many targets.
# scattered: the small, unrelated remainder of a night with more incidents than the limit.
Shape = Literal["pair", "fan-in", "fan-out", "scattered"]


class Pivot(BaseModel):
    """Where one alert's raw row is."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    batch: str
    file: str
    row: int
    line: int | None = None
    reference: str | None = None  # a Zeek uid, a flow id, a PID

    def __str__(self) -> str:
        place = f"row {self.row}" if self.line is None else f"line {self.line}"
        return f"{self.file} {place}" + (f" ({self.reference})" if self.reference else "")


class Incident(BaseModel):
    """Where the log has no addresses, ports or times, the tuples are empty, their counts 0, the times None.

    In process telemetry the actors are commands and the targets are hosts.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Literal[1] = 1
    id: str
    fingerprint: str  # shared by the incidents that are the same attack, seen again
    source: str
    label: str
    shape: Shape = "pair"
    simulated: bool = False
    recurring: bool = False
    history: bool = False  # raised on labelled rows that the model learnt from
    suppressed_by: int | None = None

    alerts: int
    confidence: float  # of the representative alert, which is the most confident one
    mean_confidence: float
    first_time: AwareDatetime | None = None
    last_time: AwareDatetime | None = None

    actors: tuple[str, ...] = ()  # busiest first
    actor_count: int = 0
    targets: tuple[str, ...] = ()
    target_count: int = 0
    ports: tuple[int, ...] = ()  # the targets' ports
    port_count: int = 0
    sensor_alerts: tuple[str, ...] = ()
    log_labels: tuple[str, ...] = ()  # what the log itself calls these rows, commonest first

    representative: Pivot  # the alert that is explained
    pivots: tuple[Pivot, ...] = ()  # the first few alerts
