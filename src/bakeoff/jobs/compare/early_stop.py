"""When `--stop-early` stops. The job and its summary feed this the same groups in the same order."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from bakeoff.analysis.gate import Gate
from bakeoff.analysis.groups import mean_of
from bakeoff.analysis.outcomes import outcome_if_judged
from bakeoff.core import Estimate
from bakeoff.stats import SequentialTest


class StoppingRule:
    def __init__(self, gate: Gate | None) -> None:
        self._gated = gate is not None
        self._test = SequentialTest()
        self._cautious = SequentialTest()
        self._outcomes: list[float] = []
        self._failed = 0
        self.is_decided = False

    def update(self, scores: Sequence[float | None]) -> None:
        """Take the scores of one group."""
        outcomes = [outcome_if_judged(score) for score in scores]
        outcome = mean_of(outcomes)
        if outcome is None:
            self._failed += 1
        else:
            self._outcomes.append(outcome)
        winner = self._test.update(outcome)
        cautious_winner = self._cautious.update(fmean(1.0 if each is None else each for each in outcomes))
        # A gate counts failures against B, so B's win must hold that way too before there is enough.
        self.is_decided = winner == "a" or (winner == "b" and (not self._gated or cautious_winner == "b"))

    def estimate(self) -> Estimate | None:
        """A's win rate over all the groups taken, with an interval that is valid at any stop."""
        if not self._outcomes:
            return None
        sure, value = self._test.estimate(), fmean(self._outcomes)
        low, high = min(sure.low, value), max(sure.high, value)
        return replace(sure, value=value, low=low, high=high, n=len(self._outcomes), left_out=self._failed)

    def cautious_estimate(self) -> Estimate | None:
        """The same, with every failure counted as a win for A."""
        return self._cautious.estimate() if self._outcomes else None
