"""How `diff` grows, and what slow cases cost an early stop."""

import asyncio
import random
import time

import common
from common import BAKEOFF, report
from support.scripted import fair, pairs

import bakeoff


def _stored(rows, key, name):
    scored = ({"prompt": row["prompt"], "response": row[key], "reference": row["response_a"]} for row in rows)
    bakeoff.score(scored, metric="exact_match", name=name)


def diff():
    real, took = common.lines("alpacaeval/pairs.jsonl"), {}
    for number in (10_000, 100_000):
        with common.scratch():
            rows = list(common.repeated(real, number, ["prompt"]))
            _stored(rows, "response_a", "before")
            _stored(rows[::-1], "response_b", "after")
            took[number] = common.measured([*BAKEOFF, "diff", "before", "after"])
        report(f"diff of {number:,} cases that all changed, CPU seconds", took[number].cpu)
        report("  peak MB", took[number].megabytes)
    report("Growth in time", took[100_000].cpu / took[10_000].cpu, at_most=12)


def slow_cases():
    """One call in 30 takes 20 times as long. An early stop should keep the pace of a whole run."""

    async def judge(prompt):
        await asyncio.sleep(1 if random.Random(prompt).random() < 1 / 30 else 0.05)
        return fair(prompt)

    def seconds(**options):
        with common.scratch():
            started = time.perf_counter()
            bakeoff.compare(pairs("ab" * 300), judge=judge, concurrency=16, **options)
            return time.perf_counter() - started

    seconds(limit=2)
    report("An undecided --stop-early, over a whole run", seconds(stop_early=True) / seconds(), at_most=2)
