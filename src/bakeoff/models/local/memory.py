"""How much more memory this process can have."""

import ctypes
import sys
from contextlib import suppress
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def hand_back_large_blocks(at_once: bool) -> None:
    """glibc keeps freed blocks of up to 32 MB, which saves a fifth of the time but can waste a gigabyte."""
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            library = ctypes.CDLL(None)
            library.mallopt(M_MMAP_THRESHOLD, (4 if at_once else 32) << 20)
            library.mallopt(M_TRIM_THRESHOLD, 64 << 20)
            if at_once:
                library.malloc_trim(0)


def free_gigabytes() -> float:
    import psutil

    free = psutil.virtual_memory().available
    # A container sees its host's memory, and is killed without a word at its own limit.
    with suppress(OSError, ValueError, KeyError):
        used = dict(line.split() for line in (CGROUP / "memory.stat").read_text().splitlines())
        free = min(free, int((CGROUP / "memory.max").read_text()) - int(used["anon"]))
    return float(free / 1e9)
