"""The list of runs, loading files, the other jobs' pages, and labelling."""

import re
import threading
from base64 import b64decode
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.comparator_app import serving
from support.comparator_files import document, jpeg, saved
from support.scripted import fair, pairs

import bakeoff
from bakeoff.web import library


def test_the_list_of_runs_leads_to_a_run_and_its_summary(show):
    result = bakeoff.compare(pairs("b" * 12), judge=fair)
    page = show()
    page.locator(".runs tr", has_text=result.run.id).get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("B is better than A.")
    page.get_by_role("link", name="Summary").click()
    expect(page.get_by_text("Orders agree")).to_be_visible()


def test_a_file_opens_by_upload_by_path_and_by_a_url_that_the_browser_fetches(show):
    page = show()
    home = page.url
    page.get_by_label("Upload a file").set_input_files(saved())
    expect(page.locator("#count b")).to_have_text("30")
    page.goto(f"{home}?results_path=results.json&hide_columns=author")
    expect(page.locator("#count b")).to_have_text("30")
    expect(page.locator("[data-field=author]")).to_have_count(0)
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    with serving(Path.cwd()) as files:
        page.goto(f"{home}?results_path={files}/results.json")
        expect(page.locator("#count b")).to_have_text("30")
    assert f"{files}/results.json" in fetched


def test_a_malformed_upload_names_the_bad_field(show, tab):
    content = document()
    content["examples"][3]["individual_rater_scores"][1]["score"] = "high"
    page = show()
    page.get_by_label("Upload a file").set_input_files(saved(content))
    expect(page.get_by_role("alert")).to_contain_text("at examples[3].individual_rater_scores[1].score")
    assert "400" in tab.errors.pop()


def test_a_remote_image_loads_only_when_asked_for(show):

    Path("photo.jpg").write_bytes(b64decode(jpeg()))
    with serving(Path.cwd()) as files:
        page = show(saved(document(f"{files}/photo.jpg")))
        expect(page.locator("[data-field=photo] img")).to_have_count(0)
        page.get_by_role("button", name="Load images").first.click()
        photo = page.locator("[data-field=photo] img").first
        photo.scroll_into_view_if_needed()
        expect(photo).to_have_js_property("naturalWidth", 40)


def test_a_running_job_shows_its_progress_and_then_its_charts(show):
    release, halfway = threading.Event(), threading.Event()

    def slow(prompt):
        if "Question 5" in prompt:
            halfway.set()
            release.wait(120)
        return fair(prompt)

    job = threading.Thread(target=bakeoff.compare, args=(pairs("b" * 6),), kwargs={"judge": slow})
    job.start()
    try:
        halfway.wait(60)
        page = show("last")
        expect(page.locator("[data-poll]")).to_contain_text("5 of 6 cases")
    finally:
        release.set()
        job.join()
    expect(page.locator(".outcomes b")).to_have_text(["0", "0", "6", "0"])


def test_a_large_runs_first_rows_come_before_its_charts(show, monkeypatch):
    monkeypatch.setattr(library, "MOST_CASES_TO_WAIT_FOR", 5)
    monkeypatch.setattr("bakeoff.web.pages.MOST_CASES_TO_WAIT_FOR", 5)
    with bakeoff.view(bakeoff.compare(pairs("b" * 12), judge=fair), port=0) as viewer:
        html = show().request.get(viewer.url).text()
    assert all(text in html for text in ("B is better than A.", "Question 11", "Preparing the charts"))
    page = show("last")
    expect(page.locator(".outcomes b")).to_have_text(["0", "0", "12", "0"])
    expect(page.locator("form[data-auto]")).to_have_count(0)


def test_a_cell_of_a_ranking_opens_that_comparison(show):
    rows = [
        {"prompt": f"Q{n}", "low": "quality 1", "mid": "quality 2", "top": "quality 3"} for n in range(10)
    ]
    page = show(bakeoff.rank(rows, system=["low", "mid", "top"], judge=fair))
    page.locator('a[href$="/pair/0/2"], a[href$="/pair/2/0"]').first.click()
    expect(page.locator("h1")).to_have_text("B (top) is better than A (low).")


def test_an_audit_lists_a_judges_mistakes_with_its_reasoning(show):
    page = show(bakeoff.audit(pairs("aab", label=["a", "b", "b"]), judge=fair))
    page.get_by_label("Marked wrong: fair: 1").click()
    expect(page.locator("#cases > tbody > tr")).to_have_text(
        [re.compile(r"Question 1.*B is better.*Because\.", re.S)]
    )


