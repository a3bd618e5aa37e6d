"""A reply as the workspace keeps it."""

import msgspec

from bakeoff.core import Response, ToolCall, Usage
from bakeoff.models.base import Reply
from bakeoff.store import StoredReply
from bakeoff.store.codec import as_json


def usage_of(reply: Reply) -> Usage:
    return Usage(1, reply.input_tokens, reply.output_tokens, reply.cost, reply.seconds or 0.0)


def to_store(reply: Reply) -> StoredReply:
    stored = {
        "text": reply.text,
        "finish": reply.finish,
        "values": reply.values,
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "cost": reply.cost,
        "seconds": reply.seconds or 0,
    }
    if reply.tool_calls:
        stored["tool_calls"] = as_json(reply.tool_calls)
    if reply.response:
        stored["response"] = as_json(reply.response)
    if reply.detail:
        stored["detail"] = reply.detail
    return stored


def restore(stored: StoredReply) -> Reply:
    stored["seconds"] = stored["seconds"] or None  # a batch's reply has 0
    stored["values"] = tuple(stored["values"])
    if "tool_calls" in stored:
        stored["tool_calls"] = msgspec.convert(stored["tool_calls"], tuple[ToolCall, ...])
    if "response" in stored:
        stored["response"] = msgspec.convert(stored["response"], Response)
    return Reply(**stored)
