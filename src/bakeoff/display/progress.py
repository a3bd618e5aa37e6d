"""Progress on standard error: a bar in a terminal or notebook, and a line now and then in a log."""

import time

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

SECONDS_BETWEEN_LINES = 10


class ProgressBar:
    def __init__(self, title: str, total: int, *, wanted: bool | None) -> None:
        """With `wanted` None, it shows only where someone is watching."""
        self._console = Console(stderr=True, markup=False, highlight=False)
        watched = self._console.is_terminal or self._console.is_jupyter
        self._logs = bool(wanted) and not watched
        self._bar = Progress(
            TextColumn(title),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.description}", style="dim", markup=False),
            console=self._console,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            disable=wanted is False or not watched,
        )
        self._task = self._bar.add_task("", total=total)
        self._title, self._total = title, total
        self._last_line = time.monotonic()

    def __enter__(self) -> "ProgressBar":
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def update(self, finished: int, status: str) -> None:
        self._bar.update(self._task, completed=finished, description=status, refresh=True)
        if self._logs and time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            cases = f"{finished:,} of {self._total:,} cases, " if finished else ""
            self._console.print(f"{self._title}: {cases}{status}")
            self._last_line = time.monotonic()
