"""Calls to a verdict with reasons."""

import json
import random
from statistics import median

import common
from common import report
from simulated_judge import REASONS, SimulatedJudge

import bakeoff


def ours(seed, **options):
    simulated = SimulatedJudge(seed)

    async def judge(prompt):
        reasons = random.Random(prompt).sample(REASONS, 2)
        return json.dumps(
            {"reasoning": "", "reasons": reasons, "verdict": f"{simulated.slot(prompt)} is better"}
        )

    with common.scratch():
        # A hosted judge's default concurrency, which sets how many calls are in flight at the stop.
        result = bakeoff.compare(simulated.rows, judge=judge, seed=seed, concurrency=16, **options)
        result.prepare()
        summary = result.to_dict()
    assert summary["reasons"]["themes"]
    return summary["calls"]["made"], summary["winner"]


def calls_to_a_verdict():
    theirs = int(
        common.measured([common.PEERS_PYTHON, common.HERE / "rivals" / "comparator_pipeline.py"]).output
    )
    whole, _ = ours(0)
    early = [ours(seed, stop_early=True) for seed in range(20)]
    typical = median(calls for calls, _ in early)
    report("llm-comparator, calls", theirs)
    report("Bakeoff, calls", whole)
    report("  times fewer", theirs / whole, at_least=2.5)
    report("Bakeoff --stop-early, median calls", typical)
    report("  times fewer", theirs / typical, at_least=20)
    report("  of 20 seeds, those that name A", sum(winner == "a" for _, winner in early))
