"""What made a run, beyond its settings: the state of the user's code, and of their data."""

import subprocess
from hashlib import sha256

from bakeoff.core import Case

_DIGITS = 16


def git_state() -> tuple[str | None, bool | None]:
    """The current folder's commit, and whether its tracked files are as committed. None outside git."""
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no"]
    try:
        lines = subprocess.run(command, capture_output=True, check=True, timeout=10).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        return None, None
    commit = lines[0].split()[-1].decode()
    if commit == "(initial)":
        return None, None
    return commit, all(line.startswith(b"#") for line in lines)


class Digests:
    """Sums of hashes, so that the order of the cases does not matter."""

    def __init__(self) -> None:
        self.count = 0
        self._cases = self._data = 0

    def add(self, case: Case, content_key: str) -> None:
        answered = sha256(content_key.encode())
        for text in case.responses.values():
            answered.update(b"\0" + (text or "").encode("utf-8", "surrogatepass"))
        self.count += 1
        self._cases += int(content_key, 16)
        self._data += int.from_bytes(answered.digest()[:8])

    @property
    def cases(self) -> str:
        return _short(self._cases)

    @property
    def data(self) -> str:
        return _short(self._data)


def _short(total: int) -> str:
    return f"{total % 16**_DIGITS:0{_DIGITS}x}"
