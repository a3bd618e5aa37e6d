"""Where a system's responses come from: a column of the table, or a model that is asked."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bakeoff.core import Case, Cause, Failure, InputError, Message, Usage
from bakeoff.engine import Engine
from bakeoff.engine.plan import BYTES_A_TOKEN, TOKENS_A_REPLY
from bakeoff.engine.streaming import together
from bakeoff.formats import Table
from bakeoff.jobs.options import JobOptions, model_for
from bakeoff.judges.templates import Template, TemplateSource, case_values, load_template
from bakeoff.models import Model, ModelSpec, Request, is_model_name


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
    ) -> str | Failure:
        """The response for `case.responses[side]`. Equal systems on different sides are asked apart."""
        if self.model is None:
            response = case.responses[side]
            return Failure(Cause.MISSING, f"{self.name} has no response.") if response is None else response
        written = await engine.ask(
            self.model, self.request(case), lambda reply: reply.text, side=side, repeat=repeat, usage=usage
        )
        if isinstance(written, str):
            return written
        if engine.plan:  # a stand-in of the usual size, so that the judge's calls are counted too
            return f"{side} {repeat}".ljust(TOKENS_A_REPLY * BYTES_A_TOKEN, ".")
        return replace(written, message=f"{self.name}: {written.message}")


def find_system(
    spec: ModelSpec, table: Table, options: JobOptions, flag: str, prompt: TemplateSource | None = None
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


async def fill_responses(
    engine: Engine, systems: Mapping[str, System], case: Case
) -> tuple[Case, dict[str, Failure]]:
    """The case with every system's response, and by side the failure of each that has none."""
    asking = [system.respond(engine, case, side) for side, system in systems.items()]
    generates = any(system.model for system in systems.values())
    outcomes = dict(
        zip(systems, await together(asking) if generates else [await each for each in asking], strict=True)
    )
    responses = {side: outcome if isinstance(outcome, str) else None for side, outcome in outcomes.items()}
    failures = {side: outcome for side, outcome in outcomes.items() if isinstance(outcome, Failure)}
    return replace(case, responses=responses), failures
