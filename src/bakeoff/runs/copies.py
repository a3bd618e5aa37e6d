"""Samples and copies of a case, which must each get a reply of their own."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from bakeoff.core import Case, InputError
from bakeoff.engine.keys import call_key
from bakeoff.runs.systems import System


def check_samples(systems: Iterable[System], samples: int | None) -> None:
    if (samples or 1) > 1 and not any(system.model for system in systems):
        raise InputError(
            f"--samples {samples} draws responses from a model or a function, and these are all read from "
            "the table. Leave it out: rows that ask the same already count as samples of one case."
        )


def numbered_copies(
    cases: Iterable[Case], systems: Mapping[str, System], samples: int | None = None
) -> Iterator[Case]:
    """Each case `samples` times. Those that send the same are numbered, or one reply would serve them all."""
    check_samples(systems.values(), samples)
    writers = [system for system in systems.values() if system.model]
    return _numbered(cases, writers, samples or 1) if writers else iter(cases)


def _numbered(cases: Iterable[Case], writers: Sequence[System], samples: int) -> Iterator[Case]:
    taken: dict[bytes, int] = {}
    for case in cases:
        requests = [call_key(system.name, system.request(case), 0, "") for system in writers]
        first = max(taken.get(request, 0) for request in requests)
        taken.update(dict.fromkeys(requests, first + samples))
        for copy in range(first, first + samples):
            yield replace(case, copy=copy) if copy else case
