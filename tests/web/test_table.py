"""The table of a comparison, in a real browser. Expected counts follow from `comparator_files.document`."""

import csv
import re

from playwright.sync_api import expect
from support.comparator_files import document, jpeg, saved
from support.scripted import fair, pairs

import bakeoff


def listed(page, count):
    expect(page.locator("#count b")).to_have_text(str(count))


def first_is(page, number):
    expect(page.locator("#cases td.id").first).to_have_text(str(number))


def search(page, text, column="all", regex=False):
    page.get_by_label("Where to search").select_option(column)
    page.get_by_label("Regex").set_checked(regex)
    page.get_by_label("Search", exact=True).fill(text)
    page.get_by_label("Search", exact=True).press("Enter")


def test_the_verdict_leaves_missing_scores_out_and_its_interval_is_95_percent(page):
    expect(page.locator("h1")).to_have_text("Too close to call between A (Old) and B (New).")
    expect(page.locator(".headline p")).to_contain_text("46.4% (95% interval")  # (10 + 6 / 2) / 28
    expect(page.locator("#scores .ends")).to_contain_text("mean 0.20")  # 5.5 / 28, and not / 30
    expect(page.locator(".outcomes b")).to_have_text(["12", "6", "10", "2"])


def test_searches_in_an_address_combine_highlight_and_leave_chips(show):
    page = show(saved(), "?q.all=CATS")
    listed(page, 15)
    expect(page.locator("#cases mark").first).to_have_text("cats")
    page.goto(page.url + r"&q.b=answer 1\d")
    listed(page, 5)
    page.get_by_role("link", name="Prompt and responses: CATS").click()
    listed(page, 10)
    page.get_by_role("link", name="Clear all").click()
    listed(page, 30)
    for pattern, column, count in (
        ("Rationale 7 ", "rationales", 1),
        ("tidy", "reasons", 18),
        ("number 2$", "field:notes", 1),
    ):
        search(page, pattern, column, regex=True)
        listed(page, count)
        page.get_by_role("link", name="Clear all").click()
        listed(page, 30)


def test_in_an_address_a_bad_pattern_and_a_quoted_one_are_searched_as_text(show):
    page = show(saved(), "?q.all=2 with f(x")
    listed(page, 3)
    expect(page.locator(".listing .warning")).to_contain_text("searched as text")
    page.goto(page.url.partition("?")[0] + '?q.all="**bold** answer 29"')
    listed(page, 1)


def test_sorting_puts_missing_values_last_and_undoes_itself(page):
    page.get_by_label("Sort by score, ascending").click()
    first_is(page, 12)
    page.get_by_label("Sort by tokens, ascending").click()
    first_is(page, 1)
    page.get_by_label("Sort by seconds, B, descending").click()
    first_is(page, 29)
    page.get_by_label("Sort by seconds, B, descending").click()
    first_is(page, 0)
    page.get_by_label("Sort by author, ascending").click()
    first_is(page, 29)


def test_a_view_is_its_url_and_back_undoes_a_step(page):
    page.locator("#tags").get_by_role("link", name="odd").click()
    listed(page, 15)
    page.get_by_role("link", name="Failed").first.wait_for()
    page.locator(".outcomes").get_by_role("link", name="Failed").click()
    listed(page, 1)
    page.reload()
    first_is(page, 29)
    page.go_back()
    listed(page, 15)


def test_markdown_raw_diff_and_overlap(page):
    row = page.locator("#case-1")
    expect(row.locator("strong")).to_have_text("bold")
    page.get_by_role("link", name="Raw").click()
    expect(row).to_contain_text("**bold**")
    page.get_by_role("link", name="Word diff").click()
    expect(row.locator("ins").first).to_have_text("Plain")
    page.get_by_role("link", name="Overlap").click()
    expect(row.locator(".side-a u")).to_have_text("answer 1")


def test_all_thirteen_field_types_show(show):
    page = show(saved(), "?col.field:rater=1")
    texts = {
        "tokens": ["3.50"],
        "author": ["Author 96"],
        "topic": ["pets"],
        "notes": ["Note number 3"],
        "link": ["https://example.org/3"],
        "photo": [re.compile("Load images")],
        "safe": ["yes", "no"],
        "seconds": ["3", "6"],
        "tone": ["warm", "warm"],
        "draft": ["Draft A3", "Draft B3"],
        "rater": ["first second"],
        "facts": [re.compile(r"right\s*1\s*wrong\s*1"), re.compile(r"right\s*2")],
    }
    for name, expected in texts.items():
        expect(page.locator(f"#case-3 [data-field={name}]")).to_have_text(expected)
    thumb = page.locator("#case-3 [data-field=thumb] img")
    thumb.scroll_into_view_if_needed()
    expect(thumb).to_have_js_property("naturalWidth", 40)


