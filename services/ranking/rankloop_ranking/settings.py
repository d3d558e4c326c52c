"""The ranking service's settings. Those of the models are in `models.settings`."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, FilePath, SecretStr, model_validator

from rankloop_common.settings import ServiceSettings

Engine = Literal["memory", "opensearch"]

# The client's own errors about an address would quote its password.
_NODE = re.compile(
    r"https?://([\w.~%!$&'()*+;=-]+:[\w.~%!$&'()*+;=:-]+@)?"
    r"([\w.-]+|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?(/[\w./-]*)?",
    re.ASCII,
)
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def _a_third_of_the_memory() -> int:
    """The rest is for models, requests, and the copies that a growing index makes."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    stated = (path.read_text().strip() for path in map(Path, _CGROUP_LIMITS) if path.exists())
    limits += [int(limit) for limit in stated if limit.isdigit()]
    return min(limits) // 3 >> 20


class RankingSettings(ServiceSettings):
    ingest_address: str
    index_memory_mb: Annotated[int, Field(ge=1, default_factory=_a_third_of_the_memory)]
    """The memory that the loaded collections may take together."""
    rerank_seconds: Annotated[float, Field(gt=0, le=60)] = 10
    """The longest that reranking may take in one search."""
    free_units: Annotated[int, Field(ge=0, le=2**53)] = 80_000
    """Each project's ranking units for 30 days."""
    price_per_1000_units: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0
    """What units past the allowance cost, in the operator's currency."""
    opensearch_url: SecretStr | None = None
    """The cluster's nodes, with commas between them: `https://user:password@host:9200,...`."""
    opensearch_ca_file: FilePath | None = None
    """The authority that signed the nodes' certificates, unless it is a public one."""
    opensearch_prefix: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")] = "rankloop"
    """Begins the name of each index."""
    opensearch_shards: Annotated[int, Field(ge=1, le=1024)] = 1
    """The fewest shards of a new index. A large collection gets more."""
    opensearch_replicas: Annotated[int, Field(ge=0, le=16)] = 1
    """The further copies of each shard of a new index, as far as there are nodes for them."""
    opensearch_candidates: Annotated[int, Field(ge=1, le=10_000)] = 200
    """The fewest neighbours that a search takes from a k-NN graph. More give better recall."""
    default_engine: Engine = "memory"
    """Where a new collection lives."""

    @property
    def opensearch_urls(self) -> list[str]:
        urls = self.opensearch_url.get_secret_value().split(",") if self.opensearch_url else []
        return [url.strip() for url in urls]

    @model_validator(mode="after")
    def _check_cluster(self) -> Self:
        if not all(map(_NODE.fullmatch, self.opensearch_urls)):
            raise ValueError(
                "each node in RANKLOOP_OPENSEARCH_URL is like https://user:password@host:9200, "
                "with the user and the password percent-encoded"
            )
        if self.default_engine == "opensearch" and not self.opensearch_url:
            raise ValueError("RANKLOOP_DEFAULT_ENGINE=opensearch needs RANKLOOP_OPENSEARCH_URL")
        return self
