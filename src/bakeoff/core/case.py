"""One row of a user's table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Label = Literal["A>B", "B>A", "A=B"]


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str
    """Such as `image/png`."""
    data: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    """`system`, `user`, `assistant` or `tool`."""
    content: str
    images: tuple[Image, ...] = ()


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    """The table's own id, or else the row's number from 1. Not necessarily unique."""
    prompt: str | tuple[Message, ...]
    responses: Mapping[str, str | None] = field(default_factory=dict)
    """By system: `a` and `b` in a comparison. None is a missing answer; "" is an empty one."""
    references: tuple[str, ...] = ()
    """Right answers, any of which will do."""
    context: str | None = None
    label: Label | None = None
    tags: tuple[str, ...] = ()
    images: tuple[Image, ...] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)
    """Every other column under its own name, as JSON values."""

    @property
    def prompt_text(self) -> str:
        """The prompt as one text; a conversation becomes a transcript."""
        if isinstance(self.prompt, str):
            return self.prompt
        return "\n\n".join(f"{turn.role.capitalize()}: {turn.content}" for turn in self.prompt)

    @property
    def messages(self) -> tuple[Message, ...]:
        """The prompt as a conversation, with the case's images on its last turn."""
        if isinstance(self.prompt, str):
            return (Message("user", self.prompt, self.images),)
        *earlier, last = self.prompt
        return (*earlier, Message(last.role, last.content, last.images + self.images))
