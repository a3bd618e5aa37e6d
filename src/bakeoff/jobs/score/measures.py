"""The numbers that a run's metrics give: each metric's own, and its parts'."""

from collections.abc import Sequence
from dataclasses import dataclass

from bakeoff.core import Run
from bakeoff.jobs.score.facts import ScoreFacts
from bakeoff.judges.metrics.base import Scale


@dataclass(frozen=True, slots=True)
class Measure:
    name: str
    metric: str
    scale: Scale
    is_main: bool
    """Whether the headline and a gate go by it. A rubric is held to its mean, and not to each part."""

    def value(self, row: ScoreFacts, side: str) -> float | None:
        return row.sides[side][self.metric].values.get(self.name)

    def merit(self, row: ScoreFacts, side: str) -> float | None:
        value = self.value(row, side)
        return None if value is None else self.scale.merit(value)

    @property
    def style(self) -> str:
        return ".3f" if self.scale.bounds in ((0, 1), None) else ".2f"


def measures_of(run: Run, facts: Sequence[ScoreFacts]) -> list[Measure]:
    measures = []
    for metric in run.details.metrics:
        given = [side[metric.name].values for row in facts for side in row.sides.values()]
        seen = dict.fromkeys(name for values in given for name in values)
        names = list(seen) or [metric.name, *metric.parts]
        for name in names:
            bounds = metric.bounds
            if not bounds and seen and {values[name] for values in given if name in values} <= {0, 1}:
                bounds = (0, 1)  # A function has no scale, unless it only passes and fails.
            is_main = name == metric.name or metric.name not in names
            measures.append(Measure(name, metric.name, Scale(bounds, metric.better), is_main))
    return measures
