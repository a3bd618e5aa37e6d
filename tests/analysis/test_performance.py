import numpy as np
import pytest
from scipy import stats

from bakeoff.analysis.gate import Gate
from bakeoff.analysis.performance import Effort, decide_performance, effort_of, performance_of
from bakeoff.analysis.performance_blocks import performance_blocks, performance_gate_headline
from bakeoff.core import Message, Response, ToolCall
from bakeoff.stats.quantiles import cases_to_bound, quantile


def timed(seconds):
    return [None if each is None else Effort(each) for each in seconds]


def decided(rule, efforts, groups=None):
    return decide_performance(Gate.parse(rule), efforts, groups or [None] * len(efforts))


@pytest.mark.parametrize(("share", "n"), [(0.5, 9), (0.5, 200), (0.95, 72), (0.95, 500)])
def test_a_quantile_of_single_rows_is_scipys(share, n):
    values = np.random.default_rng(n).lognormal(size=n)
    estimate = quantile(values.tolist(), share, [None] * n)
    assert estimate.value == np.quantile(values, share, method="inverted_cdf")
    assert (estimate.low, estimate.high) == tuple(stats.quantile_test(values, p=share).confidence_interval())


def test_the_interval_covers_with_unequal_groups_that_share_their_speed():
    rng, covered = np.random.default_rng(0), np.zeros(2)
    for _ in range(200):
        groups = np.repeat(np.arange(90), rng.geometric(0.25, 90))
        values = np.exp(0.8 * rng.normal(size=90)[groups] + 0.6 * rng.normal(size=len(groups)))
        for place, share in enumerate((0.5, 0.95)):
            estimate = quantile(values.tolist(), share, groups.astype(str).tolist())
            covered[place] += estimate.low <= np.exp(stats.norm.ppf(share)) <= estimate.high
    assert covered.min() >= 0.94 * 200


def test_a_bound_on_the_95th_percentile_needs_72_independent_cases():
    assert cases_to_bound(0.95) == 72
    assert decided("seconds.p95<2", timed([0.1] * 72)).passed
    for few in (
        decided("seconds.p95<2", timed([0.1] * 71)),
        decided("seconds.p95<2", timed([0.1] * 300), ["x", "y", "z"] * 100),
    ):
        assert few.outcome == "not_enough_evidence"
        assert "72 independent cases" in performance_gate_headline(few).detail
    assert decided("seconds.p95<2", timed([3.0] * 10)).outcome == "worse"


def test_calls_that_timed_out_cannot_help_a_bound_to_pass():
    efforts = timed([0.1] * 180 + [None] * 20)
    assert decided("seconds.median<2", efforts).passed
    assert not decided("seconds.p95<2", efforts).passed
    assert not decided("seconds.mean<2", efforts).passed
    assert not decided("cost.mean<1", timed([0.1] * 100)).passed
    assert decided("cost.mean<0.001", [Effort(cost=0.0)] * 10).passed


def test_totals_and_their_table():
    steps = (
        Message("assistant", "", tool_calls=(ToolCall("find"), ToolCall("book"))),
        Message("tool", "Error: full", is_error=True),
        Message("tool", "ok"),
        Message("assistant", "Done."),
    )
    responses = [Response("Done.", steps, seconds=3, cost=0.25), Response("No.", seconds=1, cost=0.5), None]
    figures = performance_of([effort_of(each) for each in responses], [None] * 3)
    assert (figures.responses, figures.cost, figures.tokens) == (2, 0.75, None)
    assert (figures.steps, figures.tool_calls, figures.tool_errors) == (3, 2, 1)
    assert (figures.seconds.median.value, figures.seconds.p95.value, figures.seconds.p95.high) == (1, 3, None)
    [table] = performance_blocks({"A": None, "B": figures})
    assert ["Tool calls", "unknown", "2 (1.0 each)"] in table.rows
    assert performance_of([effort_of(Response("Text from a column"))], [None]) is None
    assert performance_blocks({"A": None}) == []
    assert performance_of([Effort(cost=1.0), Effort(seconds=1.0)], [None] * 2).cost is None
