"""The `bakeoff` command, run in this process."""

import json
from dataclasses import dataclass

from typer.testing import CliRunner

from bakeoff.cli.app import app


@dataclass(frozen=True)
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def words(self):
        """Standard output with its line wrapping undone."""
        return " ".join(self.out.split())


def run(*arguments):
    """An exception that would reach the user as a traceback fails the test."""
    result = CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)
    return Ran(result.exit_code, result.stdout, result.stderr)
