"""How many cores this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def usable_cores(root: Path = Path("/")) -> int:
    """The cores that it may run on, or fewer if a container's CPU limit says so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *map(math.ceil, _quotas(root))])


def _quotas(root: Path) -> Iterator[float]:
    """The limit, in cores, of this process's cgroup and of each one above it."""
    own = Path()
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            if line.startswith("0::/"):
                own = Path(line.removeprefix("0::/"))
    mount = root / "sys/fs/cgroup"
    version_1 = [mount / "cpu/cpu.cfs_quota_us", mount / "cpu/cpu.cfs_period_us"]
    for files in [version_1, *([mount / group / "cpu.max"] for group in (own, *own.parents))]:
        with suppress(OSError):
            quota, period = " ".join(file.read_text() for file in files).split()
            if quota not in ("max", "-1"):
                yield int(quota) / int(period)
