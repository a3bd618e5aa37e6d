"""Users' and models' text as HTML that runs and loads nothing: Markdown, highlights, a word diff."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

import regex
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from bakeoff.web.matcher import quoted_text, with_plain_digits

LONGEST_MARKDOWN = 100_000
_LONGEST_DIFF = 20_000
_SECONDS_TO_HIGHLIGHT = 0.1
_LEAD_IN = 80
_PIECES = regex.compile(r"\p{Han}|\p{Hiragana}|\p{Katakana}|[\w'’-]+\s*|\s+|.", regex.DOTALL)
_WEB_ADDRESS = re.compile(r"https?://[^\s]+", re.IGNORECASE)
_LARGE_REPEAT = re.compile(r"\{\d*,?\d{3,}|\{\d{3,}|(?:\}.*){3}")


def is_web_address(text: object) -> bool:
    return isinstance(text, str) and bool(_WEB_ADDRESS.fullmatch(text))


class Highlighter:
    """Unlike the search itself, this backtracks. A pattern that is slow once is no longer highlighted."""

    def __init__(self, patterns: Sequence[str], *, any_case: bool) -> None:
        self._patterns = [_compiled(pattern, any_case) for pattern in patterns]

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def spans(self, text: str) -> list[tuple[int, int]]:
        try:
            found = (
                x.span()
                for each in self._patterns
                for x in each.finditer(text, timeout=_SECONDS_TO_HIGHLIGHT)
            )
            return sorted(span for span in found if span[0] < span[1])
        except TimeoutError:
            self._patterns = []
            return []

    def marked(self, text: str) -> Markup:
        pieces, done = [], 0
        for start, end in self.spans(text):
            if start >= done:
                pieces += [escape(text[done:start]), "<mark>", escape(text[start:end]), "</mark>"]
                done = end
        return Markup("".join([*pieces, escape(text[done:])]))

    def preview(self, text: str, length: int) -> str:
        """The start of a long text or, if the first match is further on, the part around that."""
        spans = self.spans(text) if len(text) > length // 3 else []
        start = max(0, spans[0][0] - _LEAD_IN) if spans and spans[0][1] > length // 3 else 0
        return "…" * bool(start) + text[start : start + length] + "…" * (start + length < len(text))


def _compiled(pattern: str, any_case: bool) -> Any:
    flags, text = regex.IGNORECASE if any_case else 0, quoted_text(pattern) if any_case else None
    if text is None and not _LARGE_REPEAT.search(pattern):  # compiling one can take gigabytes
        try:
            return regex.compile(with_plain_digits(pattern, r"\p{PosixDigit}", r"\P{PosixDigit}"), flags)
        except (regex.error, RecursionError, ValueError):
            pass
    return regex.compile(regex.escape(text or pattern), flags)


NO_HIGHLIGHTS = Highlighter((), any_case=False)


def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True, "maxNesting": 20}).enable(
        ["table", "strikethrough"]
    )
    parser.disable(["image", "reference", "entity"])  # an image becomes a link; the others would hide text
    parser.validateLink = is_web_address  # type: ignore[method-assign,assignment]

    def rule(name: str, form: str) -> None:
        parser.add_render_rule(
            name, lambda _, tokens, at, __, marks: form.format(marks["by"].marked(tokens[at].content))
        )

    rule("text", "{}")
    rule("code_inline", "<code>{}</code>")
    rule("fence", "<pre><code>{}</code></pre>")
    rule("code_block", "<pre><code>{}</code></pre>")
    link = '<a href="{0}" title="{0}" target="_blank" rel="noopener noreferrer">'
    parser.add_render_rule(
        "link_open", lambda _, tokens, at, *__: link.format(escape(tokens[at].attrs["href"]))
    )
    for cell in ("th", "td"):  # their alignment is an inline style, which the page's policy forbids
        rule(f"{cell}_open", f"<{cell}>")
    return parser


_MARKDOWN = _parser()


def as_markdown(text: str, highlighter: Highlighter = NO_HIGHLIGHTS) -> Markup:
    if len(text) > LONGEST_MARKDOWN:
        return as_raw(text, highlighter)
    return Markup(f'<div class="markdown" dir="auto">{_MARKDOWN.render(text, {"by": highlighter})}</div>')


def as_raw(text: str, highlighter: Highlighter = NO_HIGHLIGHTS) -> Markup:
    return _raw(highlighter.marked(text))


def _raw(html: str) -> Markup:
    return Markup(f'<div class="raw" dir="auto">{html}</div>')


@lru_cache(maxsize=256)
def as_diff(a: str, b: str, *, shared: bool) -> tuple[Markup, Markup]:
    """Marks the words that only one side has or, with `shared`, those that both have."""
    pieces = [_PIECES.findall(text[:_LONGEST_DIFF]) for text in (a, b)]
    one, other = ([piece.strip() for piece in side] for side in pieces)
    html = ["", ""]
    for kind, *edges in SequenceMatcher(None, one, other, autojunk=len(one) > 600).get_opcodes():
        for side, tag in enumerate(("del", "ins")):
            text = escape("".join(pieces[side][edges[2 * side] : edges[2 * side + 1]]))
            tag = ("u" if kind == "equal" else "") if shared else "" if kind == "equal" else tag
            html[side] += f"<{tag}>{text}</{tag}>" if tag and text else str(text)
    rest = (
        f"\n[Not compared from here on]\n{escape(x[_LONGEST_DIFF:])}" * (len(x) > _LONGEST_DIFF)
        for x in (a, b)
    )
    return _raw(html[0] + next(rest)), _raw(html[1] + next(rest))
