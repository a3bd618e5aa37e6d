"""The types that your own protocol or provider needs."""

from bakeoff.core import Case, Cause, Failure, Message, ToolCall
from bakeoff.judges.pairwise import Ask, Pair, PairwiseProtocol, Verdict
from bakeoff.models.base import CallError, Model, Reply, Request

__all__ = [
    "Ask",
    "CallError",
    "Case",
    "Cause",
    "Failure",
    "Message",
    "Model",
    "Pair",
    "PairwiseProtocol",
    "Reply",
    "Request",
    "ToolCall",
    "Verdict",
]
