"""The settings that every service has, read from `RANKLOOP_*` variables."""

import os
import sys
from typing import Annotated, Self

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    """A setting may also be a file, named like its variable, in `RANKLOOP_SECRETS_DIR`."""

    model_config = SettingsConfigDict(env_prefix="RANKLOOP_", env_ignore_empty=True)

    @classmethod
    def load(cls) -> Self:
        """Exits with one line that names the variables at fault."""
        try:
            return cls(_secrets_dir=os.environ.get("RANKLOOP_SECRETS_DIR"))
        except ValidationError as error:
            faults = [
                f"RANKLOOP_{'__'.join(map(str, each['loc'])).upper() or '*'}: {each['msg']}"
                for each in error.errors()
            ]
            sys.exit("; ".join(faults))


class DatabaseSettings(Settings):
    database_url: SecretStr
    """This service's own database, as `postgresql://...`."""


class ServiceSettings(DatabaseSettings):
    """An address is `host:port` or `unix:/path`."""

    service_token: Annotated[SecretStr, Field(min_length=16)]
    """The secret that the services show each other."""
    listen: str
    """The address to serve gRPC on."""
    metrics_listen: str | None = None
    """The `host:port` to serve Prometheus metrics on."""
    threads: Annotated[int, Field(ge=2)] = 256
    """How many calls are under way at once. One project may have three quarters of them."""
    calls_per_project: Annotated[int, Field(ge=1)] = 8
    """How many of one project's calls run at once. Its others wait for their turn."""
    database_connections: Annotated[int, Field(ge=2)] = 16
