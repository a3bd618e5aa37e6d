"""A reward model scores each response by itself, and the higher score wins."""

import asyncio
import math
from dataclasses import dataclass, replace

from bakeoff.core import Case, Cause, Failure, Message
from bakeoff.judges.pairwise import Ask, Pair, Verdict
from bakeoff.models.base import Reply, Request


@dataclass(frozen=True)
class RewardModel:
    name = "reward_model"
    task = "score"
    order_free = True
    uses = frozenset({"context"})

    async def judge(self, pair: Pair, ask: Ask) -> Verdict | Failure:
        first, second = await asyncio.gather(
            *(ask(_request(pair.case, response), _reward) for response in (pair.first, pair.second))
        )
        if isinstance(first, Failure):
            return first
        if isinstance(second, Failure):
            return second
        score = (first > second) - (first < second)
        text = ("A=B", "A>B", "B>A")[score]
        rationale = f"Rewards: A {first:.6g}, B {second:.6g}."
        return Verdict(float(score), text, rationale, fields={"scores": [first, second]})


def _request(case: Case, response: str) -> Request:
    *earlier, last = case.messages
    if case.context:
        last = replace(last, content=f"{case.context}\n\n{last.content}")
    return Request((*earlier, last, Message("assistant", response)), task="score")


def _reward(reply: Reply) -> float | Failure:
    if reply.values and math.isfinite(reply.values[0]):
        return reply.values[0]
    return Failure(Cause.UNREADABLE, "The reply holds no reward.", reply.text or str(list(reply.values)))