def test_scores_sort_and_graded_pictures_show(show):
    page = show(bakeoff.score([{"response": x, "reference": "a b"} for x in ("a b", "c")], metric="token_f1"))
    page.get_by_label("Sort by token_f1, ascending").click()
    expect(page.locator("#cases td.id").first).to_have_text("2")
    key = [
        {
            "question": "How many?",
            "reference": "1",
            "response": "2",
            "image": f"data:image/jpeg;base64,{jpeg()}",
        }
    ]
    page = show(bakeoff.grade(key), "?open=0")
    expect(page.locator("#panel img")).to_have_js_property("naturalWidth", 40)
    expect(page.locator("#panel")).to_contain_text("round 1: wrong")


def label_truly(page, count):
    """Gives the side on which A stood each time."""
    sides = []
    for _ in range(count):
        done = int(page.locator("#label-count").inner_text())
        left = page.locator(".halves .card").first.inner_text()
        sides.append("One" in left)
        page.keyboard.press("ArrowLeft" if "quality 1" in left else "ArrowRight")
        expect(page.locator("#label-count")).to_have_text(str(done + 1))
    return sides


def width(page):
    low, high = map(float, re.findall(r"[\d.]+", page.locator("#corrected").inner_text())[1:])
    return high - low


def test_labels_are_blind_narrow_the_interval_and_outlive_a_restart(tab):
    rows = [
        {"prompt": x["prompt"], "alpha": x["response_a"], "beta": x["response_b"]} for x in pairs("abb" * 20)
    ]
    result, page = bakeoff.compare(rows, a="alpha", b="beta", judge=fair), tab.page
    with bakeoff.view(result, port=0) as viewer:
        page.goto(f"{viewer.url}/label")
        assert not re.search("alpha|beta|Because", page.content())
        sides = label_truly(page, 4)
        early = width(page)
        sides += label_truly(page, 12)
        pair = page.locator(".halves").inner_text()
        page.keyboard.press("t")
        expect(page.locator("#label-count")).to_have_text("17")
        page.keyboard.press("u")
        expect(page.locator("#label-count")).to_have_text("16")
        assert (page.locator(".halves").inner_text(), set(sides), width(page) < early / 1.5) == (
            pair,
            {True, False},
            True,
        )
        before = page.locator(".standing").inner_text()
    with bakeoff.view("last", port=0) as viewer:
        page.goto(f"{viewer.url}/label")
        assert page.locator(".standing").inner_text() == before
    human = bakeoff.load().to_dict()["human"]
    assert (human["random_labels"], human["agreement"]["value"]) == (16, 1)
    assert f"{1 - human['corrected_win_rate_a']['value']:.1%}" in before


def test_a_case_that_was_picked_out_is_labelled_but_corrects_nothing(show):
    page = show(bakeoff.compare(pairs("ab"), judge=fair), "?open=1")
    page.locator("#panel").get_by_role("button", name="A", exact=True).click()
    expect(page.locator("#panel [aria-pressed=true]")).to_have_text("A")
    human = bakeoff.load().to_dict()["human"]
    assert (human["labels"], human["agreement"]["value"], human["corrected_win_rate_a"]) == (1, 0, None)


@pytest.mark.parametrize("query", ["", "?open=0&text=diff&col.rationales=1&q.all=img", "/summary", "/label"])
def test_text_stays_text(show, query):
    evil = '<img src="http://example.org/x" onerror="window.ran=1"><script>window.ran=1</script>{{ 7*7 }}'
    markdown = "![x](http://example.org/y.png) [go](javascript:window.ran=1) <http://example.org>"
    markdown += "\n\n| a |\n|:-:|\n| b |"
    rating = {"score": 1, "rating_label": evil, "rationale": evil}
    example = {
        **dict.fromkeys(("input_text", "output_text_a"), evil),
        "output_text_b": markdown,
        "tags": [evil],
        "score": 1,
        "individual_rater_scores": [rating],
        "rationale_list": [{"rationale": evil, "similarities": [1]}],
        "custom_fields": {evil: evil, "link": "javascript:window.ran=1", "photo": "http://example.org/z.png"},
    }
    schema = [
        {"name": x, "type": y} for x, y in ((evil, "category"), ("link", "url"), ("photo", "image_path"))
    ]
    content = {"models": [{"name": evil}] * 2, "metadata": {"custom_fields_schema": schema}}
    page = show(saved({**content, "rationale_clusters": [{"title": evil}], "examples": [example]}), query)
    expect(page.locator("main")).to_contain_text("{{ 7*7 }}")
    assert (
        page.evaluate("window.ran"),
        page.locator("main :is(img, script, [href^=javascript])").count(),
    ) == (None, 0)
