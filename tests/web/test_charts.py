import re

from playwright.sync_api import expect
from support.comparator_files import saved


def listed(page, count):
    expect(page.locator("#count b")).to_have_text(str(count))


def test_charts_are_linked_and_each_ignores_its_own_filter(page):
    page.get_by_label("Score 1.5: 8").click()
    listed(page, 8)
    expect(page.get_by_label("Score -1: 10")).to_be_visible()
    expect(page.locator("#tags tbody tr").first).to_contain_text("A 8 · tie 0 · B 0")
    page.locator("#tags").get_by_role("link", name="odd").click()
    listed(page, 4)
    page.get_by_label("Score 1.5: 4").click()
    listed(page, 15)


def test_a_tag_is_starred_only_if_its_lead_survives_the_number_of_tags(show):

    rows = [("seven", 1)] * 7 + [("twenty", -1)] * 20 + [(f"t{n}", 0) for n in range(12)]
    examples = [
        {"input_text": "", "output_text_a": "", "output_text_b": "", "tags": [x], "score": y} for x, y in rows
    ]
    page = show(saved({"models": [{"name": "A"}, {"name": "B"}], "examples": examples}))
    # 7 of 7 has p = 0.016 alone, which 14 tags do not leave significant.
    expect(page.locator("#tags tbody tr", has_text="★").locator("a")).to_have_text(["All", "twenty"])
    page.get_by_role("link", name="Show all 14").click()
    expect(page.locator("#tags tbody tr")).to_have_count(15)
    page.locator("#tags").get_by_role("link", name="Mean").click()
    expect(page.locator("#tags tbody tr").last).to_contain_text("twenty")


def test_field_charts_filter(page):
    bars = {
        "tokens": ("tokens 1.5 to 6.17: 5", 5),
        "topic": ("topic pets: 10", 10),
        "safe": ("safe, B false: 5", 5),
        "seconds": ("seconds, B 48.3 to 58: 5", 5),
        "tone": ("tone, B warm: 10", 10),
        "facts": ("facts, A wrong: 30", 30),
    }
    for title, (label, count) in bars.items():
        page.locator("#sidebar").get_by_role("heading", name=title, exact=True).click()
        page.get_by_label(label).click()
        expect(page.locator(".status .filter")).to_contain_text(title)
        listed(page, count)
        page.locator(".status .filter").click()
        expect(page.locator(".status .filter")).to_have_count(0)
    expect(page.get_by_label("facts, A wrong: 30")).to_contain_text("15 in 30")


def test_a_theme_filters_sorts_by_nearness_and_lights_its_phrases(page):
    expect(page.locator("#themes tbody tr")).to_have_text(
        [re.compile(r"Tidy\s*12\s*0"), re.compile(r"Detailed\s*0\s*10")]
    )
    page.locator("#themes").get_by_role("link", name="Tidy").hover()
    expect(page.locator("#cases .lit")).to_have_count(12)
    page.locator("#themes").get_by_role("link", name="Detailed").click()
    expect(page.locator("#cases td.id").first).to_have_text("29")
    listed(page, 12)  # B's ten wins, and the two cases with no score


def test_themes_are_added_renamed_merged_and_removed(page):
    titles = page.locator("#themes tbody a")
    page.get_by_text("Add, rename, merge or remove").click()
    page.get_by_label("Theme title").fill("Neat")
    page.get_by_role("button", name="Rename").click()
    expect(titles).to_have_text(["Neat", "Detailed"])
    page.get_by_label("Theme title").fill("says more")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(titles).to_have_text(["Neat", "Detailed", "says more"])
    page.get_by_label("Theme to change").select_option(label="Detailed")
    page.get_by_role("button", name="Merge into").click()
    expect(page.locator("#themes tbody tr").first).to_have_text(re.compile(r"Neat\s*12\s*10"))
    page.get_by_role("button", name="Remove").click()
    expect(titles).to_have_text(["says more"])
    page.reload()
    expect(titles).to_have_text(["says more"])


def test_functions_are_preloaded_made_edited_and_deleted(page):
    page.locator("#functions").get_by_text('Starts with "Sure"').first.click()
    expect(page.get_by_label('Starts with "Sure", A yes: 30')).to_be_visible()
    page.get_by_text("New function").click()
    form = page.locator("#new-function")
    form.get_by_label("Regular expression").fill("word")
    form.get_by_label("Result").select_option("count")
    form.get_by_role("button").click()
    expect(page.locator("#case-3 .value")).to_have_text(["word: 0", "word: 3"])
    expect(page.locator("#case-3 mark")).to_have_count(3)
    page.get_by_label("Sort by word of B, descending").click()
    expect(page.locator("#cases td.id").first).to_have_text("29")
    page.get_by_label("word, A − B -29 to -23").click()
    listed(page, 7)
    own = page.locator("#function-word")
    own.get_by_label("Result").select_option("any")
    own.get_by_role("button", name="Save").click()
    page.get_by_label("word, B no: 1").click()
    listed(page, 1)
    own.get_by_role("button", name="Delete").click()
    listed(page, 30)
    expect(own).to_have_count(0)
