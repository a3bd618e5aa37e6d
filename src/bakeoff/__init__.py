"""Which LLM system is better, why, and how far the judge can be trusted."""

from importlib import import_module
from typing import TYPE_CHECKING

from bakeoff.core import BakeoffError, Estimate, InputError
from bakeoff.core.version import VERSION as __version__  # noqa: F401

if TYPE_CHECKING:
    from bakeoff.jobs.compare.job import acompare, compare
    from bakeoff.jobs.result import Result, load
    from bakeoff.models import cached

__all__ = [
    "BakeoffError",
    "Estimate",
    "InputError",
    "Result",
    "acompare",
    "cached",
    "compare",
    "load",
]

# Imported on first use, so that `import bakeoff` and `bakeoff --help` are quick.
_HOMES = {
    "Result": "jobs.result",
    "load": "jobs.result",
    "cached": "models",
    "view": "web.launch",
    **{
        name: f"jobs.{job}.job"
        for job in ("compare", "rank", "score", "grade", "audit")
        for name in (job, f"a{job}")
    },
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "stats":
            return import_module("bakeoff.stats")
        if name not in _HOMES:
            raise AttributeError(f"module 'bakeoff' has no attribute {name!r}")
        return getattr(import_module(f"bakeoff.{_HOMES[name]}"), name)
