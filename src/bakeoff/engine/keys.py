"""What makes two calls the same call. Changing this makes users pay again for what they have."""

import json
import pickle
from collections.abc import Collection, Iterator, Sequence
from dataclasses import fields, replace
from functools import lru_cache
from hashlib import sha256
from operator import attrgetter

from bakeoff.core import Message
from bakeoff.models.base import Request
from bakeoff.store.codec import as_json

NEVER_SENT = ("accept_cut_off", "formerly")
"""Fields of a request that only say how to find or read its reply."""

_ALWAYS = ("task", "schema", "max_tokens", "temperature", "prefer_greedy")
_settings_of = attrgetter(*_ALWAYS)


class _OtherFields:
    """Each joins the key when it is set. So none can be forgotten, and a new one changes no old key."""

    def __init__(self, kind: type[Request | Message], handled: Collection[str]) -> None:
        others = [each for each in fields(kind) if each.name not in handled]
        self._names = [each.name for each in others]
        self._defaults = tuple(each.default for each in others)
        self._values_of = attrgetter(*self._names)

    def parts(self, holder: Request | Message) -> list[bytes]:
        values = self._values_of(holder)
        if values == self._defaults:
            return []
        return [
            json.dumps([name, as_json(value)], sort_keys=True).encode()
            for name, value, default in zip(self._names, values, self._defaults, strict=True)
            if value != default
        ]


_OF_A_REQUEST = _OtherFields(Request, ("messages", *_ALWAYS, *NEVER_SENT))
_OF_A_MESSAGE = _OtherFields(Message, ("role", "content", "images"))


def call_key(identity: str, request: Request, repeat: int, side: str) -> bytes:
    heading = _heading(pickle.dumps([identity, repeat, side, _settings_of(request)]))
    parts = [heading, *_OF_A_REQUEST.parts(request)]
    for message in request.messages:
        parts += [b"message", message.role.encode(), message.content.encode("utf-8", "surrogatepass")]
        for image in message.images:
            parts += [b"image", image.media_type.encode(), image.data]
        parts += _OF_A_MESSAGE.parts(message)
    digest = sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8, "big"))
        digest.update(part)
    return digest.digest()


@lru_cache(256)
def _heading(pickled: bytes) -> bytes:
    """Most calls share theirs, and a schema is far quicker to pickle than to write as sorted JSON."""
    return json.dumps(pickle.loads(pickled), sort_keys=True).encode()


def other_keys(
    identity: str, request: Request, repeat: int, side: str, other_sides: Sequence[str], *, former_too: bool
) -> Iterator[bytes]:
    """Where a reply that serves as well may have been stored."""
    for other in dict.fromkeys(other_sides):
        if other != side:
            yield call_key(identity, request, repeat, other)
    if former_too and request.formerly:
        yield call_key(identity, _as_it_was(request), repeat, side)


def _as_it_was(request: Request) -> Request:
    first, *rest = request.messages
    text, schema = first.content, json.dumps(request.schema, default=dict)
    for now, before in request.formerly:
        text, schema = text.replace(now, before), schema.replace(now, before)
    return replace(request, messages=(replace(first, content=text), *rest), schema=json.loads(schema))
