"""When `--stop-early` stops. The job and its summary feed this the same scores in the same order."""

from dataclasses import replace
from statistics import fmean

from bakeoff.core import Estimate
from bakeoff.jobs.gate import Gate
from bakeoff.jobs.scoring import outcome_of
from bakeoff.stats import SequentialTest


class Race:
    def __init__(self, gate: Gate | None) -> None:
        self._gated = gate is not None
        self._test = SequentialTest()
        self._cautious = SequentialTest()
        self._outcomes: list[float] = []
        self._failed = 0
        self.over = False

    def update(self, score: float | None) -> None:
        outcome = None if score is None else outcome_of(score)
        if outcome is None:
            self._failed += 1
        else:
            self._outcomes.append(outcome)
        winner = self._test.update(outcome)
        cautious_winner = self._cautious.update(1.0 if outcome is None else outcome)
        # A gate counts failures against B, so B's win must hold that way too before there is enough.
        self.over = winner == "a" or (winner == "b" and (not self._gated or cautious_winner == "b"))

    def estimate(self) -> Estimate | None:
        """A's win rate over all the cases taken, with an interval that is valid at any stop."""
        if not self._outcomes:
            return None
        sure, value = self._test.estimate(), fmean(self._outcomes)
        low, high = min(sure.low, value), max(sure.high, value)
        return replace(sure, value=value, low=low, high=high, n=len(self._outcomes), left_out=self._failed)

    def cautious_estimate(self) -> Estimate | None:
        """The same, with every failure counted as a win for A."""
        return self._cautious.estimate() if self._outcomes else None
