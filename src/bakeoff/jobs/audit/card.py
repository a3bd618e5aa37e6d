"""One judge's report card, from the rows' facts alone. The types' fields are keys of `--json`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bakeoff.analysis.outcomes import sign
from bakeoff.analysis.tallies import (
    OrderFigures,
    as_numbers,
    count_causes,
    first_messages,
    order_figures,
    rate,
)
from bakeoff.core import Cause, Estimate, Usage
from bakeoff.core.details import JudgeRecord
from bakeoff.formats.judgebench import CATEGORIES, category_of, is_correct
from bakeoff.jobs.audit.probes import ProbeFigures, probe_figures
from bakeoff.jobs.audit.rows import AuditFacts, JudgeOutcome
from bakeoff.stats.agreement import auc, cohen_kappa, length_bias

FLAG_MARGIN = 0.02
"""A bias is flagged when its whole interval is this far from none, so that chance alone seldom flags one."""


@dataclass(frozen=True, slots=True)
class Category:
    name: str
    accuracy: Estimate | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Card:
    name: str
    model: str
    protocol: str
    recorded: bool
    single_game: bool
    pairs: int
    accuracy: Estimate | None
    """JudgeBench's, in which a tie or a failure is wrong."""
    accuracy_ties_half: Estimate | None
    ties: int
    failed: int
    failed_calls: int
    failure_rate: Estimate | None
    failures: dict[str, int]
    failure_examples: dict[str, str]
    cut: int
    categories: list[Category]
    order: OrderFigures | None
    kappa: Estimate | None
    length_bias: Estimate | None
    confidence_auc: Estimate | None
    cost_a_pair: float | None
    seconds_a_call: float | None
    probes: list[ProbeFigures]
    flags: list[str]


def judgebench_credit(row: AuditFacts, place: int) -> float | None:
    """A failure counts as wrong here, as in the paper. A call that was never made does not."""
    verdict = row.judges[place]
    if not verdict or row.label is None or (verdict.failure and verdict.failure.cause is Cause.NOT_RUN):
        return None
    return float(is_correct(verdict.sides, sign(row.label - 0.5)))


def card(judge: JudgeRecord, place: int, facts: Sequence[AuditFacts]) -> Card:
    seen = [row for row in facts if row.judges[place]]
    verdicts = [verdict for row in seen if (verdict := row.judges[place])]
    judged = [row for row in seen if row.outcome(place) is not None]
    outcomes, labels = as_numbers(x.outcome(place) for x in judged), as_numbers(x.label for x in judged)
    lengths_a, lengths_b = ([row.lengths[side] for row in judged] for side in (0, 1))
    order = order_figures([[both] for each in verdicts if (both := _in_both_orders(each))])
    bias = length_bias(outcomes, labels, lengths_a, lengths_b) if judged else None
    probes = probe_figures([row.probes[place] for row in facts if place < len(row.probes)])
    cost, seconds = _price_and_speed([each.usage for each in verdicts if each.usage.calls])
    return Card(
        name=judge.name,
        model=judge.model,
        protocol=judge.protocol,
        recorded=judge.recorded,
        single_game=judge.single_game,
        pairs=len(seen),
        accuracy=_accuracy(seen, place) if judged else None,
        accuracy_ties_half=rate(row.credit(place) for row in seen),
        ties=outcomes.count(0.5),
        failed=len(seen) - len(judged),
        failed_calls=sum(each.sides.count(None) for each in verdicts),
        failure_rate=rate(float(each.score is None) for each in verdicts),
        failures=count_causes(each.failure for each in verdicts),
        failure_examples=first_messages(each.failure for each in verdicts),
        cut=sum(each.cut for each in verdicts),
        categories=_categories(seen, place) if judged else [],
        order=order,
        kappa=cohen_kappa(outcomes, labels) if judged else None,
        length_bias=bias,
        confidence_auc=_confidence(verdicts, [row.credit(place) for row in seen]),
        cost_a_pair=cost,
        seconds_a_call=seconds,
        probes=probes,
        flags=_biases(order, bias) + [each.name for each in probes if each.flagged],
    )


def _in_both_orders(verdict: JudgeOutcome) -> tuple[int, int] | None:
    match verdict.sides:
        case (int(a_first), int(b_first)):
            return a_first, b_first
    return None


def _accuracy(seen: Sequence[AuditFacts], place: int) -> Estimate | None:
    return rate(judgebench_credit(row, place) for row in seen)


def _categories(seen: Sequence[AuditFacts], place: int) -> list[Category]:
    rows: defaultdict[str, list[AuditFacts]] = defaultdict(list)
    for row in seen:
        for name in {category_of(tag) for tag in row.tags}:
            rows[name].append(row)
    names = [name for name in CATEGORIES if name in rows] + sorted(rows.keys() - set(CATEGORIES))
    return [Category(name, _accuracy(rows[name], place)) for name in names]


def _confidence(verdicts: Sequence[JudgeOutcome], credits: Sequence[float | None]) -> Estimate | None:
    decided = [
        (verdict.confidence, earned)
        for verdict, earned in zip(verdicts, credits, strict=True)
        if earned in (0, 1) and verdict.outcome != 0.5
    ]
    if len({confidence for confidence, _ in decided}) < 2:
        return None
    confidences, earnings = zip(*decided, strict=True)
    return auc(confidences, earnings)


def _price_and_speed(pairs: Sequence[Usage]) -> tuple[float | None, float | None]:
    """Dollars for a pair and seconds for a call, as the replies first came: a cached run gives the same."""
    total = Usage()
    for each in pairs:
        total.add(each)
    if not pairs:
        return None, None
    return None if total.cost is None else total.cost / len(pairs), total.seconds / total.calls


def _biases(order: OrderFigures | None, length: Estimate | None) -> list[str]:
    slot = order.first_slot_rate if order else None
    biases = ((slot, 0.5, "first_slot", "second_slot"), (length, 0, "longer", "shorter"))
    return [
        above if estimate.low > none else below
        for estimate, none, above, below in biases
        if estimate and max(estimate.low - none, none - estimate.high) > FLAG_MARGIN
    ]
