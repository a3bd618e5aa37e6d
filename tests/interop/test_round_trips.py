import json
from pathlib import Path

import pytest
from support.command import run
from support.scripted import as_csv, fair, pairs, reply

import bakeoff

FORMS = [("out.csv", "csv"), ("out.json", "llm-comparator")]


def imported(result, name, form):
    result.export(name, format=form)
    return run("import", name, "--json").json


@pytest.mark.parametrize(("name", "form"), FORMS)
@pytest.mark.parametrize("stop_early", [True, False])
def test_an_early_stop_is_not_forgotten(name, form, stop_early):
    summary = imported(bakeoff.compare(pairs("b" * 30), judge=fair, stop_early=stop_early), name, form)
    assert any("too narrow" in warning for warning in summary["warnings"]) == stop_early


@pytest.mark.parametrize("route", [FORMS, FORMS[::-1]])
def test_an_early_stop_outlasts_a_change_of_format(route):
    bakeoff.compare(pairs("b" * 30), judge=fair, stop_early=True)
    for name, form in route:
        summary = imported(bakeoff.load(), name, form)
        assert sum("too narrow" in warning for warning in summary["warnings"]) == 1


@pytest.mark.parametrize(("name", "form"), FORMS)
def test_a_panel_keeps_its_members_order_bias(name, form):
    result = bakeoff.compare(pairs("ab" * 4), judge=[fair, lambda prompt: reply("A is better")])
    summary = imported(result, name, form)
    assert summary["order"] == result.to_dict()["order"]
    assert (summary["order"]["consistent"], summary["order"]["pairs"]) == (8, 16)
    assert summary["calls"] == {"made": 0, "cached": 0, "errors": 0}


def test_an_export_spares_the_input():
    as_csv(pairs("ab" * 4))
    before = Path("cases.csv").read_bytes()
    bakeoff.compare("cases.csv", judge=fair, limit=2)
    ran = run("export", "last", "-o", Path("cases.csv").absolute())
    assert (ran.status, "own input" in ran.err, Path("cases.csv").read_bytes()) == (2, True, before)


def test_a_tag_is_one_slice_however_its_accents_are_stored():
    rows = [{**row, "tags": tag} for row, tag in zip(pairs("ab"), ("caf\u00e9", "cafe\u0301"), strict=True)]
    Path("cases.json").write_text(json.dumps(rows))
    assert len(bakeoff.compare("cases.json", judge=fair).to_dict()["tags"]) == 1
