"""The `PASSERBY_*` environment variables. None is required."""

import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit
from zoneinfo import ZoneInfo

import tzlocal
from platformdirs import user_cache_path, user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from index.store.cameras import zone_name
from index.store.engines import Engines
from models.config import DEFAULT_DETECTOR
from models.support.errors import PasserbyError, explain


def _machine_zone() -> str:
    """Its IANA name, or if it has none, the name of its present offset."""
    with suppress(LookupError, ValueError):
        if name := tzlocal.get_localzone_name():
            return zone_name(name)
    hours = round(time.localtime().tm_gmtoff / 3600)
    return f"Etc/GMT{-hours:+}" if hours else "UTC"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PASSERBY_", env_ignore_empty=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("passerby"))
    cache_dir: Path = Field(default_factory=lambda: user_cache_path("passerby"))
    datasets_dir: Path | None = None
    # Cameras may watch the folders under this one, and no others.
    recorder_dir: Path | None = None
    # Live cameras pause when less is free. Left out, 2 GB or a tenth of the disk, whichever is less.
    keep_free_gb: float | None = Field(None, gt=0, allow_inf_nan=False)
    model: str | None = None
    detector: str = DEFAULT_DETECTOR
    light_detector: str = Field("auto", pattern=r"^(auto|off|/.+)$")
    admin_key: SecretStr | None = None
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    database_url: SecretStr | None = None
    retention_days: float | None = Field(None, gt=0, le=36_500)
    worker: bool = True
    timezone: str = Field(default_factory=_machine_zone)
    storage_url: str | None = Field(None, pattern=r"^(s3://[^/@]+|file://(localhost)?/)")
    index_url: SecretStr | None = None
    # Where people open the page. Notifications link to it.
    public_url: str | None = Field(None, pattern=r"^https?://[^\s@#?]+$")

    @field_validator("data_dir", "cache_dir", "datasets_dir", "recorder_dir")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().resolve()

    @field_validator("device", mode="before")
    @classmethod
    def _lower(cls, device: str) -> str:
        return device.strip().lower()

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        return zone_name(name)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def engines(self) -> Engines:
        database, index = (url.get_secret_value() if url else None for url in (self.database_url, self.index_url))
        if self.storage_url and self.storage_url.startswith("file:"):
            return Engines(database, Path(unquote(urlsplit(self.storage_url).path)), index)
        return Engines(database, self.storage_url, index)

    @property
    def datasets(self) -> Path:
        return self.datasets_dir or self.data_dir / "datasets"


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        raise PasserbyError(f"A PASSERBY_ setting is wrong: {explain(error)}") from None
