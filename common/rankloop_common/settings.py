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
                f"RANKLOOP_{'__'.join(map(str, each['loc'])).upper()}: {each['msg']}"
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
    threads: Annotated[int, Field(ge=1)] = 32
    """How many calls run at once."""
    max_calls: Annotated[int, Field(ge=1)] = 512
    """How many calls may run or wait. More are refused."""
    database_connections: Annotated[int, Field(ge=2)] = 16
