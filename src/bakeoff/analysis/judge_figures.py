"""What labelled pairs say of a judge. Every figure counts a group once."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from bakeoff.analysis.audit_facts import AuditFacts
from bakeoff.analysis.groups import group_means, mean_of
from bakeoff.analysis.tallies import OrderFigures, as_numbers, order_figures, rate
from bakeoff.core import CaseFacts, Estimate, Usage
from bakeoff.stats.agreement import PairedTest, length_bias, paired_test

FLAG_MARGIN = 0.02
"""A bias is flagged when its whole interval is this far from none, so that chance alone seldom flags one."""


def group_weights(rows: Sequence[CaseFacts]) -> list[float]:
    """Each row's share of its group."""
    sizes = Counter(row.group for row in rows)
    return [1.0 if row.group is None else 1 / sizes[row.group] for row in rows]


def cost_of_each(cases: Sequence[Usage]) -> float | None:
    """Dollars for a case that got a reply, as the replies first came: a cached run gives the same."""
    costs = [each.cost for each in cases if each.calls]
    return None if None in costs else mean_of(costs)


def lead_on(facts: Sequence[AuditFacts], judge: int, other: int) -> PairedTest | None:
    """The judge's accuracy less the other's, on the pairs that both judged."""
    both = [row for row in facts if row.credit(judge) is not None and row.credit(other) is not None]
    groups = [row.group for row in both]
    theirs, own = (
        as_numbers(group_means((row.credit(place) for row in both), groups)) for place in (other, judge)
    )
    return paired_test(theirs, own) if both else None


class JudgedPairs:
    """The pairs that the judge at one place in `AuditFacts.judges` was shown."""

    def __init__(self, facts: Sequence[AuditFacts], place: int) -> None:
        self._place = place
        self.seen = [row for row in facts if row.judges[place]]
        self.verdicts = [verdict for row in self.seen if (verdict := row.judges[place])]
        self.judged = [row for row in self.seen if row.outcome(place) is not None]

    @cached_property
    def accuracy(self) -> Estimate | None:
        """With ties as half, and failures left out."""
        return rate((row.credit(self._place) for row in self.seen), [row.group for row in self.seen])

    @cached_property
    def order(self) -> OrderFigures | None:
        sides, groups = [], []
        for row, verdict in zip(self.seen, self.verdicts, strict=True):
            match verdict.sides:
                case (int(a_first), int(b_first)):
                    sides.append([(a_first, b_first)])
                    groups.append(row.group)
        return order_figures(sides, groups)

    @cached_property
    def length_bias(self) -> Estimate | None:
        rows = self.judged
        if not rows:
            return None
        outcomes, labels = as_numbers(x.outcome(self._place) for x in rows), as_numbers(x.label for x in rows)
        lengths_a, lengths_b = ([row.lengths[side] for row in rows] for side in (0, 1))
        return length_bias(outcomes, labels, lengths_a, lengths_b, group_weights(rows))

    @property
    def biases(self) -> list[str]:
        slot = self.order.first_slot_rate if self.order else None
        biases = ((slot, 0.5, "first_slot", "second_slot"), (self.length_bias, 0, "longer", "shorter"))
        return [
            above if estimate.low > none else below
            for estimate, none, above, below in biases
            if estimate and max(estimate.low - none, none - estimate.high) > FLAG_MARGIN
        ]

    @property
    def cost_per_pair(self) -> float | None:
        return cost_of_each([each.usage for each in self.verdicts])

    @property
    def seconds_per_call(self) -> float | None:
        calls = sum(each.usage.calls for each in self.verdicts)
        return sum(each.usage.seconds for each in self.verdicts) / calls if calls else None
