"""One execution of a job, and its results case by case."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from bakeoff.core.case import Case
from bakeoff.core.judgment import Judgment

Status = Literal["running", "done", "stopped"]


@dataclass(frozen=True, slots=True)
class Run:
    id: str
    job: str
    created: str
    """ISO 8601, in UTC."""
    status: Status
    source: str
    """Where the cases came from, for display."""
    cases: int
    signature: Mapping[str, Any]
    """The settings behind the figures: judge, protocol, prompt hash, repeats, threshold, seed, version."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """What else the job's summary needs, such as the systems' names and notes for the reader."""
    finished: int = 0
    """The cases that have a stored row."""
    spending: Mapping[str, Any] = field(default_factory=dict)
    """`calls`, `tokens` and `cost`, as the summary prints them."""
    stop: Mapping[str, str] | None = None
    """Why a stopped run stopped: `cause` and `message`."""


@dataclass(frozen=True, slots=True)
class Row:
    position: int
    """The case's place in the input, from 0."""
    case: Case
    """With generated responses filled in."""
    judgments: tuple[Judgment, ...]
    facts: Mapping[str, Any]
    """The few JSON values that the job's summary reads, so that it never loads the texts."""
