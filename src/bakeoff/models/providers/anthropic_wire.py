"""Anthropic's request and reply bodies. Pure functions."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from bakeoff.core import Cause, Message
from bakeoff.core.text import well_formed
from bakeoff.models.base import CallError, Finish, Reply, Request
from bakeoff.models.providers.faults import reading
from bakeoff.models.providers.prices import PriceList
from bakeoff.models.providers.remote import count, encoded, present, split_system

DEFAULT_MAX_TOKENS = 8192
_FINISH: Mapping[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "refusal": "refusal",
}


def request_body(model: str, request: Request) -> dict[str, Any]:
    """`prefer_greedy` goes unmet: the current API has no temperature."""
    system, turns = split_system(request)
    body = present(
        model=model,
        max_tokens=DEFAULT_MAX_TOKENS if request.max_tokens is None else request.max_tokens,
        system=system,
        messages=[_turn(turn) for turn in turns],
        temperature=request.temperature,
    )
    if request.schema is not None:
        from anthropic import transform_schema  # moves limits that the API refuses into descriptions

        with suppress(ValueError):
            schema = transform_schema(dict(request.schema))
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    return body


def request_headers(request: Request) -> dict[str, str]:
    """Only the older version of the API takes a temperature."""
    return {} if request.temperature is None else {"anthropic-version": "2023-06-01"}


def _turn(message: Message) -> dict[str, Any]:
    role = "assistant" if message.role == "assistant" else "user"
    if not message.images:
        return {"role": role, "content": message.content}
    blocks: list[dict[str, Any]] = [
        {
            "type": "image",
            "source": {"type": "base64", "media_type": image.media_type, "data": encoded(image)},
        }
        for image in message.images
    ]
    if message.content:
        blocks.append({"type": "text", "text": message.content})
    return {"role": role, "content": blocks}


def read_reply(body: Any, prices: PriceList) -> Reply:
    """Raises CallError for an error inside the body, or a body of the wrong form."""
    with reading(body):
        reason = body.get("stop_reason")
        if reason == "schema_enforcement_failed":
            raise CallError(Cause.SERVER, "The server could not hold the reply to the schema.")
        text = "".join(block["text"] for block in body["content"] if block["type"] == "text")
        usage = body.get("usage")
        read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
        tokens = count(usage, "input_tokens") + read + written, count(usage, "output_tokens")
        cost = prices.cost(*tokens, read, written)
        return Reply(well_formed(text, "?"), _FINISH.get(reason, "stop"), (), *tokens, cost)
