"""Reads one cell as a prompt, references, tags, a label or images."""

import ast
import json
import re
import unicodedata
import warnings
from pathlib import Path
from typing import Any

from bakeoff.core import Image, Label, Message
from bakeoff.formats import limits
from bakeoff.formats.images import image_of
from bakeoff.formats.source import excerpt
from bakeoff.formats.values import CellError, as_text, is_blank, json_text, number, plain

_SPELLINGS: dict[Label, str] = {
    "A>B": "a>b a>>b b<a b<<a a model_a response_a",
    "B>A": "b>a b>>a a<b a<<b b model_b response_b",
    "A=B": "a=b b=a tie tie(bothbad)",
}
_LABELS = {spelling: label for label, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_ROLES = {
    **{role: role for role in ("system", "user", "assistant", "tool")},
    "developer": "system",
    "human": "user",
    "ai": "assistant",
    "model": "assistant",
    "function": "tool",
}
_TEXT_PARTS = ("text", "input_text", "output_text")
_IMAGE_PARTS = ("image_url", "input_image", "image")
_LIST_START = re.compile(r"""\s*\[\s*["'{\]\d-]""")
_PYTHON_CHARACTERS = 200_000  # Python's own parser takes hundreds of bytes a character


def list_in(cell: Any, python: bool = True) -> list[Any] | None:
    """The list that a cell is, or spells in JSON, or (as pandas writes one to CSV) in Python."""
    if isinstance(cell, list):
        return cell
    if not isinstance(cell, str) or not _LIST_START.match(cell) or not cell.rstrip().endswith("]"):
        return None
    if sum(map(cell.count, ",[{")) > limits.ROW_VALUES:
        return None
    try:
        try:
            value = json.loads(cell, parse_float=number)
        except json.JSONDecodeError:
            if not python or len(cell) > _PYTHON_CHARACTERS:
                return None
            with warnings.catch_warnings(action="ignore"):
                value = ast.literal_eval(cell.strip())
        return plain(value) if isinstance(value, list) else None
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def prompt_of(cell: Any, folder: Path) -> str | tuple[Message, ...]:
    items = [cell] if isinstance(cell, dict) and "content" in cell else list_in(cell)
    if items and all(isinstance(item, dict) for item in items):
        # A list of people's roles is data, and a conversation with one bad turn is an error.
        if any("role" in item and "content" in item for item in items):
            return tuple(_message(item, turn, folder) for turn, item in enumerate(items, 1))
        if all(item.get("type") in _TEXT_PARTS + _IMAGE_PARTS for item in items):
            text, images = _content(items, folder)
            return (Message("user", text, images),) if images else text
    return as_text(cell) or ""


def _message(item: dict[str, Any], turn: int, folder: Path) -> Message:
    role = _ROLES.get(str(item.get("role")).strip().lower())
    if role is None:
        found = "no role" if item.get("role") is None else f"the role {excerpt(item['role'])}"
        raise CellError(f"message {turn} has {found}. Use system, user, assistant or tool.")
    calls = item.get("tool_calls")
    if item.get("content") is None and not calls:
        raise CellError(f"message {turn} has no content. Add it, or remove the message.")
    text, images = _content(item.get("content"), folder)
    return Message(role, f"{text}\n{json_text(calls)}".lstrip() if calls else text, images)


def _content(content: Any, folder: Path) -> tuple[str, tuple[Image, ...]]:
    if not isinstance(content, list):
        return as_text(content) or "", ()
    texts, images = [], []
    for part in content:
        kind = part.get("type") if isinstance(part, dict) else None
        if kind in _IMAGE_PARTS:
            if (place := _image_place(part)) is not None:  # else it stands for the row's image column
                images.append(image_of(place, folder))
        elif kind in ("input_audio", "file", "input_file", "document"):
            raise CellError(f"a message has a part of type {excerpt(kind)}. Only text and images are read.")
        else:
            texts.append(as_text(part["text"] if kind in _TEXT_PARTS and "text" in part else part) or "")
    return "\n".join(texts), tuple(images)


def _image_place(part: dict[str, Any]) -> Any:
    place = next(
        filter(None, map(part.get, ("image_url", "image", "source", "url", "path", "file_id"))), None
    )
    if isinstance(place, dict) and place.get("data"):
        return {"bytes": place["data"]}
    return place.get("url") or place if isinstance(place, dict) else place


def references_of(cell: Any, text_only: bool) -> tuple[str, ...]:
    """A list is several references. So is a JSON list of texts, where the format has no lists."""
    if text_only and isinstance(cell, str):
        items = list_in(cell, python=False)
        if items and all(isinstance(item, str) for item in items):
            cell = items
    # A list of objects is one structured answer, such as a sequence of tool calls.
    several = isinstance(cell, list) and not (cell and all(isinstance(item, dict) for item in cell))
    return _texts(cell if several else [cell])


def tags_of(cell: Any) -> tuple[str, ...]:
    items = list_in(cell)
    if items is None:
        items = [cell.strip() if isinstance(cell, str) else cell]
    return tuple(unicodedata.normalize("NFC", tag) for tag in _texts(items))  # or one tag could be two slices


def _texts(items: list[Any]) -> tuple[str, ...]:
    return tuple(text for text in map(as_text, items) if text and not text.isspace())


def label_of(cell: Any) -> Label | None:
    if is_blank(cell):
        return None
    label = _LABELS.get("".join(cell.lower().split())) if isinstance(cell, str) else None
    if label is None:
        raise CellError(f"{excerpt(cell)} is not a label. Use A>B, B>A or A=B (or a, b, tie).")
    return label


def images_of(cell: Any, folder: Path) -> tuple[Image, ...]:
    items = list_in(cell)
    return tuple(
        image_of(item, folder) for item in ([cell] if items is None else items) if not is_blank(item)
    )
