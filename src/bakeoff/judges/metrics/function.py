"""A user's Python function as a metric. Its parameters' names say what it is given."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any, SupportsFloat

from bakeoff.core import Case, Cause, Failure, InputError
from bakeoff.judges.metrics.base import Measured, Scale
from bakeoff.judges.pairwise import Ask
from bakeoff.judges.templates import case_values

_RESPONSE = ("response", "prediction", "output", "answer", "text")
_REFERENCE = ("reference", "expected", "references")


class FunctionMetric:
    scale = Scale(None)
    asks = None

    def __init__(self, function: Callable[..., Any]) -> None:
        named = getattr(function, "func", function)
        self.name: str = getattr(named, "__name__", type(named).__name__).strip("<>")
        self._function = function
        every = inspect.signature(function).parameters.values()
        self._parameters = [
            each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        ]
        required = {each.name for each in self._parameters if each.default is each.empty}
        self.needs = ("reference",) if required.intersection(_REFERENCE) else ()

    def check(self, case: Case) -> None:
        self._arguments(case, "")

    def _arguments(self, case: Case, response: str) -> dict[str, Any]:
        row = {
            **case_values(case),
            "id": case.id,
            "tags": list(case.tags),
            "response": response,
            "reference": next(iter(case.references), None),
            "references": list(case.references),
        }
        known = {**dict.fromkeys(_RESPONSE, response), "expected": row["reference"], **row, "row": row}
        for each in self._parameters:
            if each.name not in known and each.default is each.empty:
                raise InputError(
                    f"The metric {self.name} takes `{each.name}`, which is no column. Name its parameters "
                    f"from: {', '.join(sorted({*row, 'row'}))}."
                )
        return {each.name: known[each.name] for each in self._parameters if each.name in known}

    async def measure(self, case: Case, response: str, ask: Ask) -> Measured | Failure:
        arguments = self._arguments(case, response)
        by_place = [each.name for each in self._parameters if each.kind is each.POSITIONAL_ONLY]
        try:
            value = self._function(
                *[arguments.pop(name) for name in by_place if name in arguments], **arguments
            )
            value = await value if inspect.isawaitable(value) else value
        except Exception as error:
            return Failure(Cause.EXCEPTION, f"{self.name} raised {type(error).__name__}: {error}")
        given = value if isinstance(value, Mapping) else {self.name: value}
        if not given or not all(isinstance(x, SupportsFloat) and math.isfinite(x) for x in given.values()):
            return Failure(
                Cause.EXCEPTION, f"{self.name} returned {value!r}, not a number or a dict of numbers."
            )
        return Measured(
            {key if key == self.name else f"{self.name}/{key}": float(x) for key, x in given.items()}
        )
