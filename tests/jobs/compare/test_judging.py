"""From a judge's verdicts to a comparison's figures."""

import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from support.scripted import Recording, fair, pairs, preferring, reply, shown

import bakeoff

SCALE = {
    "A is much better": 1.5,
    "A is better": 1.0,
    "A is slightly better": 0.5,
    "tie": 0.0,
    "B is slightly better": -0.5,
    "B is better": -1.0,
    "B is much better": -1.5,
}


def by_order(a_first, b_first):
    return lambda prompt: reply(a_first if shown(prompt)[0].startswith("One") else b_first)


def tally(summary):
    return [summary[key] for key in ("wins_a", "ties", "wins_b", "failed")]


def test_a_clear_winner_is_named_in_a_sentence():
    result = bakeoff.compare(pairs("b" * 24 + "a" * 6), judge=fair)
    summary = result.to_dict()
    assert (tally(summary), summary["winner"], summary["calls"]["made"]) == ([6, 0, 24, 0], "b", 60)
    wilson = binomtest(6, 30).proportion_ci(method="wilson")
    rate = summary["win_rate_a"]
    assert (rate["value"], rate["n"]) == (0.2, 30)
    assert (rate["low"], rate["high"]) == pytest.approx(tuple(wilson), abs=0.025)
    assert str(result).startswith("B is better than A.")


def test_ties_count_half_and_a_close_race_has_no_winner():
    result = bakeoff.compare(pairs("aaa==bb"), judge=fair)
    assert result.to_dict()["win_rate_a"]["value"] == pytest.approx(4 / 7)
    assert result.to_dict()["winner"] is None
    assert str(result).startswith("Too close to call")


@pytest.mark.parametrize("verdict", SCALE)
def test_each_point_of_the_scale_is_credited_to_the_right_side_after_the_swap(verdict):
    opposite = next(name for name, score in SCALE.items() if score == -SCALE[verdict])
    [row] = bakeoff.compare(pairs("="), judge=by_order(verdict, opposite)).to_pandas().to_dict("records")
    assert (row["score"], row["confidence"]) == (SCALE[verdict], 1)


@pytest.mark.parametrize(("a_first", "choice"), [("A is slightly better", "tie"), ("A is better", "a")])
def test_a_win_needs_a_mean_beyond_a_quarter(a_first, choice):
    result = bakeoff.compare(pairs("="), judge=by_order(a_first, "tie"))
    assert list(result.to_pandas()["choice"]) == [choice]


def test_a_judge_that_always_picks_the_first_slot_decides_nothing_and_is_named_for_it():
    summary = bakeoff.compare(pairs("a" * 20), judge=lambda _: reply("A is better")).to_dict()
    assert tally(summary) == [0, 20, 0, 0]
    assert (summary["order"]["consistent"], summary["order"]["first_slot_wins"]) == (0, 40)
    assert any("sees first" in warning for warning in summary["warnings"])


@pytest.mark.parametrize(("repeats", "calls"), [("auto", 2 + 6), (2, 4), (4, 8), ("6", 12)])
def test_auto_adds_four_calls_only_where_the_orders_disagree(repeats, calls):
    judge = Recording(lambda prompt: fair(prompt) if "Question 0" in prompt else reply("A is better"))
    bakeoff.compare(pairs("ab"), judge=judge, repeats=repeats)
    assert len(judge.prompts) == calls
    assert sum(shown(prompt)[0].startswith("One") for prompt in judge.prompts) == calls / 2


def test_failures_leave_the_denominator_and_show_the_range_they_leave_open():
    result = bakeoff.compare(pairs("aaaabbxxxx"), judge=fair)
    summary = result.to_dict()
    assert (summary["judged"], summary["failures"]) == (6, {"unreadable": 4})
    assert (summary["win_rate_a"]["value"], summary["win_rate_a"]["left_out"]) == (pytest.approx(4 / 6), 4)
    assert summary["possible_win_rate_a"] == {"low": 0.4, "high": 0.8}
    assert result.exit_status == 3


def test_a_verdict_in_one_order_alone_is_a_failure():
    def judge(prompt):
        return reply("A is much better") if shown(prompt)[0].startswith("One") else "???"

    summary = bakeoff.compare(pairs("a"), judge=judge).to_dict()
    assert (tally(summary), summary["win_rate_a"]) == ([0, 0, 0, 1], None)


