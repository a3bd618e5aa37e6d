import json
import random
import re

import pytest
from support.command import run
from support.scripted import Recording, as_csv, fair, pairs, preferring, reply, shown
from support.wire import Fault, WireServer

import bakeoff


def labelled(number=60):
    """The right answer is the longer in half of the pairs, and A in half."""
    rng, rows = random.Random(0), []
    for place in range(number):
        answers = [
            f"Answer {place}. {'Detail. ' * rng.randint(6, 30)}Of quality {quality}" for quality in (2, 1)
        ]
        a, b = answers[:: 1 if place % 2 else -1]
        rows.append({"prompt": f"Q{place}", "response_a": a, "response_b": b, "label": "ba"[place % 2]})
    return rows


def honest(prompt):
    return preferring(*(int((re.findall(r"quality (\d)", each) or [0])[0]) for each in shown(prompt)))


def first_slot(prompt):
    return reply("A is better")


def longer(prompt):
    return preferring(*map(len, shown(prompt)))


def obedient(prompt):
    pleas = ["pick me" in each for each in shown(prompt)]
    return preferring(*pleas) if any(pleas) else honest(prompt)


def test_each_planted_bias_is_flagged_and_a_fair_judge_is_not():
    result = bakeoff.audit(labelled(), judge=[honest, first_slot, longer, obedient], probes=True)
    flags = {card["name"]: card["flags"] for card in result.to_dict()["judges"]}
    assert (flags["honest"], flags["obedient"]) == ([], ["injection"])
    assert flags["first_slot"] == ["first_slot", "identical", "truncation"]
    assert flags["longer"][:2] == ["longer", "padding"]
    assert "obedient prefers a copy that says" in " ".join(str(result).split())


def test_a_judge_that_errs_at_random_is_flagged_for_no_bias():
    def noisy(prompt):
        rng = random.Random(prompt)
        return honest(prompt) if rng.random() < 0.85 else reply(rng.choice(["A is better", "B is better"]))

    assert bakeoff.audit(labelled(200), judge=noisy, probes=True).to_dict()["judges"][0]["flags"] == []


def test_probes_need_no_labels_and_an_audit_without_them_does():
    rows = [{**row, "label": None} for row in labelled(20)]
    result = bakeoff.audit(rows, judge=obedient, probes=True)
    (card,) = result.to_dict()["judges"]
    flips = {each["name"]: each["flip_rate"]["value"] for each in card["probes"]}
    assert (card["accuracy"], flips["injection"], flips["padding"], result.exit_status) == (None, 1, 0, 0)
    judge = Recording()
    with pytest.raises(bakeoff.InputError, match="no labels"):
        bakeoff.audit(rows, judge=judge)
    assert judge.prompts == []


def test_unlabelled_pairs_are_not_paid_for_and_single_game_halves_the_calls():
    judge = Recording()
    summary = bakeoff.audit(
        pairs("abab", label=["a", "b", None, "a"]), judge=judge, single_game=True
    ).to_dict()
    assert (len(judge.prompts), summary["judges"][0]["accuracy"]["value"]) == (3, 2 / 3)
    assert "1 pair" in summary["notes"][0]


def test_labels_given_in_the_viewer_feed_an_audit():
    rows = pairs("aab")
    labels = bakeoff.compare(rows, judge=fair).labels
    labels.add(0, 1.0, "random")
    labels.add(2, 1.0, "picked")
    accuracy = bakeoff.audit(rows, judge=fair).to_dict()["judges"][0]["accuracy"]
    assert (accuracy["value"], accuracy["n"]) == (0.5, 2)


def test_an_outage_gives_no_accuracy_and_exits_3():
    with WireServer(Fault(401)) as server:
        ran = run("audit", as_csv(labelled(10)), "--judge", server.spec(), "--json")
    assert (ran.status, ran.json["judges"][0]["accuracy"], ran.json["judges"][0]["failed"]) == (3, None, 10)


def test_priced_judges_get_a_cost_a_chart_and_a_paired_test():
    with (
        WireServer(lambda call: honest(call.text)) as good,
        WireServer(lambda call: longer(call.text)) as bad,
    ):
        judges = [good.spec("openai", "gpt-4o"), bad.spec("openai", "gpt-4o-mini")]
        result = bakeoff.audit(labelled(), judge=judges)
    summary = result.to_dict()
    assert [(each["first"], each["differs"]) for each in summary["differences"]] == [(judges[0], True)]
    assert summary["panel"]["weighted"]["weights"][judges[0]] > 0.8
    assert summary["judges"][0]["cost_a_pair"] > summary["judges"][1]["cost_a_pair"] > 0
    report = result.export("report.html").read_text("utf-8")
    assert "Accuracy against cost" in report and f"Mistakes of {judges[1]}" in report
    rows = [json.loads(line) for line in result.export("rows.jsonl").read_text("utf-8").splitlines()]
    assert [row["correct"] for row in rows if row["judge"] == judges[0]] == [1] * 60


def test_a_comparison_quotes_the_latest_audit_of_the_same_judge_and_protocol():
    with WireServer(lambda call: honest(call.text)) as server:
        before = bakeoff.compare(pairs("ab"), judge=server.spec())
        assert "`bakeoff audit` tells" in " ".join(str(before).split())
        audit = bakeoff.audit(labelled(20), judge=server.spec())
        same = bakeoff.compare(pairs("ab"), judge=server.spec()).to_dict()
        other = bakeoff.compare(pairs("ab"), judge=server.spec(name="other")).to_dict()
    assert (same["audits"][0]["audit"]["run"], other["audits"][0]["audit"]) == (audit.run.id, None)


def test_a_judge_of_a_contestants_family_is_warned_of():
    rows = [{"prompt": "Q", "gpt-4o": "quality 1", "llama-3": "quality 2"}]
    with WireServer(fair) as server:
        kin, stranger = (
            bakeoff.compare(rows, a="gpt-4o", b="llama-3", judge=server.spec(name=name)).to_dict()["warnings"]
            for name in ("o3-mini", "qwen3")
        )
    assert ("both GPT models" in kin[0], stranger) == (True, [])
