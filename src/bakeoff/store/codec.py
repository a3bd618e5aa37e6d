"""The stored form of cases and judgments. Keys may be added; none may change its meaning."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable
from typing import Any

from bakeoff.core import Case, Cause, Failure, Image, Judgment, Message, Usage


def encode_case(case: Case) -> str:
    prompt: Any = case.prompt
    if not isinstance(prompt, str):
        prompt = [[turn.role, turn.content, _encode_images(turn.images)] for turn in prompt]
    return json.dumps(
        {
            "id": case.id,
            "prompt": prompt,
            "responses": dict(case.responses),
            "references": case.references,
            "context": case.context,
            "label": case.label,
            "tags": case.tags,
            "images": _encode_images(case.images),
            "fields": dict(case.fields),
        }
    )


def decode_case(text: str) -> Case:
    body = json.loads(text)
    prompt = body["prompt"]
    if not isinstance(prompt, str):
        prompt = tuple(Message(role, content, _decode_images(images)) for role, content, images in prompt)
    return Case(
        id=body["id"],
        prompt=prompt,
        responses=body["responses"],
        references=tuple(body["references"]),
        context=body["context"],
        label=body["label"],
        tags=tuple(body["tags"]),
        images=_decode_images(body["images"]),
        fields=body["fields"],
    )


def encode_judgments(judgments: Iterable[Judgment]) -> str:
    return json.dumps([judgment.to_dict() for judgment in judgments])


def decode_judgments(text: str) -> tuple[Judgment, ...]:
    return tuple(_decode_judgment(body) for body in json.loads(text))


def _decode_judgment(body: dict[str, Any]) -> Judgment:
    if failure := body["failure"]:
        body["failure"] = Failure(Cause(failure["cause"]), failure["message"], failure["raw"])
    body["reasons"] = tuple(body["reasons"])
    body["usage"] = Usage(**body["usage"])
    return Judgment(**body)


def _encode_images(images: Iterable[Image]) -> list[list[str]]:
    return [[image.media_type, b64encode(image.data).decode()] for image in images]


def _decode_images(images: list[list[str]]) -> tuple[Image, ...]:
    return tuple(Image(media_type, b64decode(data)) for media_type, data in images)
