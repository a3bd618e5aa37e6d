"""The engine on a clock that jumps over every wait, so that hours of retries take milliseconds."""

import asyncio
import inspect
import random
import selectors

from bakeoff.core import Cause, Message
from bakeoff.engine import Engine, EngineSettings
from bakeoff.engine.streaming import for_each
from bakeoff.models import CallError, Reply, Request
from bakeoff.store import Workspace


class _Clock(selectors.SelectSelector):
    now = 1000.0

    def select(self, timeout=None):
        assert timeout is not None, "every task is waiting for ever"
        self.now += timeout + 1e-9
        return []


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._clock = _Clock()
        super().__init__(self._clock)

    def time(self):
        return self._clock.now


def run(work):
    random.seed(0)  # the jitter of retries
    with asyncio.Runner(loop_factory=_Loop) as runner:
        return runner.run(work)


def now():
    return asyncio.get_running_loop().time()


class Scripted:
    """A model whose `respond(request)`, sync or async, gives a text, a Reply or a CallError."""

    name = "scripted"
    tasks = frozenset({"chat"})

    def __init__(self, respond, *, identity="scripted", concurrency=16):
        self.respond, self.identity, self.concurrency = respond, identity, concurrency
        self.requests, self.times = [], []
        self.in_flight = self.peak = 0

    async def open(self):
        return self.identity

    async def call(self, request):
        self.requests.append(request)
        self.times.append(now())
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            outcome = self.respond(request)
            outcome = await outcome if inspect.isawaitable(outcome) else outcome
        finally:
            self.in_flight -= 1
        if isinstance(outcome, CallError):
            raise outcome
        return Reply(outcome) if isinstance(outcome, str) else outcome

    def price(self, input_tokens, output_tokens):
        return None

    async def aclose(self):
        pass


def limited(limit, hint, latency, seed=0):
    """A model behind a rate limit. Replies take about `latency` seconds, and refusals a tenth of that."""
    rng = random.Random(seed)
    phase = rng.uniform(0, 60)

    async def respond(request):
        wait = limit.refusal(now() + phase)
        await asyncio.sleep(latency * rng.uniform(0.8, 1.2) * (1 if wait is None else 0.1))
        return "ok" if wait is None else CallError(Cause.RATE_LIMIT, "Slow down.", hint(wait))

    return Scripted(respond)


def ask_all(model, questions, read=lambda reply: reply.text, *, keep=False, **settings):
    """Each question's outcome, the engine, and the seconds taken. `keep` uses the workspace on disk."""
    if isinstance(questions, int):
        questions = [f"q{number}" for number in range(questions)]
    outcomes = [None] * len(questions)

    async def main():
        with Workspace(create=keep) as workspace:
            async with Engine(workspace, EngineSettings(**settings)).using([model]) as engine:

                async def ask(numbered):
                    position, question = numbered
                    request = Request((Message("user", question),)) if isinstance(question, str) else question
                    outcomes[position] = await engine.ask(model, request, read)

                started = now()
                await for_each(enumerate(questions), ask, 4 * engine.concurrency)
                return outcomes, engine, now() - started

    return run(main())
