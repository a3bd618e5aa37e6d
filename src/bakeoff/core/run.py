"""One execution of a job, and its results case by case."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, Literal, TypedDict, TypeVar

from bakeoff.core.case import Case
from bakeoff.core.details import Details
from bakeoff.core.judgment import Judgment
from bakeoff.core.spending import DryRun, Spending

Status = Literal["running", "done", "stopped"]


class Signature(TypedDict, total=False):
    """The settings behind the figures, as `--json` prints them. It is only shown: code reads `Details`."""

    judge: str | list[str] | None
    protocol: str | list[str]
    prompt_hash: str | list[str | None] | Mapping[str, str | None] | None
    criteria: str | None
    repeats: int | str | None
    rounds: int | None
    embeddings: str | None
    threshold: float
    version: str
    seed: int
    temperature: float
    judge_temperature: float
    max_tokens: int


@dataclass(frozen=True, slots=True)
class Stop:
    """Why a run ended before its work did."""

    cause: str
    message: str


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
    signature: Signature
    details: Details = field(default_factory=Details)
    finished: int = 0
    """The cases that have a stored row."""
    spending: Spending = field(default_factory=Spending)
    stop: Stop | None = None
    name: str | None = None
    """The user's own. Several runs may share one."""
    parent: str | None = None
    """The run that this one is a view of. Such a run is in no list."""
    dry_run: DryRun | None = None
    """Set for a dry run, which is never stored."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CaseFacts:
    """The few values that a summary reads, so that it never loads the texts. Each job adds its own.

    They are stored, so a new field needs a default.
    """

    tags: tuple[str, ...] = ()
    group: str | None = None
    """`Case.group_key`. None is a group of its own."""


Facts = TypeVar("Facts", bound=CaseFacts, covariant=True)


@dataclass(frozen=True, slots=True)
class Row(Generic[Facts]):
    position: int
    """The case's place in the input, from 0."""
    case: Case
    """With generated responses filled in."""
    judgments: tuple[Judgment, ...]
    facts: Facts
