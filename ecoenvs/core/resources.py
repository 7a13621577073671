"""The memory and the cores that this process may use, within a container's or a job's limits."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

MEMBERSHIPS, CONTROL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, for cgroups 2 and 1: the limit, the use, and the prefix of totals in memory.stat.
MEMORY_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def all_cores() -> int:
    """How many cores this process may use."""
    import loky  # which is slow to import

    cores = loky.cpu_count()  # which heeds affinity and Docker's quota
    return min(cores, slurm("CPUS_PER_TASK") or slurm("CPUS_ON_NODE") or cores)


def slurm(name: str) -> int:
    """A number that SLURM has set for this job, or 0."""
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


def room_in_control_groups() -> Iterator[int]:
    """The bytes left under each limit that Docker, SLURM or systemd has put on this process."""
    for line in MEMBERSHIPS.read_text().splitlines() if MEMBERSHIPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in MEMORY_FILES:
            continue
        limit, used, total = MEMORY_FILES[controller]
        group = Path(path.lstrip("/"))
        for name in (group, *group.parents):
            folder = CONTROL_GROUPS / controller / name
            with contextlib.suppress(OSError, ValueError):  # it is hidden, or its limit is "max"
                room = int((folder / limit).read_text()) - int((folder / used).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                cached = (counts.get(total + kind, 0) for kind in ("active_file", "inactive_file"))
                yield room + sum(map(int, cached))  # cached files give way


def available_memory() -> int:
    limits = [psutil.virtual_memory().available, *room_in_control_groups()]
    if megabytes := slurm("MEM_PER_NODE") or slurm("MEM_PER_CPU") * slurm("CPUS_ON_NODE"):
        limits.append(megabytes * 2**20 - psutil.Process().memory_info().rss)
    return max(0, min(limits))


def require_memory(needed: float, purpose: str) -> None:
    """Refuse, before allocating, what this process cannot hold."""
    available = available_memory() if needed > 50e6 else needed
    if needed > available:
        raise MemoryError(
            f"{purpose} would take {needed / 1e9:,.1f} GB, "
            f"but only {available / 1e9:,.1f} GB of memory is available"
        )