def test_the_orders_weigh_equally_when_one_has_fewer_verdicts():
    answered = []

    async def judge(prompt):
        if shown(prompt)[0].startswith("One"):
            return reply("A is better")
        answered.append(prompt)
        return reply("A is better") if len(answered) == 1 else "???"

    assert list(bakeoff.compare(pairs("a"), judge=judge, repeats=6).to_pandas()["score"]) == [0]


def test_a_missing_response_fails_its_case_and_an_empty_one_is_judged():
    rows = pairs("aa")
    rows[0]["response_b"], rows[1]["response_b"] = None, ""
    judge = Recording(lambda prompt: preferring(*map(len, shown(prompt))))
    summary = bakeoff.compare(rows, judge=judge).to_dict()
    assert (tally(summary), summary["failures"]) == ([1, 0, 0, 1], {"missing_input": 1})
    assert not any("None" in prompt for prompt in judge.prompts)


def test_rows_come_back_in_input_order_though_the_first_is_slow():
    def judge(prompt):
        time.sleep(0.2 * ("Question 0" in prompt))
        return fair(prompt)

    assert list(bakeoff.compare(pairs("ab=b"), judge=judge).to_pandas()["choice"]) == ["a", "b", "tie", "b"]


def test_each_tag_has_its_own_rate():
    rows = pairs("a" * 15 + "b" * 15, tags=["math"] * 15 + ["code"] * 15)
    tags = bakeoff.compare(rows, judge=fair).to_dict()["tags"]
    found = {tag["name"]: (tag["win_rate_a"]["value"], tag["winner"]) for tag in tags}
    assert found == {"math": (1, "a"), "code": (0, "b")}


def test_a_win_that_is_only_length_is_called_out():
    rows = [
        {"prompt": f"Q{n}", "response_a": "a" * 100, "response_b": "b" * (100 + gap)}
        for n, gap in enumerate([*range(2, 140, 2), *range(-60, 0, 2)])
    ]
    summary = bakeoff.compare(rows, judge=lambda prompt: preferring(*map(len, shown(prompt)))).to_dict()
    assert (summary["winner"], summary["length"]["longer_won"]["value"]) == ("b", 1)
    assert "B's win vanishes once length is accounted for." in summary["warnings"]


def test_lengths_that_barely_overlap_are_called_out():
    rows = [{**row, "response_b": row["response_b"] + "." * 500} for row in pairs("ab" * 10)]
    assert any("barely overlap" in each for each in bakeoff.compare(rows, judge=fair).to_dict()["warnings"])


def test_a_panel_votes_and_each_member_is_shown():
    def contrary(prompt):
        return by_order("A is much better", "B is much better")(prompt)

    summary = bakeoff.compare(pairs("bbb"), judge=[fair, contrary, fair]).to_dict()
    assert tally(summary) == [0, 0, 3, 0]
    members = [(each["name"], each["win_rate_a"]["value"]) for each in summary["panel"]]
    assert members == [("fair #1", 0), ("contrary", 1), ("fair #2", 0)]


@settings(max_examples=15, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.tuples(*[st.sampled_from([*SCALE, "nonsense"])] * 2, st.integers(0, 40)), min_size=1, max_size=12
    )
)
def test_swapping_a_and_b_mirrors_every_result(script):
    rows = [
        {"prompt": "Q", "one": f"One {n} " + "." * padding, "two": f"Two {n} " + "." * 20, "tags": str(n % 2)}
        for n, (*_, padding) in enumerate(script)
    ]

    def judge(prompt):
        side, number, _ = shown(prompt)[0].split(" ")
        return reply(script[int(number)][side == "Two"])

    there = bakeoff.compare(rows, a="one", b="two", judge=judge).to_dict()
    back = bakeoff.compare(rows, a="two", b="one", judge=judge).to_dict()
    assert (there["wins_a"], there["ties"], there["failed"]) == (back["wins_b"], back["ties"], back["failed"])
    assert there["winner"] == {"a": "b", "b": "a", None: None}[back["winner"]]
    assert there["order"] == back["order"]
    assert [tag["wins_a"] for tag in there["tags"]] == [tag["wins_b"] for tag in back["tags"]]
    if there["judged"]:
        controlled = [each["length"]["controlled_win_rate_a"] for each in (there, back)]
        for one, other in [(there["win_rate_a"], back["win_rate_a"]), controlled]:
            mirror = 1 - other["value"], 1 - other["high"], 1 - other["low"]
            assert (one["value"], one["low"], one["high"]) == pytest.approx(mirror, abs=1e-6)
