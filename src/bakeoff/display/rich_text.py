"""Models' Markdown as HTML that runs, loads and links to nothing."""

import re
from functools import cache
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from bakeoff.core.text import well_formed

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_BOLD = re.compile(r"(?<![\w)\]])\*\*(?=\S)([^*]+)\*\*")


def bolded(line: str) -> Markup:
    """A line cut out of a response. Other Markdown needs the lines around it, and stays as written."""
    return Markup(_BOLD.sub(r"<b>\1</b>", str(escape(line))))


def rendered(text: str) -> Markup:
    return Markup(_parser().render(well_formed(text)))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    # Links and images stay as they were written, address and all. So does "&amp;".
    return parser.disable(["link", "image", "autolink", "reference", "entity"])
