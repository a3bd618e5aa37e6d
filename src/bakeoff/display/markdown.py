"""Blocks as GitHub-flavoured Markdown, fit for a pull request."""

import re
from collections.abc import Iterable, Sequence

from bakeoff.display.blocks import Block, Example, Examples, Facts, Headline, Note, Split, Table
from bakeoff.display.plain import inert, one_line

_MARKUP = re.compile(r"[\\`*_\[\]<>|~#&$!]|^[-+=]|(?<=^\d)[.)](?= )|:(?=//)|(?<=www)\.")


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_write, blocks))) + "\n"


def _text(text: object) -> str:
    escaped = _MARKUP.sub(
        lambda match: "\\" + match[0], one_line(f"{text:,}" if isinstance(text, int) else text)
    )
    # A backslash does not stop GitHub from notifying @someone; an invisible joiner does.
    return re.sub(r"(?<!\w)@(?=\w)", "@\u2060", escaped)


def _write(block: Block) -> str:
    match block:
        case Headline():
            return f"## {_text(block.text)}\n\n{_text(block.detail)}".rstrip()
        case Note():
            return f"> **Warning:** {_text(block.text)}" if block.warning else _text(block.text)
        case Split():
            return _table([part.label for part in block.parts], [[part.count for part in block.parts]])
        case Facts():
            items = "\n".join(f"- **{_text(label)}:** {_text(value)}" for label, value in block.items)
            return f"### {_text(block.title)}\n\n{items}"
        case Table():
            table = _table(block.columns, block.rows)
            return f"### {_text(block.title)}\n\n{table}\n\n{_text(block.caption)}".rstrip()
        case Examples():
            examples = "\n\n".join(map(_example, block.items))
            return f"### {_text(block.title)}\n\n<details><summary>Show</summary>\n\n{examples}\n\n</details>"
    return ""


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [list(map(_text, columns)), ["---"] * len(columns), *(list(map(_text, row)) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _example(example: Example) -> str:
    parts = [f"#### {_text(example.title)}", _fenced(example.prompt)]
    for passage in (*example.responses, *example.remarks):
        parts += [f"**{_text(passage.title)}**", _fenced(passage.text)]
    return "\n\n".join(parts)


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{inert(text)}\n{fence}"
