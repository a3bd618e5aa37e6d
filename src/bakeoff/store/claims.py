"""Which calls some command on this workspace is making right now, so that no other pays for them too.

A claim is a lock on one byte of an empty file. The system frees it when its process ends, however that ends.
"""

import errno
import os
import sys
import threading
from dataclasses import dataclass, field
from pathlib import Path

FILE_NAME = "calls.lock"

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int, offset: int, *, on: bool) -> None:
        os.lseek(descriptor, offset, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if on else msvcrt.LK_UNLCK, 1)
else:
    import fcntl

    def _lock(descriptor: int, offset: int, *, on: bool) -> None:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if on else fcntl.LOCK_UN, 1, offset)


@dataclass(slots=True)
class _LockFile:
    descriptor: int
    held: set[int] = field(default_factory=set)


# The system's locks belong to a whole process, and closing any descriptor of the file frees them all.
_open: dict[str, _LockFile] = {}
_guard = threading.Lock()


class Claims:
    def __init__(self, home: Path) -> None:
        self._path = os.path.realpath(home / FILE_NAME)
        self._held: set[int] = set()

    def take(self, key: bytes) -> bool:
        """False if another holds it. Where files cannot be locked, every claim is granted."""
        offset = _offset(key)
        with _guard:
            try:
                if self._path not in _open:
                    _open[self._path] = _LockFile(os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666))
            except OSError:
                return True
            file = _open[self._path]
            if offset in file.held:
                return False
            try:
                _lock(file.descriptor, offset, on=True)
            except OSError as error:
                self._close_if_idle(file)
                return error.errno not in (errno.EACCES, errno.EAGAIN)
            file.held.add(offset)
            self._held.add(offset)
            return True

    def release(self, key: bytes) -> None:
        offset = _offset(key)
        if offset not in self._held:
            return
        with _guard:
            file = _open[self._path]
            self._held.remove(offset)
            file.held.remove(offset)
            _lock(file.descriptor, offset, on=False)
            self._close_if_idle(file)

    def _close_if_idle(self, file: _LockFile) -> None:
        if not file.held:
            os.close(_open.pop(self._path).descriptor)


def _offset(key: bytes) -> int:
    return int.from_bytes(key[:5])
