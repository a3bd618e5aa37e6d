"""How much more memory this process can have."""

import ctypes
import sys
from contextlib import suppress
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def hand_back_large_blocks() -> None:
    """glibc keeps freed blocks of up to 32 MB, which the ever longer blocks of a growing cache never fit."""
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(M_MMAP_THRESHOLD, 4 << 20)
            mallopt(M_TRIM_THRESHOLD, 64 << 20)


def free_gigabytes() -> float:
    import psutil

    free = psutil.virtual_memory().available
    # A container sees its host's memory, and is killed without a word at its own limit.
    with suppress(OSError, ValueError, KeyError):
        used = dict(line.split() for line in (CGROUP / "memory.stat").read_text().splitlines())
        free = min(free, int((CGROUP / "memory.max").read_text()) - int(used["anon"]))
    return float(free / 1e9)
