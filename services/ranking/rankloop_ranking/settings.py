"""The ranking service's settings. Those of the models are in `models.settings`."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import Field

from rankloop_common.settings import ServiceSettings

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
