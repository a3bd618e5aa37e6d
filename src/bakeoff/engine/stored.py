"""A reply as the workspace keeps it."""

from bakeoff.core import Usage
from bakeoff.models.base import Reply
from bakeoff.store import StoredReply


def usage_of(reply: Reply, seconds: float) -> Usage:
    return Usage(1, reply.input_tokens, reply.output_tokens, reply.cost, seconds)


def to_store(reply: Reply, seconds: float) -> StoredReply:
    return {
        "text": reply.text,
        "finish": reply.finish,
        "values": reply.values,
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "cost": reply.cost,
        "seconds": round(seconds, 4),
    }


def restore(stored: StoredReply) -> tuple[Reply, Usage]:
    seconds = stored.pop("seconds")
    reply = Reply(**{**stored, "values": tuple(stored["values"])})
    return reply, usage_of(reply, seconds)
