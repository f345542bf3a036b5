"""Settings for federated training. A site and the coordinator each have their own."""

from typing import Annotated, Literal

from pydantic import Field

from ids_core.settings.section import Section

# A site's name is part of task ids and of keys. Variables reach the settings in lower case.
SiteName = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,39}$")]
Partition = Literal["dirichlet", "host"]
MOST_ROUNDS = 50


class SiteSettings(Section):
    """What the coordinator knows of a site. `store` is for one whose rows this machine can read."""

    rows: int = Field(ge=1)
    queue: str | None = None
    store: str | None = None


class FederationSettings(Section):
    epsilon: float = Field(default=3.0, ge=0.1, le=100)
    lifetime_epsilon: float = Field(default=10.0, ge=0.1, le=1000)
    delta: float = Field(default=1e-5, ge=1e-12, le=0.01)

    exchange: str | None = None
    exchange_endpoint: str | None = None
    site: SiteName | None = None

    sites: dict[SiteName, SiteSettings] = Field(default_factory=dict)
    source: str | None = None
    classes: tuple[str, ...] = ()
    categories: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    quorum: int | None = Field(default=None, ge=1)
    rounds: int = Field(default=10, ge=1, le=MOST_ROUNDS)
    local_steps: int = Field(default=10, ge=1, le=1000)
    false_alarm_budget: float = Field(default=0.01, ge=0, lt=1)

    partition: Partition = "dirichlet"
    concentration: float = Field(default=0.5, gt=0)
