"""From --judge, --protocol, --template and --criteria to the judges that a job will ask."""

from collections.abc import Sequence
from dataclasses import dataclass

from bakeoff.core import Criterion, InputError
from bakeoff.formats import Table
from bakeoff.judges.against_reference import AgainstReference
from bakeoff.judges.criteria import criterion_from
from bakeoff.judges.pairwise import OptionalParts, PairwiseProtocol
from bakeoff.judges.probability import gives_probabilities
from bakeoff.judges.protocols import get_protocol
from bakeoff.judges.templates import Template, TemplateSource, load_template
from bakeoff.models import Model, ModelLike
from bakeoff.runs.asker import asker_for
from bakeoff.runs.default_judge import EMBEDDED, HOW_TO_NAME_A_JUDGE
from bakeoff.runs.lists import as_list, distinct
from bakeoff.runs.local_judge import is_local
from bakeoff.runs.options import JobOptions
from bakeoff.runs.pairwise.judging import Judge

Judges = ModelLike | Sequence[ModelLike] | None
Protocols = str | PairwiseProtocol | Sequence[str | PairwiseProtocol] | None
Criteria = str | Sequence[str] | None


@dataclass(frozen=True, slots=True)
class JudgeChoice:
    """As the user gave it."""

    judge: Judges = None
    protocol: Protocols = None
    template: TemplateSource | None = None
    criteria: Criteria = None

    def __bool__(self) -> bool:
        return bool(self.judge or self.protocol or self.template or self.criteria)


def choose_criteria(given: Criteria, table: Table) -> tuple[Criterion, ...]:
    criteria = tuple(dict.fromkeys(criterion_from(each) for each in as_list(given) if each))
    for criterion in criteria:
        for name in criterion.needs:
            if name in ("reference", "context") and not table.column(name):
                raise InputError(
                    f"--criteria {criterion.name} needs a `{name}` column, and {table.name} has none. "
                    f"Add one, or name it with --column {name}=HEADER."
                )
    return criteria or (Criterion(),)


def choose_judges(choice: JudgeChoice, table: Table, options: JobOptions, *, generates: bool) -> list[Judge]:
    """With no judge named, the embedded one. One protocol serves every judge; several pair off in order."""
    given: list[ModelLike] = as_list(choice.judge)
    protocols: list[str | PairwiseProtocol | None] = as_list(choice.protocol) or [None]
    if choice and not given:
        raise InputError(f"--protocol, --template and --criteria need a judge. {HOW_TO_NAME_A_JUDGE}")
    if (not given or EMBEDDED in given) and not table.column("reference"):
        raise InputError(
            f"{table.name} has no `reference` column, and without one the embedded judge is no better than "
            f"chance. Add one with the right answers (or --column reference=HEADER), or use another judge.\n"
            + HOW_TO_NAME_A_JUDGE
        )
    if not given:
        # Answers in the table are measured before the run. Those still to be written are checked one by one.
        protocol = AgainstReference(refuses_long_answers=generates)
        return [Judge(EMBEDDED, asker_for(EMBEDDED, options), protocol)]
    if len(given) == 1:
        given *= len(protocols)
    elif len(protocols) == 1:
        protocols *= len(given)
    if len(given) != len(protocols):
        raise InputError("Give --protocol once for all judges, or once for each --judge, in the same order.")
    template = None if choice.template is None else load_template(choice.template)
    askers = [asker_for(each, options) for each in given]
    chosen = [
        _protocol(asker.model, each, template, with_criteria=bool(choice.criteria))
        for asker, each in zip(askers, protocols, strict=True)
    ]
    models = [asker.model.name for asker in askers]
    names = [
        f"{name} ({each.name})" if models.count(name) > 1 and len({p.name for p in chosen}) > 1 else name
        for name, each in zip(models, chosen, strict=True)
    ]
    return [Judge(*parts) for parts in zip(distinct(names), askers, chosen, strict=True)]


def _usual_protocol(model: Model) -> str:
    if model.name == EMBEDDED:
        return "reference"
    return "probability" if is_local(model) else "default"


def _protocol(
    model: Model, asked: str | PairwiseProtocol | None, template: Template | None, *, with_criteria: bool
) -> PairwiseProtocol:
    protocol = get_protocol(asked or _usual_protocol(model), template, model.name)
    parts = OptionalParts.of(protocol)
    if parts.task not in model.tasks or (protocol.name == "reference") != (model.name == EMBEDDED):
        raise InputError(f"{model.name} cannot be asked with the {protocol.name} protocol. See --protocol.")
    if parts.by_probability and not gives_probabilities(model):
        raise InputError(
            f"{model.name} gives no token probabilities, which the {protocol.name} protocol reads. They come "
            "from local, hf:, ollama:, vllm: and hosts that speak OpenAI's chat API. Use --protocol default."
        )
    if with_criteria and "criteria" not in parts.uses:
        mend = "Add {{ criteria }} to the template." if template else "Use a protocol that has a prompt."
        raise InputError(
            f"--criteria would not reach {model.name} under the {protocol.name} protocol. {mend}"
        )
    return protocol
