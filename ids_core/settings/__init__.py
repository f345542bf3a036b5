"""Settings, from `IDS_HOME/ids.toml` and `IDS_*` variables. A variable wins over the file."""

import difflib
import os
import tomllib
from collections.abc import Iterable
from pathlib import Path

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from ids_core.errors import InputError, NightshiftError
from ids_core.settings.anomaly import AnomalySettings
from ids_core.settings.federation import FederationSettings
from ids_core.settings.gate import GateSettings
from ids_core.settings.ingest import IngestSettings, SourceSettings
from ids_core.settings.report import NotifySettings, ReportSettings
from ids_core.settings.robustness import RobustnessSettings
from ids_core.settings.training import TrainingSettings
from ids_core.settings.triage import LlmSettings, TriageSettings

DEFAULT_HOME = Path("~/.nightshift")
_PREFIX = "IDS_"
_NESTING = "__"
_READ_BY_TESTS = "datasets"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=_PREFIX,
        env_nested_delimiter=_NESTING,
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
    )

    home: Path = DEFAULT_HOME
    store: str | None = None
    s3_endpoint: str | None = None
    database: SecretStr | None = None
    mlflow_uri: SecretStr | None = None
    threads: int | None = Field(default=None, ge=1)

    sources: dict[str, SourceSettings] = {}
    ingest: IngestSettings = IngestSettings()
    training: TrainingSettings = TrainingSettings()
    anomaly: AnomalySettings = AnomalySettings()
    federation: FederationSettings = FederationSettings()
    gate: GateSettings = GateSettings()
    robustness: RobustnessSettings = RobustnessSettings()
    triage: TriageSettings = TriageSettings()
    llm: LlmSettings = LlmSettings()
    report: ReportSettings = ReportSettings()
    notify: NotifySettings = NotifySettings()

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    def path(self, given: str | Path) -> Path:
        """A path from the settings. A relative one starts at the home, wherever the process runs."""
        return self.home / Path(given).expanduser()


def load_settings() -> Settings:
    _refuse_unknown_variables(os.environ)
    file = Path(os.environ.get("IDS_HOME") or DEFAULT_HOME).expanduser() / "ids.toml"
    try:
        written = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.exists() else {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(file, str(error)) from error
    if "home" in written:
        raise InputError(file, "home cannot be set here; set IDS_HOME")
    try:
        return Settings(**written)
    except SettingsError as error:
        raise NightshiftError(f"{_PREFIX}* variables: {error}; write a list or a table as JSON") from error
    except ValidationError as error:
        problems = "; ".join(
            f"{'.'.join(map(str, problem['loc']))}: "
            + ("no such setting" if problem["type"] == "extra_forbidden" else problem["msg"])
            for problem in error.errors()
        )
        raise NightshiftError(f"{file} or {_PREFIX}* variables: {problems}") from error


def _refuse_unknown_variables(names: Iterable[str]) -> None:
    """pydantic-settings checks the keys inside a table, but passes over a variable that names no table."""
    known = [*Settings.model_fields, _READ_BY_TESTS]
    for name in names:
        key = name.removeprefix(_PREFIX).split(_NESTING)[0].lower()
        if name.startswith(_PREFIX) and key not in known:
            near = difflib.get_close_matches(key, known, n=1)
            advice = f"did you mean {_PREFIX}{near[0].upper()}?" if near else "see docs/settings.md"
            raise NightshiftError(f"{name}: no such setting; {advice}")
