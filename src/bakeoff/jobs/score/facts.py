"""What is stored of one scored case, beside its texts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bakeoff.analysis.performance import Effort
from bakeoff.core import CaseFacts, Failure


@dataclass(frozen=True, slots=True)
class MetricOutcome:
    """One metric on one response: values or a failure."""

    values: Mapping[str, float] = field(default_factory=dict)
    """The metric's own under its name, and any parts under theirs; each a mean over the repeats."""
    failure: Failure | None = None
    spread: Mapping[str, float] = field(default_factory=dict)
    """The standard deviation between the repeats."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    failed_calls: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoreFacts(CaseFacts):
    id: str
    sides: Mapping[str, Mapping[str, MetricOutcome]]
    """By side, and then by metric."""
    efforts: Mapping[str, Effort] = field(default_factory=dict)
    """By side, where anything is known."""


def subject_of(side: str, metric: str) -> str:
    """What a metric's judgments are stored under."""
    return f"{side}: {metric}"
