"""What a run has spent, and the hard caps on it."""

import asyncio
from dataclasses import replace

from bakeoff.core import InputError, Usage
from bakeoff.core.spending import Calls, Cost, Spending, Tokens
from bakeoff.core.text import count
from bakeoff.engine.halt import Halt
from bakeoff.engine.settings import EngineSettings
from bakeoff.models.base import Model, Request

ROOM_UNDER_A_BUDGET = 4096
"""A reply of any length could cost anything, so under a budget every request has a limit."""
_MOST_TOKENS_PER_IMAGE = 8000
_MOST_TOKENS_OF_FRAMING = 600


class Meter:
    def __init__(self, settings: EngineSettings, halt: Halt) -> None:
        self._budget = settings.budget
        self._max_calls = settings.max_calls
        self._halt = halt
        self.fresh = Usage()
        self.reused = Usage()
        self._sent = 0
        self._in_flight = 0
        self._committed = 0.0
        """Dollars spent, plus the most that the calls in flight can cost."""
        self._settled = asyncio.Event()

    def check_priced(self, model: Model) -> None:
        if self._budget is not None and model.price(1, 1) is None:
            raise InputError(
                f"--budget cannot be kept: the price of {model.name} is unknown. Use --max-calls instead."
            )

    def bounded(self, model: Model, request: Request) -> Request:
        if self._budget is None or request.max_tokens is not None or not model.price(0, 1):
            return request
        return replace(request, max_tokens=ROOM_UNDER_A_BUDGET)

    async def reserve(self, model: Model, request: Request, price_share: float) -> float | None:
        """Set aside the most that a call can cost. None if it must not be made."""
        worst = 0.0 if self._budget is None else price_share * _worst_cost(model, request)
        while not self._halt:
            if self._max_calls is not None and self._sent >= self._max_calls:
                self._halt.stop("max_calls", f"It reached its cap of {count(self._max_calls, 'call')}.")
            elif self._budget is None or self._committed + worst <= self._budget:
                self._sent += 1
                self._in_flight += 1
                self._committed += worst
                return worst
            elif self._in_flight:
                self._settled.clear()
                await self._settled.wait()
            else:
                self._halt.stop(
                    "budget",
                    f"The next call could cost up to ${worst:.4f}, which is more than is left of the "
                    f"budget of ${self._budget:g}.",
                )
        return None

    def settle(self, reserved: float, cost: float | None) -> None:
        """End a reservation. A call whose cost is unknown counts at its worst."""
        self._in_flight -= 1
        if cost is not None:
            self._committed += cost - reserved
        self._settled.set()

    def spending(self) -> Spending:
        fresh, reused = self.fresh, self.reused
        return Spending(
            Calls(fresh.calls, reused.calls, errors=self._sent - self._in_flight - fresh.calls),
            Tokens(fresh.input_tokens + reused.input_tokens, fresh.output_tokens + reused.output_tokens),
            Cost(fresh.cost, reused.cost),
        )


def _worst_cost(model: Model, request: Request) -> float:
    # No tokenizer makes more than one token of a byte.
    most_input = _MOST_TOKENS_OF_FRAMING + sum(
        len(message.content.encode()) + _MOST_TOKENS_PER_IMAGE * len(message.images)
        for message in request.messages
    )
    return model.price(most_input, request.max_tokens or 0) or 0.0
