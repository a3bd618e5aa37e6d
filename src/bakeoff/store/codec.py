"""Declared types as JSON text, and back. A stored key may be added; none may change its meaning."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgspec

from bakeoff.core import Cause, Failure, Judgment, Usage

T = TypeVar("T")


def encode(value: object) -> str:
    # The standard library writes the text: msgspec refuses half of a surrogate pair, which a reply can hold.
    return json.dumps(msgspec.to_builtins(value, enc_hook=_built_in))


def encode_finite(value: object) -> str:
    """Five times as quick as `encode`, for a value whose numbers are finite: any other would become null."""
    try:
        return _ENCODER.encode(value).decode()
    except UnicodeEncodeError:
        return encode(value)


def decode(text: str, kind: type[T]) -> T:
    return msgspec.convert(parse(text), kind)


def parse(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:  # what only `json` writes: NaN, infinity, or half of a surrogate pair
        return json.loads(text)


def as_json(value: object) -> Any:
    """The value as it would be read back from a JSON file."""
    return json.loads(encode(value))


def _built_in(value: Any) -> object:
    if isinstance(value, str):
        return str.__str__(value)
    return dict(value) if isinstance(value, Mapping) else value.tolist()  # NumPy's numbers


_ENCODER = msgspec.json.Encoder(enc_hook=_built_in)


def encode_judgments(judgments: Sequence[Judgment]) -> str:
    if any(judgment.fields for judgment in judgments):  # a plug-in may put any number there
        return json.dumps([judgment.to_dict() for judgment in judgments])
    return encode_finite(judgments)


def decode_judgments(text: str) -> tuple[Judgment, ...]:
    """Types go unchecked, since a plug-in's verdict is stored as it was given."""
    return tuple(_decode_judgment(body) for body in parse(text))


def _decode_judgment(body: Any) -> Judgment:
    if failure := body["failure"]:
        body["failure"] = Failure(Cause(failure["cause"]), failure["message"], failure["raw"])
    body["reasons"] = tuple(body["reasons"])
    body["usage"] = Usage(**body["usage"])
    return Judgment(**body)
