"""The figures of docs/tune.md: `python benchmarks/tune.py replay | equal | power | local`.

Each is a whole run of `bakeoff.tune`. Only `local` calls a model, which it downloads.
"""

import random
import statistics
import sys

import common
from support import tuning

import bakeoff


def tuned(rows, judge, strategies, seed):
    with common.scratch():
        templates = [tuning.template(name) for name in strategies]
        return bakeoff.tune(rows, judge=judge, template=templates, no_search=True, seed=seed).to_dict()


def replay():
    """GPT-4's recorded verdicts on LLMBar under six strategies, starting from the plainest."""
    rows, judge = tuning.recorded_strategies(common.DATA / "llmbar")
    runs = [tuned(rows, judge, tuning.STRATEGIES, seed) for seed in range(20)]
    gains = [100 * each["gain"]["value"] for each in runs]
    common.report("Median held-out gain, points", statistics.median(gains), at_least=7)
    print(f"From {min(gains):.1f} to {max(gains):.1f}; claimed in {sum(x['improved'] for x in runs)} of 20")
    common.report("Median calls", statistics.median(each["calls"]["made"] for each in runs))
    common.report("Calls to put every pair to every strategy", 2 * len(rows) * len(tuning.STRATEGIES))


def claims(rows, rates, runs):
    return sum(tuned(rows, tuning.right_at(rates, seed), rates, seed)["improved"] for seed in range(runs))


def equal(runs=200):
    """Six candidates that are each right on 75% of the pairs. Every third prompt is there three times."""
    rows = tuning.house_rule(120)
    claimed = claims(rows + 2 * rows[::3], dict.fromkeys("uvwxyz", 0.75), runs)
    common.report(f"Gains claimed among equals in {runs} runs, %", 100 * claimed / runs, at_most=5)


def power(runs=100):
    """What 250 labels show of a gain from 75% to 85%, where the two judges' errors are unrelated."""
    shown = claims(tuning.house_rule(250), {"today": 0.75, "better": 0.85}, runs)
    common.report(f"Gains of 10 points shown in {runs} runs, %", 100 * shown / runs)


_TROUBLES = {
    "My {} arrived broken.": "We will send a new {} today.",
    "Where is my {}?": "Your {} will arrive on Friday.",
    "I was charged twice for my {}.": "We have refunded the extra charge for your {}.",
    "Can I return my {}?": "You can return your {} within 30 days.",
    "I got the wrong {}.": "We will swap the {} for free.",
}
_GOODS = ("lamp", "kettle", "chair", "phone", "jacket", "desk", "mirror", "printer", "watch", "rug")
_APOLOGIES = ("We are sorry for the trouble.", "We apologise for that.", "So sorry about this.")
_OPENINGS = ("Thanks for writing.", "We have looked into it.", "Here is the answer.", "")


def support_replies():
    """Fifty pairs of replies to customers. The house rule is never to apologise."""
    rng, rows = random.Random(0), []
    for trouble, remedy in _TROUBLES.items():
        for good in _GOODS:
            plain, sorry = (f"{rng.choice(x)} {remedy.format(good)}".strip() for x in (_OPENINGS, _APOLOGIES))
            a, b, label = rng.choice([(plain, sorry, "A>B"), (sorry, plain, "B>A")])
            rows.append({"prompt": trouble.format(good), "response_a": a, "response_b": b, "label": label})
    return rows


def local():
    """In the current folder, so that it can resume."""
    print(bakeoff.tune(support_replies(), judge="local", progress=True))


if __name__ == "__main__":
    sections = {each.__name__: each for each in (replay, equal, power, local)}
    for name in sys.argv[1:] or ["replay", "equal", "power"]:
        sections[name]()
