"""Putting a pair to a judge, in both orders. Compare, rank and audit all do it here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

from bakeoff.core import Case, Cause, Failure, InputError, Judgment, Usage
from bakeoff.engine import Engine
from bakeoff.engine.streaming import together
from bakeoff.jobs.scoring import THRESHOLD, sign
from bakeoff.judges.pairwise import Ask, Pair, PairwiseProtocol
from bakeoff.judges.rubric import criteria_text
from bakeoff.models import Model, Reply, Request

T = TypeVar("T")
Repeats = int | Literal["auto"]

EXTRA_ROUNDS = 2
"""Under `auto`, where the two orders disagree."""


def checked_repeats(repeats: int | str) -> Repeats:
    if repeats == "auto":
        return "auto"
    if not str(repeats).isdecimal() or int(repeats) < 2 or int(repeats) % 2:
        raise InputError(
            f"--repeats {repeats}: give `auto`, or the total of calls a pair as an even number from 2, "
            "so that both orders are asked equally."
        )
    return int(repeats)


@dataclass(frozen=True, slots=True)
class Asker:
    """A model with the user's settings for judging."""

    model: Model
    temperature: float | None = None
    max_tokens: int | None = None

    def bind(self, engine: Engine, usage: Usage, repeat: int = 0, *, certain: bool = True) -> Ask:
        async def ask(request: Request, read: Callable[[Reply], T | Failure]) -> T | Failure:
            if request.task in ("chat", "complete") and (self.temperature is not None or self.max_tokens):
                request = replace(
                    request,
                    temperature=request.temperature if self.temperature is None else self.temperature,
                    prefer_greedy=request.prefer_greedy and self.temperature is None,
                    max_tokens=request.max_tokens or self.max_tokens,
                )
            return await engine.ask(self.model, request, read, repeat=repeat, usage=usage, certain=certain)

        return ask


@dataclass(frozen=True)
class Judge:
    name: str
    """The model's name, made distinct where a job has it twice."""
    asker: Asker
    protocol: PairwiseProtocol
    criteria: str | None = None
    """As the user gave them: words, or a built-in metric's name."""

    @cached_property
    def _criteria_text(self) -> str | None:
        return self.criteria and criteria_text(self.criteria)

    @property
    def model(self) -> Model:
        return self.asker.model

    @property
    def order_free(self) -> bool:
        return getattr(self.protocol, "order_free", False)

    def check(self, case: Case) -> None:
        """Raise now what would go wrong with this case after calls had been paid for."""
        if check := getattr(self.protocol, "check", None):
            check(Pair(case, "", "", self._criteria_text))

    async def judge(self, engine: Engine, case: Case, a: str, b: str, repeats: Repeats) -> list[Judgment]:
        """Round by round, A first and then B first."""
        if self.order_free:
            return [await self.once(engine, case, a, b, swapped=None)]
        first_rounds = 1 if repeats == "auto" else repeats // 2
        judgments = await self._rounds(engine, case, a, b, range(first_rounds))
        if repeats == "auto":
            one, other = (judgment.score for judgment in judgments)
            unknown = one is None or other is None
            if engine.plan if one is None or other is None else sign(one) != sign(other):
                judgments += await self._rounds(engine, case, a, b, range(1, 1 + EXTRA_ROUNDS), not unknown)
        return judgments

    async def _rounds(
        self, engine: Engine, case: Case, a: str, b: str, rounds: range, certain: bool = True
    ) -> list[Judgment]:
        return await together(
            self.once(engine, case, a, b, swapped=swapped, repeat=repeat, certain=certain)
            for repeat in rounds
            for swapped in (False, True)
        )

    async def once(
        self,
        engine: Engine,
        case: Case,
        a: str,
        b: str,
        *,
        swapped: bool | None,
        repeat: int = 0,
        certain: bool = True,
    ) -> Judgment:
        usage = Usage()
        first, second = (b, a) if swapped else (a, b)
        pair = Pair(case, first, second, self._criteria_text)
        verdict = await self.protocol.judge(pair, self.asker.bind(engine, usage, repeat, certain=certain))
        if not isinstance(verdict, Failure) and not -1.5 <= verdict.score <= 1.5:
            verdict = Failure(
                Cause.UNREADABLE, f"The score {verdict.score} is off the scale.", verdict.rationale
            )
        if isinstance(verdict, Failure):
            return Judgment(self.name, failure=verdict, swapped=swapped, repeat=repeat, usage=usage)
        return Judgment(
            self.name,
            score=0.0 - verdict.score if swapped else float(verdict.score),
            swapped=swapped,
            repeat=repeat,
            verdict=verdict.text,
            rationale=verdict.rationale,
            reasons=verdict.reasons,
            usage=usage,
            fields=verdict.fields,
        )


async def judge_by_all(
    judges: Sequence[Judge], engine: Engine, case: Case, a: str, b: str, repeats: Repeats
) -> list[Judgment]:
    if len(judges) == 1:
        return await judges[0].judge(engine, case, a, b, repeats)
    panel = await together(judge.judge(engine, case, a, b, repeats) for judge in judges)
    return [judgment for each in panel for judgment in each]


def judges_signature(judges: Sequence[Judge], repeats: Repeats | None = None) -> dict[str, Any]:
    """One value each for a single judge, and lists for several."""
    parts: dict[str, list[Any]] = {
        "judge": [judge.model.name for judge in judges],
        "protocol": [judge.protocol.name for judge in judges],
        "prompt_hash": [getattr(judge.protocol, "digest", None) for judge in judges],
    }
    return {
        **{name: values[0] if len(judges) == 1 else values for name, values in parts.items()},
        "criteria": judges[0].criteria,
        "repeats": None if all(judge.order_free for judge in judges) else repeats,
        "threshold": THRESHOLD,
    }
