"""Settings for severity and drafting."""

import ipaddress
import math
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, HttpUrl, SecretStr, field_validator, model_validator

from ids_core.settings.section import Section

Share = Annotated[float, Field(ge=0, le=1)]

_MEANT_AS_ADDRESS = re.compile(r"[\d.]+(-[\d.]+)?|.*[:/].*")


class TriageSettings(Section):
    technique_weight: Share = 0.5
    confidence_weight: Share = 0.3
    asset_weight: Share = 0.2
    low_threshold: Share = 0.35
    high_threshold: Share = 0.75
    assets: dict[str, Share] = Field(default_factory=dict)  # addresses, CIDR ranges and host names
    default_criticality: Share = 0.5
    labels: dict[str, str] = Field(default_factory=dict)  # the user's own labels, and their ATT&CK ids
    catalogue: Path | None = None
    second_opinions: int = Field(default=100, ge=0)

    @field_validator("assets")
    @classmethod
    def _no_mistyped_address(cls, assets: dict[str, float]) -> dict[str, float]:
        """A mistyped range would pass for a host name, and silently match nothing."""
        for name in filter(_MEANT_AS_ADDRESS.fullmatch, assets):
            try:
                ipaddress.ip_network(name, strict=False)
            except ValueError:
                raise ValueError(f'"{name}" is not an address or a range such as 10.0.0.0/24') from None
        return assets

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        total = self.technique_weight + self.confidence_weight + self.asset_weight
        if not math.isclose(total, 1, abs_tol=1e-6):
            raise ValueError(f"technique_weight, confidence_weight and asset_weight sum to {total:g}, not 1")
        if self.low_threshold > self.high_threshold:
            raise ValueError("low_threshold is above high_threshold")
        return self


class LlmSettings(Section):
    provider: Literal["gemini", "openai"] | None = None
    model: str | None = None
    base_url: HttpUrl | None = None
    api_key: SecretStr | None = None
    temperature: float = Field(default=0.2, ge=0, le=2)
    max_output_tokens: int = Field(default=8192, ge=1)  # thinking counts against it
    timeout_seconds: float = Field(default=60, gt=0)
    retries: int = Field(default=3, ge=0, le=10)
    backoff_seconds: float = Field(default=2, ge=0)
    redrafts: int = Field(default=2, ge=0, le=10)
    concurrency: int = Field(default=4, ge=1, le=64)
    nightly_calls: int = Field(default=200, ge=0)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.provider == "openai" and not (self.base_url and self.model):
            raise ValueError('provider "openai" needs base_url and model')
        return self