def test_the_panel_shows_who_was_first_and_filters_and_sorts_the_ratings(page):
    page.locator("#case-2").dblclick(position={"x": 50, "y": 50})
    rows = page.locator("#ratings tbody tr")
    expect(rows.nth(1)).to_contain_text(re.compile(r'B is better -1.00\s*B\s*so its "A" is B'))
    page.get_by_label("Sort by rating, ascending").click()
    expect(rows.first).to_contain_text("second")
    page.get_by_label("Ratings of 1: 1").click()
    expect(rows).to_contain_text(["Rationale 2 of first"])
    page.get_by_role("link", name="Expand").click()
    expect(page.locator("#panel")).to_have_class("tall")
    page.get_by_role("link", name="Close").click()
    page.locator("#case-0 [data-field=facts]").get_by_role("link", name="wrong").click()
    expect(rows).to_contain_text(["Rationale 0 of second"])


def test_settings(show):
    page = show(saved(), "?hide_columns=author,notes")
    expect(page.locator("[data-field=author]")).to_have_count(0)
    page.get_by_text("Settings").click()

    def enter(label, value):
        page.get_by_label(label).fill(value)
        page.get_by_label(label).press("Enter")

    enter("Win threshold", "0.5")
    expect(page.locator(".outcomes b")).to_have_text(["8", "10", "10", "2"])
    enter("Rows a page", "5")
    expect(page.locator("#cases > tbody > tr")).to_have_count(5)
    enter("Lines a cell", "2")
    expect(page.locator(".clip").first).to_have_css("max-height", "36px")
    enter("Theme similarity", "0.4")
    expect(page.locator("#themes tbody tr").first).to_contain_text(re.compile(r"Tidy\s*8\s*10"))
    page.get_by_label("Monospace font").check()
    expect(page.locator(".raw").first).to_have_css("font-family", re.compile("monospace"))
    page.get_by_label("A on the left").uncheck()
    expect(page.locator("#scores .ends")).to_contain_text("← B is better")
    for label, gone in (("Tags under", "#cases .chip"), ("Sidebar", "#sidebar"), ("Response A", ".side-a")):
        page.locator("#settings").get_by_label(label).uncheck()
        expect(page.locator(gone)).to_have_count(0)


def test_the_keyboard_moves_opens_pages_and_searches(page):
    for key in ("j", "j", "j", "k", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#panel h2")).to_have_text("Case 1")
    page.keyboard.press("j")
    expect(page.locator("#panel h2")).to_have_text("Case 2")
    page.keyboard.press("Escape")
    expect(page.locator("#panel")).to_have_count(0)
    page.keyboard.press("n")
    first_is(page, 25)
    page.keyboard.press("/")
    page.keyboard.type("dogs\n")
    listed(page, 15)


def test_the_filtered_rows_export(page):
    page.locator(".outcomes").get_by_role("link", name="B wins").click()
    listed(page, 10)
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="as CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert [row["id"] for row in csv.DictReader(file)] == [str(number) for number in range(12, 22)]


def test_dark_mode_is_kept_and_nothing_overflows_a_laptop(page):
    page.get_by_role("button", name="Light / dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 21, 27)")
    page.set_viewport_size({"width": 1180, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 1180


def test_chat_turns_and_code(show):
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Loop?"}]
    rows = [{**pairs("a")[0], "prompt": turns, "response_a": "```py\nfor x in y: 1 < 2\n```\nquality 1"}]
    page = show(bakeoff.compare(rows, judge=fair))
    expect(page.locator(".turn .role")).to_have_text(["system", "user"])
    expect(page.locator("#cases pre code")).to_have_text("for x in y: 1 < 2")


def test_images_in_prompts_and_responses(show):
    content = document()
    chunks = [{"type": "text", "data": "Look:"}, {"type": "image_byte", "data": jpeg()}]
    content["examples"][0] |= {"input_text": chunks, "output_text_b": chunks}
    page = show(saved(content))
    for cell in ("td:nth-child(2)", ".side-b"):
        expect(page.locator(f"#case-0 {cell} img")).to_have_js_property("naturalWidth", 40)


def test_huge_rows_load_on_demand(show):
    rows = [
        {**row, "response_a": row["response_a"] + " filler" * 150_000 + " THE END"} for row in pairs("a" * 8)
    ]
    page = show(bakeoff.compare(rows, judge=fair))
    assert len(page.content()) < 200_000
    page.locator("#case-0 .outcome").click()
    expect(page.locator("#panel")).to_contain_text("THE END")
