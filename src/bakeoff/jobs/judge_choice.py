"""From --judge, --protocol, --template and --criteria to the judges that a job will ask."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from bakeoff.core import InputError
from bakeoff.core.text import count
from bakeoff.formats import Table
from bakeoff.jobs.judging import Asker, Judge
from bakeoff.jobs.options import JobOptions, model_for
from bakeoff.judges.against_reference import AgainstReference, is_long
from bakeoff.judges.entailment import LIMITS, LONG_ANSWER_LIMIT
from bakeoff.judges.pairwise import PairwiseProtocol
from bakeoff.judges.protocols import get_protocol
from bakeoff.judges.rubric import named_rubric
from bakeoff.judges.templates import Template, TemplateSource, load_template
from bakeoff.models import Model, ModelSpec

Judges = ModelSpec | Sequence[ModelSpec] | None
Protocols = str | PairwiseProtocol | Sequence[str | PairwiseProtocol] | None

EMBEDDED = "embedded"
MOST_LONG_ANSWERS = 0.1
HOW_TO_NAME_A_JUDGE = (
    "Name a judge, for example:\n"
    "  --judge openai:gpt-6-luna           (needs OPENAI_API_KEY)\n"
    "  --judge anthropic:claude-haiku-5-5  (needs ANTHROPIC_API_KEY)\n"
    "  --judge ollama:llama3.2             (local, no key)"
)


def as_list(one_or_more: object) -> list[Any]:
    if isinstance(one_or_more, list | tuple):
        return list(one_or_more)
    return [] if one_or_more is None else [one_or_more]


def distinct(names: Sequence[str]) -> list[str]:
    """The names, numbered where one occurs more than once."""
    totals, numbers = Counter(names), {name: itertools.count(1) for name in names}
    return [f"{name} #{next(numbers[name])}" if totals[name] > 1 else name for name in names]


def asker_for(spec: ModelSpec, options: JobOptions) -> Asker:
    return Asker(model_for(spec, options), options.get("judge_temperature"), options.get("max_tokens"))


def choose_judges(
    judge: Judges,
    protocol: Protocols,
    template: TemplateSource | None,
    criteria: str | None,
    table: Table,
    options: JobOptions,
    *,
    generates: bool = False,
) -> list[Judge]:
    """With no judge named, the embedded one. One protocol serves every judge; several pair off in order."""
    specs: list[ModelSpec] = as_list(judge)
    protocols: list[str | PairwiseProtocol | None] = as_list(protocol) or [None]
    if not specs and (protocol or template or criteria):
        raise InputError(f"--protocol, --template and --criteria need a judge. {HOW_TO_NAME_A_JUDGE}")
    if (not specs or EMBEDDED in specs) and not table.column("reference"):
        raise InputError(
            f"{table.name} has no `reference` column, and without one the embedded judge is no better than "
            f"chance. Add one with the right answers (or --column reference=HEADER), or use another judge.\n"
            + HOW_TO_NAME_A_JUDGE
        )
    if not specs:
        # Answers in the table are measured before the run. Those still to be written are checked one by one.
        return [
            Judge(EMBEDDED, asker_for(EMBEDDED, options), AgainstReference(refuses_long_answers=generates))
        ]
    if len(specs) == 1:
        specs *= len(protocols)
    elif len(protocols) == 1:
        protocols *= len(specs)
    if len(specs) != len(protocols):
        raise InputError("Give --protocol once for all judges, or once for each --judge, in the same order.")
    _check_criteria(criteria, table)
    custom = None if template is None else load_template(template)
    askers = [asker_for(spec, options) for spec in specs]
    chosen = [
        _protocol(asker.model, each, custom, criteria) for asker, each in zip(askers, protocols, strict=True)
    ]
    models = [asker.model.name for asker in askers]
    names = [
        f"{name} ({each.name})" if models.count(name) > 1 and len({p.name for p in chosen}) > 1 else name
        for name, each in zip(models, chosen, strict=True)
    ]
    return [Judge(*parts, criteria) for parts in zip(distinct(names), askers, chosen, strict=True)]


def _check_criteria(criteria: str | None, table: Table) -> None:
    rubric = named_rubric(criteria) if criteria else None
    for name in rubric.needs if rubric else ():
        if name in ("reference", "context") and not table.column(name):
            raise InputError(
                f"--criteria {criteria} needs a `{name}` column, and {table.name} has none. "
                f"Add one, or name it with --column {name}=HEADER."
            )


def _protocol(
    model: Model, asked: str | PairwiseProtocol | None, template: Template | None, criteria: str | None
) -> PairwiseProtocol:
    usual = "reference" if model.name == EMBEDDED else "default"
    protocol = get_protocol(asked or usual, template, model.name)
    fits = getattr(protocol, "task", "chat") in model.tasks
    if not fits or (protocol.name == "reference") != (model.name == EMBEDDED):
        raise InputError(f"{model.name} cannot be asked with the {protocol.name} protocol. See --protocol.")
    if criteria and "criteria" not in getattr(protocol, "uses", ("criteria",)):
        mend = "Add {{ criteria }} to the template." if template else "Use a protocol that has a prompt."
        raise InputError(
            f"--criteria would not reach {model.name} under the {protocol.name} protocol. {mend}"
        )
    return protocol


def unseen_columns(judges: Iterable[Judge], table: Table) -> list[str]:
    """A warning for each `reference` or `context` column that a judge's prompt leaves out."""
    return [
        f"The `{name}` column does not reach {judge.name}: its prompt has no {{{{ {name} }}}}."
        for judge in judges
        for name in ("reference", "context")
        if table.column(name) and name not in getattr(judge.protocol, "uses", (name,))
    ]


@dataclass
class AnswerLengths:
    """Watches for answers that are too long for the embedded judge."""

    insisted: bool
    """Whether the user named the embedded judge, instead of getting it by default."""
    seen: int = field(default=0, init=False)
    long: int = field(default=0, init=False)

    def add(self, responses: Iterable[str | None]) -> None:
        for response in filter(None, responses):
            self.seen += 1
            self.long += is_long(response)

    def warnings(self) -> list[str]:
        """Raises instead where many are long and the user has not insisted."""
        problem = (
            f"The embedded judge {LONG_ANSWER_LIMIT}, "
            f"and {self.long:,} of the {count(self.seen, 'answer')} ran that long."
        )
        if not self.insisted and self.long > MOST_LONG_ANSWERS * self.seen:
            raise InputError(f"{problem} {HOW_TO_NAME_A_JUDGE}\nOr insist with --judge embedded.")
        return [problem] if self.long else []


def judge_notes(judges: Iterable[Judge]) -> list[str]:
    return [LIMITS] if any(judge.model.name == EMBEDDED for judge in judges) else []
