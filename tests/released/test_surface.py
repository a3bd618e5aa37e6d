"""A program written for a release keeps working: its names, arguments, flags and routes are all there."""

import json
from pathlib import Path

import pytest
from released import surface
from support.scripted import pairs

import bakeoff
from bakeoff.extend import Message, Reply, Request, Verdict

BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


@pytest.fixture(params=sorted(Path(__file__).parent.glob("surface-*.json")), ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text())


def test_flags_options_and_routes(released):
    flags = surface.flags()
    assert {name: set(old) - set(flags[name]) for name, old in released["flags"].items()} == {
        name: set() for name in released["flags"]
    }
    assert set(released["options"]) <= set(surface.options())
    assert set(released["routes"]) <= set(surface.routes())


def takes_every_old_call(old, new):
    def required(arguments):
        return {name for name, kind, needed in arguments if needed and not kind.startswith("VAR")}

    old_order, new_order = ([name for name, kind, _ in each if kind in BY_POSITION] for each in (old, new))
    return (
        new_order[: len(old_order)] == old_order
        and {name for name, *_ in old} <= {name for name, *_ in new}
        and required(new) <= required(old)
    )


def test_names_and_their_arguments(released):
    now = surface.names()
    old = {name: arguments for name, arguments in released.items() if name.startswith("bakeoff")}
    assert old.keys() - now.keys() == set()
    assert [name for name, x in old.items() if x and not takes_every_old_call(x, now[name])] == []


class Shorter:
    """A protocol with only what the first release asked of one."""

    name = "shorter"

    async def judge(self, pair, ask):
        assert all(type(text) is str for text in (pair.first, pair.second, *pair.case.responses.values()))
        request = Request((Message("user", f"{pair.first}|{pair.second}"),))
        return await ask(request, lambda reply: Verdict(float(reply.text)))


class Counter:
    """A provider of the same age."""

    name, tasks, concurrency = "counter", frozenset({"chat"}), 2

    async def open(self):
        return "counter 1"

    async def call(self, request):
        first, bar, second = request.messages[-1].content.partition("|")
        return Reply(("1" if len(first) < len(second) else "-1") if bar else "Hi", "stop", (), 3, 1, 0.0)

    def price(self, input_tokens, output_tokens):
        return 0.0

    async def aclose(self):
        pass


def test_a_protocol_and_a_provider_that_know_only_text_still_run():
    summary = bakeoff.compare(pairs("a" * 8), b=Counter(), judge=Counter(), protocol=Shorter()).to_dict()
    assert (summary["wins_b"], summary["failed"], summary["calls"]["made"]) == (8, 0, 8 + 2)
