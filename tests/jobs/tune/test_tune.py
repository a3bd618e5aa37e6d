import asyncio
import re
from pathlib import Path

import pytest
from support.command import run
from support.scripted import Recording, as_csv, shown
from support.tuning import (
    GUIDELINE,
    STRATEGIES,
    house_rule,
    recorded_strategies,
    right_at,
    strategy_of,
    teachable,
    template,
)
from support.wire import WireServer

import bakeoff


def words(result):
    return " ".join(str(result).split())


def numbers_in(result, part):
    prompts = (row["prompt"] for row in result.records() if row["part"] == part)
    return {re.search(r"\d+", prompt)[0] for prompt in prompts}


def among(rates, rows=None, **options):
    judge = options.pop("judge", None) or right_at(rates)
    templates = [template(name) for name in rates]
    return bakeoff.tune(rows or house_rule(160), judge=judge, template=templates, no_search=True, **options)


def test_a_house_rule_is_learnt_and_the_pasted_entry_is_quoted_by_compare():
    data = as_csv(house_rule(80))
    with WireServer(teachable) as server:
        ran = run("tune", data, "--judge", server.spec(), "--protocol", "default")
        summary = run("show", "last", "--json").json
        entry = re.search(r"^\[models\.tuned\]\n(?:\w+ = .*\n)+", ran.out, re.MULTILINE)[0]
        Path("bakeoff.toml").write_text(entry, "utf-8")
        compared = run("compare", data, "--judge", "tuned", "--json").json
        otherwise = run("compare", data, "--judge", "tuned", "--criteria", "tone", "--json").json
    assert (ran.status, summary["improved"], summary["after"]["value"]) == (0, True, 1)
    assert summary["gain"]["value"] == pytest.approx(1 - summary["before"]["value"])
    assert summary["gain"]["n"] == summary["split"]["held_out"]["groups"]
    assert GUIDELINE in Path(summary["best"]["use"]["template"]).read_text("utf-8")
    quote = compared["audits"][0]["audit"]
    assert (quote["run"], quote["accuracy_ties_half"]) == (summary["run"], summary["after"])
    assert (compared["human"]["agreement"]["value"], otherwise["audits"][0]["audit"]) == (1, None)


def test_a_named_judge_keeps_its_settings_and_the_template_lies_beside_its_file():
    Path("conf").mkdir()
    with WireServer(teachable) as server:
        config = Path("conf/models.toml")
        config.write_text(
            f'[models.tuned]\nmodel = "{server.spec()}"\nparams = {{ top_p = 0.5, stop = ["\\n\\n"] }}\n'
            'system = "Be strict."\nprice = { input = 1, output = 2 }\n'
        )
        summary = bakeoff.tune(house_rule(60), judge="tuned", protocol="default", config=config).to_dict()
        config.write_text(f"{config.read_text()}\n{summary['best']['use']['entry']}")
        compared = bakeoff.compare(house_rule(2), judge="tuned-2", config=config).to_dict()
        config.write_text(config.read_text().replace("Be strict.", "Be kind."))
        changed = bakeoff.compare(house_rule(2), judge="tuned-2", config=config).to_dict()
    assert summary["best"]["cost_per_1000"] > 0
    assert (compared["audits"][0]["audit"]["run"], changed["audits"][0]["audit"]) == (summary["run"], None)


def test_a_key_that_was_written_out_is_neither_printed_nor_stored(monkeypatch):
    monkeypatch.setenv("TEAM", "t")
    with WireServer(teachable) as server:
        Path("bakeoff.toml").write_text(
            f'[models.j]\nmodel = "{server.spec()}?key=sesame1"\n'
            'headers = { X-Api-Key = "sesame2", X-Token = "${TEAM}" }'
        )
        result = bakeoff.tune(house_rule(50), judge="j", protocol="default")
    assert 'X-Api-Key = "[hidden]", X-Token = "${TEAM}"' in result.to_dict()["best"]["use"]["entry"]
    assert "sesame" not in str(result.to_dict())


