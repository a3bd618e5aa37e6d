"""Calls to a verdict with reasons."""

import asyncio
import json
import math
import random
from statistics import mean, median

import common
from common import report
from simulated_judge import REASONS, SimulatedJudge

import bakeoff
from bakeoff.extend import Reply

SEEDS = 100
CONCURRENCY = 16
"""A hosted judge's default, which sets how many calls are in flight at the stop."""


class Hosted:
    """The simulated judge as a model whose replies take a varying time, so that calls really overlap."""

    name, tasks, concurrency, gives_probabilities = "simulated", frozenset({"chat"}), CONCURRENCY, True

    def __init__(self, seed):
        self.judge, self._delays = SimulatedJudge(seed), random.Random(seed)

    async def call(self, request):
        prompt = request.messages[-1].content
        await asyncio.sleep(self._delays.uniform(0.01, 0.03))
        if request.options:
            chance = min(max(self.judge.chance_of_first(prompt), 1e-9), 1 - 1e-9)
            return Reply("A", values=(math.log(chance), math.log(1 - chance)))
        reasons = random.Random(prompt).sample(REASONS, 2)
        verdict = f"{self.judge.slot(prompt)} is better"
        return Reply(json.dumps({"explanation": "", "reasons": reasons, "verdict": verdict}))

    async def open(self):
        return None

    def price(self, input_tokens, output_tokens):
        return None

    async def aclose(self):
        pass


def ours(seed, **options):
    model = Hosted(seed)
    with common.scratch():
        summary = bakeoff.compare(model.judge.rows, judge=model, seed=seed, **options).to_dict()
    return summary["calls"]["made"], summary["winner"]


def calls_to_a_verdict():
    rival = common.measured([common.PEERS_PYTHON, common.HERE / "rivals" / "comparator_pipeline.py"])
    theirs, (whole, _) = int(rival.output), ours(0)
    report("llm-comparator, calls", theirs)
    report("Bakeoff, calls", whole)
    report("  times fewer", theirs / whole, at_least=2.5)
    for flags, goal, options in (
        ("", 20, {}),
        (" --repeats 1", 35, {"repeats": 1}),
        (" --repeats 1 --protocol probability", 50, {"repeats": 1, "protocol": "probability"}),
    ):
        early = [ours(seed, stop_early=True, **options) for seed in range(SEEDS)]
        typical = median(calls for calls, _ in early)
        report(f"Bakeoff --stop-early{flags}, median calls", typical)
        report("  times fewer", theirs / typical, at_least=goal)
        report(f"  of {SEEDS} seeds, those that name A", sum(winner == "a" for _, winner in early))


def slot_bias(runs=400, cases=100):
    """Equal systems, one call a pair, and a judge that picks the first slot 80% of the time."""
    rows = [{"prompt": f"Question {n}", "response_a": "One", "response_b": "Two"} for n in range(cases)]
    draw = random.Random(0)

    async def judge(prompt):
        return json.dumps({"verdict": "A is better" if draw.random() < 0.8 else "B is better"})

    def names_a_winner(seed, stop_early):
        with common.scratch():
            result = bakeoff.compare(rows, judge=judge, repeats=1, seed=seed, stop_early=stop_early)
            return result.to_dict()["winner"] is not None

    for stop_early in (False, True):
        share = mean(names_a_winner(seed, stop_early) for seed in range(runs))
        report(f"Share of runs with a false winner{', --stop-early' * stop_early}", share, at_most=0.05)
