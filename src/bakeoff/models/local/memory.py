"""How much more memory this process can have."""

from contextlib import suppress
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")


def free_gigabytes() -> float:
    import psutil

    free = psutil.virtual_memory().available
    # A container sees its host's memory, and is killed without a word at its own limit.
    with suppress(OSError, ValueError, KeyError):
        used = dict(line.split() for line in (CGROUP / "memory.stat").read_text().splitlines())
        free = min(free, int((CGROUP / "memory.max").read_text()) - int(used["anon"]))
    return float(free / 1e9)
