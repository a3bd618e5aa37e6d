"""What a pairwise protocol is: one small class that turns two responses into a verdict."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from bakeoff.core import Case, Failure
from bakeoff.models.base import Reply, Request

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Pair:
    """Two responses in the order that the judge is to see them."""

    case: Case
    first: str
    second: str
    criteria: str | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    score: float
    """From +1.5, the first response is much better, to -1.5."""
    text: str = ""
    """The verdict as the judge gave it."""
    rationale: str = ""
    reasons: tuple[str, ...] = ()
    fields: dict[str, Any] = field(default_factory=dict)


class Ask(Protocol):
    """Sends a request to the judge's model, with caching and retries, and gives what `read` makes of it."""

    def __call__(self, request: Request, read: Callable[[Reply], T | Failure]) -> Awaitable[T | Failure]: ...


class PairwiseProtocol(Protocol):
    """Optional attributes: `order_free` (True if one call settles both orders), `task` (what the model must
    do; `chat` by default), `digest` (of its prompt, for the run's signature), `uses` (the placeholders that
    reach the model), and `check(pair)`, which raises InputError for a pair that it cannot judge."""

    @property
    def name(self) -> str: ...

    async def judge(self, pair: Pair, ask: Ask) -> Verdict | Failure: ...