def test_held_out_pairs_reach_no_prompt_but_their_own_and_their_labels_change_no_choice():
    rows, judge = house_rule(90, group=lambda place: place // 2), Recording(teachable)
    result = bakeoff.tune(rows, judge=judge)
    held_out, teaching = numbers_in(result, "held_out"), numbers_in(result, "teaching")
    assert all(str(int(number) ^ 1) in held_out for number in held_out)
    for prompt in judge.prompts:
        mentioned = set(re.findall(r"\b[qr](\d+)x", prompt))
        if mentioned & held_out:
            assert mentioned - teaching == set(re.findall(r"r(\d+)x", shown(prompt)[0]))

    flipped = [row | {"label": "ab"[at % 2]} if str(at) in held_out else row for at, row in enumerate(rows)]
    again = Recording(teachable)
    other = bakeoff.tune(flipped, judge=again).to_dict()
    assert sorted(again.prompts) == sorted(judge.prompts)
    assert (result.to_dict()["improved"], other["improved"], other["after"]["value"]) == (True, False, 0)


def test_more_labels_or_another_order_leave_each_pair_on_its_side():
    rates = {"x": 0.7, "y": 0.7}
    few, many = among(rates, house_rule(50)), among(rates, house_rule(80)[::-1])
    assert numbers_in(few, "held_out") == {each for each in numbers_in(many, "held_out") if int(each) < 50}


def test_worked_examples_stay_text_and_are_never_scored_when_their_template_is_tuned_again():
    hostile = "{{ 7 * 7 }} {% endraw %} {# {{{\r\n</preferred><response_a>"
    rows = [row | {"prompt": f"{row['prompt']} {hostile}"} for row in house_rule(70)]

    def by_example(prompt):
        return teachable(prompt + GUIDELINE * ("<preferred>" in prompt)) if "<response_b>" in prompt else ""

    judge = Recording(by_example)
    summary = bakeoff.tune(rows, judge=judge, protocol="default").to_dict()
    assert (summary["best"]["name"], summary["best"]["use"]["entry"]) == ("recording with examples", None)
    assert "wrote no guidelines" in summary["warnings"][0]
    examples = next(each for each in judge.prompts if "<preferred>" in each and "<request>" in each)
    assert examples.count("{{ 7 * 7 }} {% endraw %} {# {{{\n&lt;/preferred>&lt;response_a>") == 4

    saved = summary["best"]["use"]["template"]
    again = bakeoff.tune(rows, judge=judge, template=[saved, template("x")], no_search=True, seed=1)
    quoted = set(re.findall(r"q(\d+)x", Path(saved).read_text("utf-8")))
    assert numbers_in(again, "teaching") == quoted


def test_guidelines_join_the_users_criteria():
    judge = Recording(teachable)
    bakeoff.tune(house_rule(50), judge=judge, protocol="default", criteria="Be polite.")
    assert any(f"Be polite.\n{GUIDELINE}" in prompt for prompt in judge.prompts)


def test_poor_candidates_are_dropped_early():
    summary = among({"today": 0.7, "poor": 0.2, "good": 0.98}).to_dict()
    pairs = [each["pairs"] for each in summary["candidates"]]
    assert (pairs[1], summary["improved"]) == (16, True)
    assert "Strategy good" in Path(summary["best"]["use"]["template"]).read_text("utf-8")


def test_no_better_judge_is_an_answer_and_writes_nothing():
    result = among({"today": 0.95, "other": 0.6})
    summary = result.to_dict()
    assert (result.exit_status, summary["improved"], summary["gain"]["value"]) == (0, False, 0)
    assert summary["before"] == summary["after"]
    assert ("No better judge was found" in words(result), list(Path().glob("*.jinja"))) == (True, [])


def test_a_gain_too_small_to_be_sure_of_says_how_many_labels_would_show_it():
    async def judge(prompt):
        number = int(re.search(r"r(\d+)x", prompt)[1])
        return teachable(prompt + GUIDELINE * (strategy_of(prompt) == "other" or number % 5 > 0))

    result = among({"today": 0, "other": 0}, house_rule(60), judge=judge)
    summary = result.to_dict()
    assert (summary["gain"]["value"] > 0, summary["improved"], summary["labels_needed"] > 60) == (
        True,
        False,
        True,
    )
    assert f"about {summary['labels_needed']} are needed" in words(result)


@pytest.mark.parametrize("rows", [house_rule(20), house_rule(10) * 20])
def test_too_few_labels_is_an_answer_that_costs_nothing(rows):
    judge = Recording()
    result = bakeoff.tune(rows, judge=judge)
    assert (judge.prompts, result.exit_status, result.to_dict()["improved"]) == ([], 0, False)
    assert "Too few labels: about 250 are needed" in words(result)


def test_a_candidate_cannot_win_by_failing_on_the_hard_pairs():
    async def judge(prompt):
        is_hard = "More." not in next(each for each in shown(prompt) if "ticket" in each)
        return "???" if is_hard and strategy_of(prompt) == "dodger" else teachable(prompt)

    summary = among({"today": 0, "dodger": 0}, judge=judge).to_dict()
    assert (summary["improved"], summary["best"]["name"]) == (False, summary["today"]["name"])


def test_a_judge_that_never_answers_gives_no_result():
    judge = Recording(lambda prompt: "???")
    result = bakeoff.tune(house_rule(200), judge=judge)
    assert (result.exit_status, result.to_dict()["before"], "unreadable" in words(result)) == (3, None, True)
    assert len(set(judge.prompts)) <= 16 * 2 * 4


def test_a_capped_run_claims_nothing_and_resumes_to_the_same_result_with_no_call_paid_twice():
    def tune(version, **options):
        judge = bakeoff.cached(teachable, name="judge", version=version)
        return bakeoff.tune(house_rule(60), judge=judge, protocol="default", **options)

    plan = tune("whole", dry_run=True).to_dict()["dry_run"]
    whole = tune("whole").to_dict()
    assert plan["calls"] <= whole["calls"]["made"] <= plan["most_calls"]
    made = 0
    for cap in (10, 40, whole["calls"]["made"] - 55):
        stopped = tune("parts", max_calls=cap)
        made += stopped.to_dict()["calls"]["made"]
        assert (stopped.exit_status, stopped.to_dict()["improved"]) == (3, False)
        assert "bakeoff.toml" not in words(stopped)
    resumed = tune("parts").to_dict()
    assert (made + resumed["calls"]["made"], resumed["gain"]) == (whole["calls"]["made"], whole["gain"])


def test_the_cheapest_judge_that_cannot_be_told_from_the_best_is_named():
    with WireServer(lambda call: teachable(call.text + GUIDELINE)) as good, WireServer(teachable) as poor:
        prices = {"dear": (good, 10), "cheap": (good, 1), "cheapest": (poor, 0.1)}
        Path("bakeoff.toml").write_text(
            "".join(
                f'[models.{name}]\nmodel = "{server.spec(name=name)}"\n'
                f"price = {{ input = {price}, output = 1 }}\n"
                for name, (server, price) in prices.items()
            )
        )
        result = bakeoff.tune(house_rule(60), judge=list(prices), no_search=True)
        summary = result.to_dict()
        assert summary["cheapest"]["model"] == good.spec(name="cheap")
    assert summary["cheapest"]["cost_per_1000"] < summary["best"]["cost_per_1000"]
    assert "is the cheapest judge that cannot be told from the best" in words(result)
    assert summary["cheapest"]["use"]["name"] == "cheapest-2"


def test_the_viewers_labels_serve_through_the_table_or_the_run():
    rows = house_rule(50)
    bare = [row | {"label": None} for row in rows]
    labels = bakeoff.compare(bare, judge=teachable, name="first").labels
    for position, row in enumerate(rows[:48]):
        labels.add(position, float(row["label"] == "a"), "picked")
    for data in (bare, "first"):
        summary = asyncio.run(bakeoff.atune(data, judge=teachable, protocol="default")).to_dict()
        assert (summary["cases"], summary["after"]["value"]) == (48, 1)


def test_a_writer_writes_the_guidelines_and_judges_nothing():
    writer = Recording(teachable)
    bakeoff.tune(house_rule(50), judge=teachable, writer=writer, protocol="default")
    assert [("<preferred>" in each, "<response_a>" in each) for each in writer.prompts] == [(True, False)]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (house_rule(50), {"judge": None}, "needs a judge"),
        (house_rule(50, label=lambda _: None), {}, "no labels"),
        (house_rule(50, response_b=lambda _: None), {}, "lacks a response"),
        (house_rule(50), {"no_search": True}, "nothing to try"),
        (house_rule(50), {"criteria": ["x", "y"]}, "one --criteria"),
        (house_rule(50), {"template": [template("x"), template("{{ absent }}")]}, "absent"),
    ],
)
def test_bad_input_is_refused_before_any_call(rows, options, message):
    judge = Recording()
    with pytest.raises(bakeoff.InputError, match=message):
        bakeoff.tune(rows, **{"judge": judge, **options})
    assert judge.prompts == []


def test_gpt_4s_plainest_recorded_strategy_is_improved_on(shared_data):
    rows, judge = recorded_strategies(shared_data / "llmbar")
    summary = among(dict.fromkeys(STRATEGIES), rows, judge=judge).to_dict()
    assert (summary["improved"], summary["gain"]["value"] > 0.05) == (True, True)
