"""When `--stop-early` stops: once the summary of the groups so far would settle the question."""

from collections.abc import Sequence
from statistics import fmean

from bakeoff.analysis.groups import mean_of
from bakeoff.analysis.pair_facts import PairFacts
from bakeoff.core import Details
from bakeoff.jobs.compare.gates import CriterionGate, criterion_gates
from bakeoff.jobs.compare.standing import credit_to_a
from bakeoff.runs.result import LEAST_JUDGED
from bakeoff.stats.sequential import Bets

Credits = Sequence[float | None]
"""To A, for each case of one group."""


class StoppingRule:
    """With gates, the question is whether they pass. Without, it is who wins on the first criterion."""

    def __init__(self, details: Details) -> None:
        self._credit = credit_to_a(details)
        self._gates = [_GateWatch(each) for each in criterion_gates(details)]
        self._winner = Bets()
        self._cases = 0
        self._judged = [0] * len(details.criteria)

    def update(self, group: Sequence[PairFacts]) -> None:
        credits = [
            [self._credit(case.outcomes[criterion].score) for case in group]
            for criterion in range(len(self._judged))
        ]
        self._cases += len(group)
        for criterion, each in enumerate(credits):
            self._judged[criterion] += len(each) - each.count(None)
        for watch in self._gates:
            watch.add(credits[watch.gate.criterion])
        if (mean := mean_of(credits[0])) is not None:
            self._winner.add(mean)

    @property
    def is_decided(self) -> bool:
        # A few early failures would leave the run incomplete if it ended here. More cases may mend that.
        if not self._cases or min(self._judged) / self._cases < LEAST_JUDGED:
            return False
        if self._gates:
            return any(each.fails for each in self._gates) or all(each.passes for each in self._gates)
        return self._winner.side != 0


class _GateWatch:
    def __init__(self, gate: CriterionGate) -> None:
        self.gate = gate
        self._good_side = 1 if gate.is_floor else -1
        self._observed, self._cautious = Bets(gate.bar), Bets(gate.bar)

    def add(self, credits: Credits) -> None:
        if (mean := mean_of(credits)) is not None:
            self._observed.add(1 - mean)
        for_failure = self.gate.credit_for_failure
        self._cautious.add(1 - fmean(for_failure if each is None else each for each in credits))

    @property
    def passes(self) -> bool:
        return self._observed.side == self._cautious.side == self._good_side

    @property
    def fails(self) -> bool:
        return self._observed.side == -self._good_side
