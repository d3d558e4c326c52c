"""The operator's settings for models, read from RANKLOOP_* variables."""

import json
from pathlib import Path
from typing import Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FilePath,
    HttpUrl,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import SettingsConfigDict

from rankloop_common.settings import Settings


class Endpoint(BaseModel):
    """A model that another server runs."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    api: Literal["tei", "cohere", "openai"]

    url: HttpUrl
    """The route's whole URL, such as `http://tei:8080/rerank`."""

    model: str = Field(min_length=1)
    """The model's name at the endpoint. Pins and cached scores go by it, so it must change when
    the weights do."""

    api_key: SecretStr | None = None
    api_key_file: FilePath | None = None

    batch_size: PositiveInt = 32
    """Texts a request."""

    concurrency: int = Field(default=8, ge=1, le=256)
    """Requests in flight."""

    @model_validator(mode="after")
    def _keep_secrets_out_of_the_url(self) -> Self:
        if self.url.username or self.url.password:
            raise ValueError("give the credential as api_key or api_key_file, not in the url")
        return self


class RerankerEndpoint(Endpoint):
    api: Literal["tei", "cohere"]


class EmbedderEndpoint(Endpoint):
    token_limit: int = Field(default=512, ge=16)
    query_prompt: str = ""
    document_prompt: str = ""


class ModelSettings(Settings):
    """A source is a hub id (`org/name`, or `org/name@revision`) or a folder's absolute path."""

    model_config = SettingsConfigDict(enable_decoding=False, hide_input_in_errors=True)

    embedders: dict[str, str | EmbedderEndpoint] = Field(default_factory=dict)
    """Names, new or built in, each with its source or endpoint."""

    rerankers: dict[str, str | RerankerEndpoint] = Field(default_factory=dict)
    """Names, new or built in, each with its source or endpoint."""

    allowed_models: list[str] = Field(default_factory=list)
    """What else a project's model may have as its source: hub ids, in which `*` matches anything,
    and folders, with all that is inside them."""

    model_dir: Path | None = None
    """A folder that `pull` has filled. With it, the hub is never asked."""

    model_precision: Literal["auto", "fp32"] = "auto"
    """`auto` is int8 wherever that agrees with fp32 on this processor."""

    model_threads: PositiveInt | None = None
    """By default, one for each core that this process may use."""

    model_queue: PositiveInt = 8_000
    """How many texts may wait for the cores. One project can fill half."""

    model_memory_mb: PositiveInt = 4_096
    """Past this, the model that was used longest ago is unloaded."""

    score_cache: NonNegativeInt = 100_000
    """How many reranker scores are remembered; 0 for none."""

    @field_validator("embedders", "rerankers", "allowed_models", mode="before")
    @classmethod
    def _read_json(cls, value: object) -> object:
        """Here, and not in the library, so that bad JSON is reported like any other fault."""
        return json.loads(value) if isinstance(value, str) else value
