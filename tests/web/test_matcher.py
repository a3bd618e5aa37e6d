import pytest

from bakeoff.web.matcher import Matcher
from bakeoff.web.text import Highlighter

TEXTS = ["2024", "٢٠٢٤", r"\d", "1.5"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (r"\d{4}", ["2024"]),
        (r"^[\d.]+$", ["2024", "1.5"]),
        (r"^\D+$", ["٢٠٢٤", r"\d"]),
        (r"^[^\d]+$", ["٢٠٢٤", r"\d"]),
        (r"\\d", [r"\d"]),
        (r"\p{Nd}{4}", ["2024", "٢٠٢٤"]),
    ],
)
def test_the_search_and_its_highlights_agree_on_digits(pattern, expected):
    matcher = Matcher()
    try:
        found = matcher.match(TEXTS, ("text",), pattern, "search").values[:, 0]
    finally:
        matcher.close()
    assert [text for text, hit in zip(TEXTS, found, strict=True) if hit] == expected
    assert list(filter(Highlighter([pattern], any_case=True).spans, TEXTS)) == expected
