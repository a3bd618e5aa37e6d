"""The tutorial, followed block by block in a copy of its example, with the real embedded judge."""

import re
import shlex
import shutil
import sys
from pathlib import Path

from support.command import run

ROOT = Path(__file__).resolve().parents[2]


def edit(diff, *, undo=False):
    old, new = (line[2:] for line in diff.splitlines()[:: -1 if undo else 1])
    source = Path("bot.py").read_text()
    assert old in source
    Path("bot.py").write_text(source.replace(old, new))


def test_each_step_prints_what_the_tutorial_shows(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "rag-service", "help-desk"))
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.S | re.M)
    for language, block in blocks[1:]:
        if language == "sh":
            ran = [run(*shlex.split(line)[1:]) for line in block.splitlines()]
            assert [each.status for each in ran] == [0] * len(ran)
        elif language == "text":
            assert " ".join(block.split()) in " ".join(ran[0].out.split())
        elif language == "diff":
            edit(block)
        else:
            Path("bakeoff.toml").write_text(f"{Path('bakeoff.toml').read_text()}\n{block}")
    assert "bot.py:draft" in Path("report.html").read_text("utf-8")
    edit(dict(blocks)["diff"], undo=True)
    assert run("run", "release").status == 1
