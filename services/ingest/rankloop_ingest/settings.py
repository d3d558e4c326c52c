"""Ingest's settings."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from rankloop_common.settings import ServiceSettings

Limit = Annotated[int, Field(ge=1, le=10**14)]


def _looks_like_a_key(key: SecretStr) -> SecretStr:
    if not re.fullmatch(r"fnf_[!-~]{32,200}", key.get_secret_value()):
        raise ValueError("it should be `fnf_` and 32 to 200 more characters")
    return key


class IngestSettings(ServiceSettings):
    review_address: str
    operator_key: Annotated[SecretStr, AfterValidator(_looks_like_a_key)] | None = None
    """A key that the operator is given at start, unless it has been revoked."""

    # The limits that a new dataset starts with.
    default_requests_per_utc_minute: Limit = 60
    default_events_per_utc_minute: Limit = 500
    default_max_retained_events: Limit = 10_000
    default_max_retained_text_bytes: Limit = 268_435_456
    default_max_training_examples: Limit = 100_000
    default_max_tags_per_pair: Limit = 20

    @property
    def default_limits(self) -> dict[str, int]:
        prefix = "default_"
        return {name.removeprefix(prefix): value for name, value in self if name.startswith(prefix)}
