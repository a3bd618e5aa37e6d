"""Where a system's responses come from: a column of the table, or a model that is asked."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bakeoff.core import Case, Cause, Failure, InputError, Message, Response, Usage
from bakeoff.engine import Engine
from bakeoff.engine.plan import BYTES_PER_TOKEN, TOKENS_PER_REPLY
from bakeoff.engine.streaming import together
from bakeoff.formats import Table
from bakeoff.judges.templates import Template, TemplateSource, case_values, load_template
from bakeoff.models import Model, ModelLike, Reply, Request, is_model_name
from bakeoff.runs.models import model_for
from bakeoff.runs.options import JobOptions


@dataclass(frozen=True, slots=True)
class System:
    name: str
    column: str | None = None
    model: Model | None = None
    template: Template | None = None
    temperature: float | None = None
    max_tokens: int | None = None

    def request(self, case: Case) -> Request:
        messages = case.messages
        if self.template:
            # In a conversation, the template rewrites the last turn and leaves the earlier ones.
            *earlier, last = messages
            system, text = self.template.render(case_values(replace(case, prompt=last.content)))
            if system is not None:
                earlier = [Message("system", system), *(turn for turn in earlier if turn.role != "system")]
            messages = (*earlier, replace(last, content=text))
        return Request(messages, temperature=self.temperature, max_tokens=self.max_tokens)

    async def respond(
        self, engine: Engine, case: Case, side: str, repeat: int = 0, usage: Usage | None = None
    ) -> Response | Failure:
        """Its response as `side`. Equal systems on different sides are asked apart."""
        if self.model is None:
            return case.response(side) or Failure(Cause.MISSING, f"{self.name} has no response.")
        written = await engine.ask(
            self.model, self.request(case), _as_response, side=side, repeat=repeat, usage=usage
        )
        if isinstance(written, Response):
            return written
        if engine.plan:  # a stand-in of the usual size, so that the judge's calls are counted too
            return Response(f"{side} {repeat}".ljust(TOKENS_PER_REPLY * BYTES_PER_TOKEN, "."))
        return replace(written, message=f"{self.name}: {written.message}")


def _as_response(reply: Reply) -> Response:
    steps = (Message("assistant", reply.text, tool_calls=reply.tool_calls),) if reply.tool_calls else ()
    return reply.response or Response(reply.text, steps)


def find_system(
    spec: ModelLike, table: Table, options: JobOptions, flag: str, prompt: TemplateSource | None = None
) -> System:
    """A column if the table has one of that name, and otherwise a model."""
    if isinstance(spec, str) and (column := table.column(spec)):
        if prompt is not None:
            raise InputError(f"A prompt template needs a model to send it to, but {flag} names a column.")
        return System(column, column=column)
    if isinstance(spec, str) and not is_model_name(spec) and ":" not in spec:
        raise InputError(
            f"{flag} {spec!r} is neither a model (provider:name) nor a column of {table.name}. "
            f"Its columns are: {', '.join(table.header)}."
        )
    model = model_for(spec, options)
    if "chat" not in model.tasks:
        raise InputError(f"{flag}: {model.name} cannot write responses.")
    template = None if prompt is None else load_template(prompt)
    if template and not template.variables:
        raise InputError(
            f"{template.name} has no placeholder, so every case would get the same prompt. "
            "Add {{ prompt }}. For a system prompt, write {% set system %}Your text{% endset %}{{ prompt }}."
        )
    name = f"{model.name} with {Path(template.name).name}" if template else model.name
    return System(name, None, model, template, options.get("temperature"), options.get("max_tokens"))


def response_columns(systems: Mapping[str, System]) -> dict[str, str]:
    """What `Table.cases` takes."""
    return {side: system.column for side, system in systems.items() if system.column}


def check_templates(systems: Mapping[str, System], case: Case) -> None:
    for system in systems.values():
        if system.template:
            system.request(case)


def numbered_copies(cases: Iterable[Case], systems: Mapping[str, System]) -> Iterator[Case]:
    """Cases that ask the same are told apart, or one stored reply would serve them all."""
    if not any(system.model for system in systems.values()):
        yield from cases
        return
    seen: Counter[str] = Counter()
    for case in cases:
        key = case.content_key
        yield replace(case, copy=seen[key])
        seen[key] += 1


async def fill_responses(
    engine: Engine, systems: Mapping[str, System], case: Case
) -> tuple[Case, dict[str, Failure]]:
    """The case with every system's response, and by side the failure of each that has none."""
    asking = [system.respond(engine, case, side, case.copy) for side, system in systems.items()]
    generates = any(system.model for system in systems.values())
    outcomes = await together(asking) if generates else [await each for each in asking]
    by_side = dict(zip(systems, outcomes, strict=True))
    failures = {side: each for side, each in by_side.items() if isinstance(each, Failure)}
    if generates:
        responses = {side: None if isinstance(each, Failure) else each for side, each in by_side.items()}
        case = case.with_responses(responses)
    return case, failures
