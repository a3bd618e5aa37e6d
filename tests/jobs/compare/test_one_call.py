"""`--repeats 1`: one call for each pair, in a random order."""

import random

from support.scripted import Recording, fair, pairs, reply, shown

import bakeoff


def firsts(judge):
    return sorted((prompt, shown(prompt)[0]) for prompt in judge.prompts)


def test_each_pair_is_asked_once_and_its_verdict_is_turned_back():
    judge = Recording()
    result = bakeoff.compare(pairs("b" * 150 + "a" * 50), judge=judge, repeats=1)
    summary = result.to_dict()
    assert (len(judge.prompts), summary["wins_b"], summary["wins_a"], summary["order"]) == (
        200,
        150,
        50,
        None,
    )
    assert 75 < sum(first.startswith("One") for _, first in firsts(judge)) < 125
    assert "how often the two orders agree is unknown" in " ".join(str(result).split())


def test_the_order_follows_the_seed_and_not_the_row_or_the_side():
    rows = pairs("ab" * 20)
    straight, turned, reseeded = Recording(), Recording(), Recording()
    bakeoff.compare(rows, judge=straight, repeats=1)
    bakeoff.compare(rows[::-1], a="response_b", b="response_a", judge=turned, repeats=1)
    bakeoff.compare(rows, judge=reseeded, repeats=1, seed=1)
    assert firsts(straight) == firsts(turned) != firsts(reseeded)


def test_a_liking_for_the_first_slot_names_no_winner():
    draw = random.Random(0)

    async def biased(prompt):
        return reply("A is better" if draw.random() < 0.8 else "B is better")

    results = [bakeoff.compare(pairs("=" * 60), judge=biased, repeats=1, seed=seed) for seed in range(20)]
    assert sum(each.to_dict()["winner"] is not None for each in results) <= 2


def test_rank_takes_it_too():
    rows = [{"prompt": f"Q{n}", **{x: f"quality {q}" for q, x in enumerate("xyz")}} for n in range(10)]
    summary = bakeoff.rank(rows, system=list("xyz"), judge=fair, repeats=1).to_dict()
    assert (summary["calls"]["made"], [each["name"] for each in summary["systems"]]) == (30, list("zyx"))
