"""Keeps a small model to a schema, which CTranslate2 cannot enforce."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bakeoff.core import Message
from bakeoff.models.base import Request


def with_form(request: Request) -> tuple[Message, ...]:
    """Its messages, ending in a blank reply to fill in. Told in words alone, the model mangles a list."""
    *earlier, last = request.messages
    if request.schema is None:
        return request.messages
    text = f"{last.content}\n\nReply in this form:\n{_blank(request.schema)}"
    return (*earlier, replace(last, content=text))


def _blank(schema: Mapping[str, Any]) -> str:
    if schema.get("type") == "object":
        keys = (f"{json.dumps(key)}: {_blank(each)}" for key, each in schema.get("properties", {}).items())
        return f"{{{', '.join(keys)}}}"
    if schema.get("type") == "array":
        return f"[{_blank(schema.get('items', {}))}]"
    return '"..."' if schema.get("type") == "string" else "..."


class ObjectEnd:
    """Finds where a JSON object closes. Past it, a small model may ramble for as long as it is allowed."""

    def __init__(self) -> None:
        self.reached = False
        self._depth = 0
        self._in_string = self._escaped = False

    def read(self, piece: str) -> None:
        for character in piece:
            if self._in_string:
                self._in_string = self._escaped or character != '"'
                self._escaped = not self._escaped and character == "\\"
            elif character == '"':
                self._in_string = self._depth > 0
            elif character == "{":
                self._depth += 1
            elif character == "}" and self._depth:
                self._depth -= 1
                self.reached = self.reached or not self._depth
