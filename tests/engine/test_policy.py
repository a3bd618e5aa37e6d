"""Retries, caps and pacing, on a clock that skips the waiting."""

import asyncio

import pytest
from support.limits import HINTS, FixedWindow, SlidingWindow, TokenBucket
from support.virtual_time import Scripted, ask_all, limited

from bakeoff.core import Cause, Failure
from bakeoff.models import CallError, Reply


@pytest.mark.parametrize("hint", HINTS)
@pytest.mark.parametrize(
    "make_limit",
    [
        lambda: TokenBucket(50, 10),
        lambda: TokenBucket(5, 5),
        lambda: TokenBucket(20, 100),
        lambda: FixedWindow(40, 1),
        lambda: SlidingWindow(40, 1),
    ],
)
def test_a_hidden_rate_limit_is_found(make_limit, hint):
    limit = make_limit()
    model = limited(limit, HINTS[hint], latency=0.05)
    outcomes, _, seconds = ask_all(model, 2000)
    assert outcomes == ["ok"] * 2000
    assert (2000 - limit.burst) / seconds >= 0.9 * limit.rate
    assert len(model.requests) - 2000 < 0.05 * len(model.requests)


@pytest.mark.parametrize(
    ("error", "most_seconds"),
    [
        (CallError(Cause.AUTH, "no"), 1),
        (CallError(Cause.QUOTA, "no"), 1),
        (CallError(Cause.RATE_LIMIT, "no", 80_000), 1),
        (CallError(Cause.REJECTED, "no"), 1),
        (CallError(Cause.SERVER, "no"), 10),
    ],
)
def test_a_run_in_which_every_call_fails_stops_quickly(error, most_seconds):
    model = Scripted(lambda request: error)
    outcomes, engine, seconds = ask_all(model, 5000)
    assert all(isinstance(each, Failure) for each in outcomes)
    assert (bool(engine.halt.reason), seconds < most_seconds, len(model.requests) < 400) == (True, True, True)


def test_a_call_that_never_returns_times_out_and_the_rest_is_kept():
    async def respond(request):
        await asyncio.sleep(1e9 if request.messages[0].content == "q3" else 1)
        return "ok"

    outcomes, engine, _ = ask_all(Scripted(respond), 5)
    assert ([getattr(each, "cause", each) for each in outcomes], engine.halt.reason) == (
        ["ok"] * 3 + [Cause.TIMEOUT, "ok"],
        None,
    )


def test_a_cut_off_reply_gets_more_room_and_equal_calls_are_paid_once():
    model = Scripted(
        lambda request: "whole" if request.max_tokens else Reply("half", "length", output_tokens=1000)
    )
    assert ask_all(model, ["q", "q"])[0] == ["whole"] * 2
    assert [request.max_tokens for request in model.requests] == [None, 4000]
