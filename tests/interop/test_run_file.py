"""A run handed to a teammate as one file."""

import json
from pathlib import Path

import pytest
from support.command import run
from support.scripted import fair, pairs, reply

import bakeoff


def with_reasons(prompt):
    return reply(json.loads(fair(prompt))["verdict"], "Weighed.", ["is of higher quality"])


def shown(name):
    result = bakeoff.load(name)
    return result.to_dict(), list(result.records())


@pytest.fixture
def elsewhere(monkeypatch, tmp_path):
    return lambda name: monkeypatch.setenv("BAKEOFF_HOME", str(tmp_path / name))


def test_it_arrives_whole_and_labels_can_come_back(elsewhere):
    options = {"name": "v2", "name_b": "new", "criteria": ["tone", "facts"], "gate": ["tone:better"]}
    result = bakeoff.compare(pairs("abbb=" * 4), judge=with_reasons, **options)
    result.labels.add(0, 1.0, "random")
    result.on(1).labels.add(1, 0.0, "picked")
    assert run("export", "v2", "-o", "v2.bakeoff").status == 0
    sent = shown("v2")
    assert (sent[0]["human"]["labels"], bool(sent[0]["reasons"]), len(sent[0]["gates"])) == (1, True, 1)

    elsewhere("teammate")
    assert run("import", "v2.bakeoff").status == 0
    assert shown("v2") == sent
    assert bakeoff.load("v2").on(1).to_dict()["human"]["labels"] == 1
    bakeoff.load("v2").labels.add(2, 0.0, "random")
    run("export", "v2", "-o", "back.bakeoff")

    elsewhere("workspace")
    for _ in range(2):
        assert run("import", "back.bakeoff", "--json").json["human"]["labels"] == 2
    assert len(run("runs", "--json").json) == 1


def test_it_holds_nothing_of_other_runs():
    judge = bakeoff.cached(lambda prompt: reply("tie", "A SECRET."), name="judge", version="1")
    bakeoff.compare([{**pairs("a")[0], "prompt": "SECRET"}], judge=judge)
    bakeoff.score([{"response": "x", "reference": "x"}], metric="exact_match").export("run.bakeoff")
    assert b"SECRET" not in Path("run.bakeoff").read_bytes()


def test_a_file_that_was_cut_short_stores_nothing(elsewhere):
    path = bakeoff.compare(pairs("ab" * 50), judge=fair).export("run.bakeoff")
    path.write_bytes(path.read_bytes()[:20_000])
    elsewhere("teammate")
    ran = run("import", path)
    assert (ran.status, run("runs", "--json").json) == (2, [])
    assert "run.bakeoff is damaged" in ran.err
