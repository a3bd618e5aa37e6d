"""What the reader does while a page is on its way outlives that page's arrival."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect
from support.browser import search, search_box
from support.scripted import fair, pairs

import bakeoff

HOLD_THE_NEXT_REPLY = """() => {
  const fetch = window.fetch;
  const released = new Promise((resolve) => (window.release = resolve));
  window.fetch = async (...request) => {
    window.fetch = fetch;
    const response = await fetch(...request);
    const text = await response.text();
    response.text = async () => text;
    window.isHeld = true;
    await released;
    return response;
  };
}"""


@contextmanager
def slow_reply(page, ask):
    """The reply to `ask` reaches the page when the block ends."""
    # A page that waits for its charts or themes asks by itself.
    expect(page.locator("[data-pending], [data-auto]")).to_have_count(0)
    page.evaluate(HOLD_THE_NEXT_REPLY)
    ask()
    page.wait_for_function("() => window.isHeld")
    yield
    page.evaluate("release()")


def show_raw_text(page):
    return page.get_by_role("link", name="Raw", exact=True).click


def wait_for_raw_text(page):
    expect(page.get_by_role("link", name="Raw", exact=True)).to_have_attribute("aria-current", "true")


def test_selected_text_is_still_replaced_by_what_is_typed(page):
    search_box(page).fill("answer 1")
    with slow_reply(page, lambda: search_box(page).press("Enter")):
        search_box(page).select_text()
    expect(page.locator("#count b")).to_have_text("11")
    page.keyboard.type("other")
    expect(search_box(page)).to_have_value("other")


def test_typing_goes_on_at_the_end_of_a_search_that_was_sent(page):
    search(page, "answer 1")
    expect(page.locator("#count b")).to_have_text("11")
    page.keyboard.type("2")
    expect(search_box(page)).to_have_value("answer 12")


def test_entries_in_every_form_are_kept_and_typing_goes_on(page):
    page.get_by_text("Add, rename, merge or remove").click()
    with slow_reply(page, show_raw_text(page)):
        search_box(page).fill("unsent")
        page.get_by_label("Where to search").select_option("b")
        page.get_by_label("Regex").check()
        page.get_by_label("Theme title").fill("Thor")
    wait_for_raw_text(page)
    page.keyboard.type("ough")
    expect(search_box(page)).to_have_value("unsent")
    expect(page.get_by_label("Where to search")).to_have_value("b")
    expect(page.get_by_label("Regex")).to_be_checked()
    expect(page.get_by_label("Theme title")).to_have_value("Thorough")


def test_the_search_key_selects_the_search_that_is_there(page):
    page.goto(page.url + "?q=answer+1")
    page.keyboard.type("/other")
    expect(search_box(page)).to_have_value("other")


def test_enter_renames_a_theme_that_was_chosen_meanwhile(page):
    page.get_by_text("Add, rename, merge or remove").click()
    with slow_reply(page, show_raw_text(page)):
        page.get_by_label("Theme to change").select_option(label="Detailed")
        page.get_by_label("Theme title").fill("Thorough")
    wait_for_raw_text(page)
    page.keyboard.press("Enter")
    expect(page.locator("#themes tbody a")).to_have_text(["Tidy", "Thorough"])


@pytest.mark.parametrize("key", ["Enter", "Tab"])
@pytest.mark.parametrize(("before", "after"), [("10", ""), ("1", "0")])
def test_a_setting_that_was_typed_meanwhile_takes_effect_when_it_is_finished(page, before, after, key):
    with slow_reply(page, show_raw_text(page)):
        page.get_by_text("Settings").click()
        page.get_by_label("Rows a page").fill(before)
    wait_for_raw_text(page)
    assert "rows" not in page.url
    page.keyboard.type(after)
    page.keyboard.press(key)
    expect(page.locator("#cases td.id")).to_have_count(10)


def test_a_number_that_is_typed_as_far_as_its_point_is_kept(page):
    with slow_reply(page, show_raw_text(page)):
        page.get_by_text("Settings").click()
        page.get_by_label("Win threshold").select_text()
        page.keyboard.type("0.")
    wait_for_raw_text(page)
    page.keyboard.type("5\n")
    expect(page.locator(".listing .warning")).to_contain_text("threshold of 0.5")


def test_a_title_keeps_the_theme_that_was_chosen_for_it(page):
    page.get_by_text("Add, rename, merge or remove").click()
    page.get_by_label("Theme to change").select_option(label="Detailed")
    with slow_reply(page, show_raw_text(page)):
        page.get_by_label("Theme title").fill("Thorough")
    wait_for_raw_text(page)
    page.get_by_role("button", name="Rename").click()
    expect(page.locator("#themes tbody a")).to_have_text(["Tidy", "Thorough"])


def test_enter_renames_no_other_theme_when_the_chosen_one_has_gone(page):
    titles = page.locator("#themes tbody a")
    page.get_by_text("Add, rename, merge or remove").click()
    page.get_by_label("Theme title").fill("says more")
    page.keyboard.press("Enter")
    expect(titles).to_have_count(3)
    page.get_by_label("Theme to change").select_option(label="says more")
    page.get_by_role("button", name="Undo").click()
    expect(titles).to_have_count(2)
    page.get_by_label("Theme title").fill("is tidy")
    page.keyboard.press("Enter")
    expect(titles).to_have_text(["Tidy", "is tidy", "Detailed"])


def test_the_next_edit_can_begin_while_the_last_is_being_stored(page):
    titles = page.locator("#themes tbody a")
    page.get_by_text("Add, rename, merge or remove").click()
    page.get_by_label("Theme title").fill("Neat")
    with slow_reply(page, page.get_by_role("button", name="Rename").click):
        page.get_by_label("Theme to change").select_option(label="Detailed")
        page.get_by_label("Theme title").fill("Thor")
    expect(titles).to_have_text(["Neat", "Detailed"])
    page.keyboard.type("ough\n")
    expect(titles).to_have_text(["Neat", "Thorough"])


def test_a_link_does_not_undo_a_change_that_is_on_its_way(page):
    page.get_by_text("Settings").click()
    page.get_by_label("Rows a page").fill("10")
    with slow_reply(page, lambda: page.keyboard.press("Tab")):
        page.locator("#tags").get_by_role("link", name="odd").click()
    expect(page.locator("#count b")).to_have_text("15")
    expect(page.locator("#cases td.id")).to_have_count(10)


@pytest.mark.parametrize("how", ["Enter", "double click"])
def test_opening_a_case_does_not_undo_a_change_that_is_on_its_way(page, how):
    with slow_reply(page, show_raw_text(page)):
        if how == "Enter":
            page.keyboard.type("j\n")
        else:
            page.locator("#case-0").dispatch_event("dblclick")
    expect(page.locator("#panel #contents-0")).to_be_visible()
    assert "text=raw" in page.url


def test_a_link_to_the_page_that_is_shown_takes_back_a_change_on_its_way(page):
    with slow_reply(page, show_raw_text(page)):
        page.get_by_role("link", name="Markdown", exact=True).click()
    assert "text=raw" not in page.url


def test_a_panel_that_closes_leaves_the_focus_in_a_search_being_typed(page):
    page.goto(page.url + "?open=0")
    with slow_reply(page, lambda: page.keyboard.press("Escape")):
        page.keyboard.type("/answe")
    expect(page.locator("#panel")).to_have_count(0)
    page.keyboard.type("r 1")
    expect(search_box(page)).to_have_value("answer 1")


def test_the_list_of_runs_goes_on_polling_and_keeps_what_the_browser_restored(show):
    bakeoff.compare(pairs("ab"), judge=fair, name="first")
    page = show(query="?q=fair")
    # Back restores a tick like this, with no event.
    page.get_by_role("checkbox").evaluate("box => box.checked = true")
    page.keyboard.press("/")
    bakeoff.compare(pairs("ba"), judge=fair, name="second")
    expect(page.locator(".runs tbody a")).to_have_count(2)
    expect(page.locator(".runs tr", has_text="first").get_by_role("checkbox")).to_be_checked()


def test_a_form_that_is_being_stored_is_emptied_and_the_others_are_not(page):
    page.get_by_text("Add, rename, merge or remove").click()
    page.get_by_label("Theme to change").select_option(label="Detailed")
    page.get_by_label("Theme title").fill("Thorough")
    with slow_reply(page, page.get_by_role("button", name="Rename").click):
        search_box(page).fill("unsent")
    expect(page.locator("#themes tbody a")).to_have_text(["Tidy", "Thorough"])
    expect(page.get_by_label("Theme title")).to_have_value("")
    expect(search_box(page)).to_have_value("unsent")


def test_clearing_the_filters_empties_a_search_that_was_being_edited(page):
    page.goto(page.url + "?q=answer+1")
    expect(page.locator("#tags")).to_be_attached()
    search_box(page).fill("unsent")
    page.get_by_role("link", name="Clear all").click()
    expect(page.locator("#count b")).to_have_text("30")
    expect(search_box(page)).to_have_value("")


def test_a_click_counts_when_a_page_comes_between_press_and_release(page):
    page.clock.install(time=0)
    with slow_reply(page, show_raw_text(page)):
        page.clock.pause_at(3600)  # so that the press is short, however slow the machine is
        page.locator("#tags").get_by_role("link", name="odd").hover()
        page.mouse.down()
    page.mouse.up()
    page.clock.resume()
    expect(page.locator("#count b")).to_have_text("15")


def test_what_is_sent_while_a_label_is_being_stored_is_stored_after_it(show):
    page = show(bakeoff.compare(pairs("ab"), judge=fair), "?open=1")
    a, tie, b = (page.locator("#panel").get_by_role("button", name=x, exact=True) for x in ("A", "Tie", "B"))
    tie.click()
    expect(page.get_by_label("Your name")).to_be_visible()
    with slow_reply(page, a.click):
        b.click()
        page.get_by_label("Your name").fill("First")
        page.get_by_label("Your name").press("Enter")
    expect(page.get_by_label("Your name")).to_have_count(0)
    expect(page.locator("#panel [aria-pressed=true]")).to_have_text("B")


def test_a_label_that_was_not_stored_is_still_reported_after_the_next_form(show, tab):
    page = show(bakeoff.compare(pairs("ab"), judge=fair), "?open=1")
    page.locator("#panel").get_by_role("button", name="Tie").click()
    expect(page.get_by_label("Your name")).to_be_visible()
    page.route("**/labels?*", lambda route: route.fulfill(status=500, body="The disk is full."))
    with slow_reply(page, page.locator("#panel").get_by_role("button", name="A", exact=True).click):
        page.get_by_label("Your name").fill("First")
        page.get_by_label("Your name").press("Enter")
    expect(page.get_by_label("Your name")).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_text("The disk is full.")
    assert "500" in tab.errors.pop()


def test_a_second_key_does_not_label_a_pair_that_has_not_been_seen(show):
    page = show(bakeoff.compare(pairs("bbb"), judge=fair), "/label")
    with slow_reply(page, lambda: page.keyboard.press("t")):
        page.keyboard.press("ArrowLeft")
    expect(page.locator("#label-count")).to_have_text("1")
    expect(page.locator("body")).not_to_have_attribute("aria-busy", "true")
    page.keyboard.press("t")
    expect(page.locator("#label-count")).to_have_text("2")
    assert list(bakeoff.load().labels.latest().values()) == [0.5, 0.5]


def test_a_double_click_adds_one_theme(page):
    page.get_by_text("Add, rename, merge or remove").click()
    page.get_by_label("Theme title").fill("says more")
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    add = page.get_by_role("button", name="Add", exact=True)
    with slow_reply(page, add.click):
        add.click()
    expect(page.locator("#themes tbody a")).to_have_count(3)
    assert len(posts) == 1
