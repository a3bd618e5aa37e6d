"""Two people labelling at once, each in a browser of their own."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from store.sample_workspace import HERE
from support.scripted import fair, pairs

import bakeoff
from bakeoff.store import Workspace
from bakeoff.web import launch


def named(page, name):
    page.wait_for_load_state()
    page.get_by_label("Your name").fill(name)
    page.get_by_label("Your name").press("Enter")
    expect(page.locator("main")).to_contain_text(f"Labelling as {name}")
    return page


def shown(page):
    return int(re.search(r"Question (\d+)", page.locator("#asked").inner_text())[1])


def answer(page, key=None):
    """By default truly. Gives the question's number."""
    number, form = shown(page), page.locator(".choices").element_handle()
    left = page.locator(".halves .card").first.inner_text()
    page.keyboard.press(key or ("ArrowLeft" if "quality 1" in left else "ArrowRight"))
    page.wait_for_function("form => !form.isConnected && !document.body.ariaBusy", arg=form)
    return number


def human():
    summary = bakeoff.load().to_dict()
    return summary["human" if summary["job"] == "compare" else "labels"]


def test_two_people_with_a_token_have_their_own_pairs_across_a_restart(tab, other_tab, monkeypatch):
    # The socket stays on loopback; only the launcher is told otherwise.
    monkeypatch.setattr(
        launch, "ip_address", lambda _: SimpleNamespace(is_loopback=False, is_unspecified=False)
    )
    monkeypatch.setenv("BAKEOFF_VIEWER_TOKEN", "a-token-for-this-test")
    result, one, two = bakeoff.compare(pairs("abb" * 10), judge=fair), tab.page, other_tab.page
    with bakeoff.view(result, port=0) as viewer:
        assert one.request.get(viewer.url.partition("?")[0]).status == 403
        for page, name in ((one, "First"), (two, "Second")):
            page.goto(viewer.url)
            page.get_by_role("link", name="Label", exact=True).click()
            named(page, name)
        waiting = shown(two)
        firsts = [answer(one) for _ in range(4)]
        assert (waiting in firsts, human()["random_labels"]) == (False, 4)
    with bakeoff.view(port=urlsplit(viewer.url).port):
        seconds = [answer(two) for _ in range(5)]
        assert (seconds[0], [each in firsts for each in seconds]) == (waiting, [False] * 4 + [True])
        one.keyboard.press("u")
        expect(one.get_by_role("alert")).to_contain_text(f"Took back your label on case {firsts[-1] + 1}")
        assert shown(one) == firsts[-1]
        expect(one.locator(".standing")).to_contain_text("People agree on 100.0%")
        one.get_by_role("link", name="Summary").click()
        expect(one.locator("main")).to_contain_text("on the 1 that two people labelled")
    for each in (tab, other_tab):
        each.leave_a_stopped_viewer()
    with Workspace() as workspace:
        assert [each.author for each in workspace.labels.all()] == ["First"] * 3 + ["Second"] * 5
    assert (human()["people"], human()["shared"], human()["random_labels"]) == (2, 1, 7)


def test_two_labels_in_one_panel_are_both_kept_and_shown(show, other_tab):
    one, two = show(bakeoff.compare(pairs("ab"), judge=fair), "?open=1"), other_tab.page
    two.goto(one.url)
    one.locator("#panel").get_by_role("button", name="A", exact=True).click()
    one.get_by_label("Your name").fill("First")
    one.get_by_label("Your name").press("Enter")
    expect(one.get_by_label("Your name")).to_have_count(0)
    two.locator("#panel").get_by_role("button", name="B", exact=True).click()
    expect(two.locator("#panel .labels")).to_contain_text(re.compile(r"People disagree.\s*First: A\s*You: B"))
    assert (human()["agreement"]["value"], human()["agreement_between_people"]["value"]) == (0.5, 0)


