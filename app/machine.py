"""How much of the machine this process may use. In a container that is less than it can see."""

import math
import os
from collections.abc import Iterator
from pathlib import Path


def usable_cores(root: Path = Path("/")) -> int:
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [
        *_limits(root, "", "cpu.max"),
        *_limits(root, "cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    return min([visible or 1, *(math.ceil(quota / period) for quota, period in quotas)])


def usable_memory_bytes(root: Path = Path("/")) -> int:
    limits = [*_limits(root, "", "memory.max"), *_limits(root, "memory", "memory.limit_in_bytes")]
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([installed, *(limit for [limit] in limits)])


def _limits(root: Path, controller: str, *files: str) -> Iterator[list[int]]:
    """Those set on our control group or above it. Version 2 of cgroups names no controller."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controller not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        for level in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / controller / level
            if os.access(folder / files[0], os.R_OK):
                words = [word for file in files for word in (folder / file).read_text().split()]
                if words[0].isdigit():  # no limit reads "max" or -1
                    yield [int(word) for word in words]
