"""The runs that the viewer has open, with what it has worked out about each."""

import threading
from functools import lru_cache
from pathlib import Path

from bakeoff.analysis.themes.themes import Themes
from bakeoff.core import BakeoffError, Run
from bakeoff.display.blocks import Block
from bakeoff.runs.pairwise.result import PairResult
from bakeoff.runs.result import result_of
from bakeoff.runs.themes.explaining import themes_of
from bakeoff.runs.themes.stored import stored_themes
from bakeoff.store import Workspace
from bakeoff.web.index import Index
from bakeoff.web.matcher import Matcher
from bakeoff.web.theme_index import ThemeIndex

MOST_CASES_TO_WAIT_FOR = 1000
"""A larger run shows its first rows at once, and its charts when they are ready."""


class OpenRun:
    def __init__(self, run: Run, home: Path, matcher: Matcher) -> None:
        self.result = result_of(run, home)
        self.matcher = matcher
        self.editing = threading.RLock()
        self.theme_problem = ""
        self._building = threading.RLock()
        self._index: Index | None = None
        self._themes: ThemeIndex | None = None
        self._blocks: list[Block] = []

    @property
    def is_quick(self) -> bool:
        run = self.result.run
        return self._index is not None or (run.finished <= MOST_CASES_TO_WAIT_FOR and run.status != "running")

    @property
    def index(self) -> Index:
        with self._building:
            self._index = self._index or Index(self.result, self.matcher)
            return self._index

    @property
    def themes(self) -> ThemeIndex | None:
        """None while they are still to be found."""
        with self._building:
            if self._themes is None:
                result, themes = self.result, None
                if not isinstance(result, PairResult) or result.run.status == "running" or self.theme_problem:
                    themes = Themes()
                else:
                    themes = stored_themes(result)
                if themes:
                    self._themes = ThemeIndex(themes, self.index.snapshot.positions)
            return self._themes

    def find_themes(self) -> None:
        with self.editing:
            try:
                if isinstance(self.result, PairResult):
                    themes_of(self.result)
            except BakeoffError as error:  # the rest of the page stands without them
                self.theme_problem = str(error)

    def blocks(self) -> list[Block]:
        self._blocks = self._blocks or self.result.blocks()
        return self._blocks

    def forget_summary(self) -> None:
        self.result.refresh()
        self._blocks = []

    def forget_themes(self) -> None:
        with self._building:
            self._themes = None


class Library:
    def __init__(self, home: Path, served: Path) -> None:
        self.home = home
        self.served = served.resolve()
        """The folder under which `?results_path=` may read."""
        self._matcher = Matcher()
        self._lock = threading.Lock()
        self._open = lru_cache(maxsize=6)(self._opened)

    def runs(self) -> list[Run]:
        with Workspace(self.home) as workspace:
            return workspace.runs.all()

    def open(self, name: str) -> OpenRun:
        run = self._run(name)
        with self._lock:
            return self._open(run.id, run.finished, run.status)

    def _run(self, name: str) -> Run:
        with Workspace(self.home) as workspace:
            return workspace.runs.get(name)

    def _opened(self, run_id: str, *_progress: object) -> OpenRun:
        return OpenRun(self._run(run_id), self.home, self._matcher)

    def close(self) -> None:
        self._matcher.close()