def test_a_slip_is_mended_blind_and_a_change_beside_the_verdict_moves_no_figure(show):
    page = show(bakeoff.compare(pairs("b" * 6), judge=fair), "/label")
    label_url, slipped = page.url, answer(page, "t")
    answer(page)
    before = human()
    page.goto(label_url.replace("/label", f"?open={slipped}"))
    page.locator("#panel").get_by_role("button", name="B", exact=True).click()
    expect(page.locator("#panel")).to_contain_text("You: B (blind: Tie")
    assert human() == {**before, "revised": 1}
    page.goto(label_url)
    expect(page.locator(".standing")).to_contain_text("leave out 1 change made in sight")
    page.get_by_text("to mend a slip: 2").click()
    page.get_by_role("link", name=f"Case {slipped + 1}: Tie").click()
    expect(page.locator(".choices [aria-pressed]")).to_contain_text("Tie")
    assert (answer(page), shown(page) == slipped) == (slipped, False)
    assert (human()["agreement"]["value"], human()["corrected_win_rate_a"]["value"], human()["revised"]) == (
        1,
        0,
        0,
    )


def test_skips_are_counted_and_can_be_revisited(show):
    page = show(bakeoff.compare(pairs("bb"), judge=fair), "/label")
    first = answer(page, "s")
    answer(page, "s")
    expect(page.locator("h1")).to_contain_text("You skipped 2 pairs")
    page.get_by_role("link", name=f"Case {first + 1}: Skipped").click()
    expect(page.locator("#asked")).to_be_visible()
    answer(page)
    expect(page.locator("h1")).to_contain_text("You skipped 1 pair,")
    assert (human()["labels"], human()["skipped"]) == (1, 1)


def test_labels_of_format_1_count_beside_a_newcomers(show):
    home = Path(os.environ["BAKEOFF_HOME"])
    home.mkdir()
    with closing(sqlite3.connect(home / "bakeoff.db")) as database, database:
        database.executescript((HERE / "version-1.sql").read_text("utf-8"))
    page = show("compare-2b7515de", "/label")
    expect(page.locator(".standing")).to_contain_text("2 · 0 by you")
    page.keyboard.press("u")
    expect(page.get_by_role("alert")).to_contain_text("You have no label")
    page.goto(page.url.replace("/label", "?open=0"))
    page.locator("#panel").get_by_role("button", name="B", exact=True).click()
    expect(page.locator("#panel .labels")).to_contain_text(re.compile(r"No name: A\s*You: B"))


def test_a_script_labels_through_the_route_with_no_name(show):
    page = show(bakeoff.compare(pairs("ab"), judge=fair))
    for form in ({"position": 0, "choice": "a"}, {"position": 1, "choice": "tie"}, {"choice": "undo"}):
        assert page.request.post(f"{page.url}/labels", form=form).status == 204
    assert bakeoff.load().labels.latest() == {0: 1}


def test_graded_answers_are_marked_blind_and_correct_each_systems_mean(show):
    rows = [{"question": f"Question {n}", "reference": "7", "alpha": "7", "beta": "8"} for n in range(2)]
    page = show(bakeoff.grade(rows, system=["alpha", "beta"]), "/label")
    for _ in range(4):
        assert not re.search("alpha|beta", page.content())
        answer(page, "1")
    expect(page.locator("h1")).to_have_text("Every answer is labelled.")
    assert sorted((x["system"], x["corrected_mean"]["value"], x["agreement"]["value"]) for x in human()) == [
        ("alpha", 1, 1),
        ("beta", 1, 0),
    ]
    page.get_by_role("link", name="Summary").first.click()
    expect(page.locator("main")).to_contain_text("Corrected mean")


@pytest.mark.parametrize(("metric", "agreement"), [("fluency", 0.5), ("token_f1", None)])
def test_scored_responses_are_rated_and_correct_the_mean(show, metric, agreement):
    rows = [{"prompt": f"Question {n}", "response": "Yes", "reference": "Yes"} for n in range(2)]
    judge = {"judge": lambda _: '{"explanation": "Fine.", "rating": 5}'} if agreement else {}
    page = show(bakeoff.score(rows, metric=metric, **judge), "/label")
    answer(page, "5")
    answer(page, "2")
    expect(page.locator("#corrected")).to_contain_text("3.50 (")
    (figures,) = human()
    assert (figures["agreement"] and figures["agreement"]["value"]) == agreement
    page.goto(page.url.replace("/label", "?open=0"))
    expect(page.locator("#panel [aria-pressed=true]")).to_have_count(1)
