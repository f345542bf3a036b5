"""Settings for sources and their ingestion."""

from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from ids_core.settings.section import Section


class SourceSettings(Section):
    format: Literal["cicflow", "linux-process", "zeek", "suricata", "table"] | None = None
    path: str | None = None
    pattern: str = "*"
    timezone: str = "UTC"
    day_first: bool | None = None
    first_hour: int | None = Field(default=None, ge=1, le=12)
    label_column: str | None = None
    benign_label: str | None = None
    attempted: Literal["benign", "attack", "unlabelled"] = "benign"
    max_rejected_share: float | None = Field(default=None, ge=0, le=1)

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise ValueError("no such zone; give a name such as Europe/Prague") from error
        return name


class IngestSettings(Section):
    landing: str = "landing"
    max_rejected_share: float = Field(default=0.05, ge=0, le=1)
    settle_seconds: float = Field(default=5, ge=0)
    max_line_bytes: int = Field(default=2**20, ge=1)
    max_columns: int = Field(default=2000, ge=1)
    max_file_bytes: int = Field(default=64 * 2**30, ge=1)
    max_expansion: int = Field(default=200, ge=1)
