"""What a judge is shown of a case and its responses, as the values of a template's placeholders."""

from dataclasses import replace
from typing import Any

from bakeoff.core import Case, Response
from bakeoff.judges.pairwise import Pair
from bakeoff.judges.sections import Sections
from bakeoff.judges.templates import Template, Values, builtin_template, case_values, placeholder
from bakeoff.judges.transcripts import STEPS, shared_length, steps_of, transcript

# The placeholders of the publishers' own templates, so that those load as they are.
FIRST_NAMES = ("response_a", "response_A", "answer_a", "answer_1", "resp1", "response")
SECOND_NAMES = ("response_b", "response_B", "answer_b", "answer_2", "resp2", "response_another")
PROMPT_NAMES = ("prompt", "question", "input", "input_text", "instruction")
SIDES = ("_a", "_b")
NO_CONTEXT = "(none)"

_OWN_CONTEXT = Sections(("own_context",))


def request_text(case: Case, *, with_choices: bool = True) -> str:
    """What was asked: the prompt or the conversation so far, and any options to choose from."""
    has_tools = not isinstance(case.prompt, str) and any(turn.tool_calls for turn in case.prompt)
    text = transcript(case.messages) if has_tools else case.prompt_text
    if with_choices and not all(_is_listed(*choice, text) for choice in case.choices.items()):
        return f"{text}\n\n{_choices(case)}"
    return text


def _is_listed(letter: str, option: str, text: str) -> bool:
    return any(f"{letter}{mark} {option}" in text for mark in ".):")


def _choices(case: Case) -> str:
    return "\n".join(f"{letter}. {option}" for letter, option in case.choices.items())


def pair_values(pair: Pair, template: Template | None = None) -> Values:
    """Whatever ends in `_a` belongs to the response that is shown first, and `_b` to the other."""
    template = template or builtin_template("default")
    responses = responses_of(pair)
    contain = template.sections.contain
    shared_steps, texts = _shown_texts(pair, responses)
    values = _case_values(pair.case, template, contain(shared_steps))
    values["transcripts"] = any(each.messages and steps_of(pair.case, each) for each in responses)
    for name in {name for each in responses for name in each.fields}:
        for side, each in zip(SIDES, responses, strict=True):
            values[placeholder(name) + side] = _contained(each.fields.get(name), template)
    contexts = [each.context for each in responses]
    values["own_contexts"] = own = contexts[0] != contexts[1] and any(contexts)
    for side, context in zip(SIDES, contexts, strict=True):
        values[f"context{side}"] = contain(context or "")
    if not own and contexts[0]:
        values["context"] = _joined(pair.case.context, contain(contexts[0]))
    elif own and "context" in template.variables and "context_a" not in template.variables:
        texts = [_with_context(text, context) for text, context in zip(texts, contexts, strict=True)]
    return {
        **values,
        **dict.fromkeys(FIRST_NAMES, contain(texts[0])),
        **dict.fromkeys(SECOND_NAMES, contain(texts[1])),
        **dict.fromkeys(("criteria", "rubric"), pair.criteria or ""),
    }


def trial_values(pair: Pair, template: Template) -> Values:
    """To try a template before any call, when a system's own fields may be still to come."""
    given = list(filter(None, map(pair.case.response, pair.case.responses)))
    if len(given) < 2:
        of_a_side = [name for name in template.variables if name.endswith(SIDES)]
        return dict.fromkeys(of_a_side, "") | pair_values(pair, template)
    first, second = given[:2]
    return pair_values(Pair(pair.case, first.text, second.text, pair.criteria, first, second), template)


def response_values(case: Case, response: Response, template: Template) -> Values:
    """For a judge of one response. Its own context and fields are among the case's."""
    contain = template.sections.contain
    values = _case_values(case, template)
    values |= {placeholder(name): _contained(value, template) for name, value in response.fields.items()}
    values["context"] = _joined(case.context, contain(response.context or ""))
    values["response"] = contain(response_text(case, response))
    return values


def response_text(case: Case, response: Response) -> str:
    """Its transcript, if it has one."""
    steps = steps_of(case, response)
    return transcript(steps) if steps else response.text


def responses_of(pair: Pair) -> tuple[Response, Response]:
    return _response(pair.first, pair.first_response), _response(pair.second, pair.second_response)


def _response(text: str, whole: Response | None) -> Response:
    if whole is None:
        return Response(text)
    # A protocol that wraps ours may have changed the text, and it is that which must be judged.
    return whole if whole.text == text else replace(whole, text=text, messages=())


def columns_shown(template: Template) -> frozenset[str]:
    """Its placeholders, and the columns that reach the judge through them."""
    names = set(template.variables)
    names |= {name[:-2] for name in names if name.endswith(SIDES)}
    names |= {"criteria"} if "rubric" in names else set()
    names |= {"choices"} if not names.isdisjoint(PROMPT_NAMES) else set()
    return frozenset(names)


def _case_values(case: Case, template: Template, shared_steps: str = "") -> Values:
    values = case_values(case)
    if case.choices:
        values.setdefault("choices", _choices(case))
    asked = request_text(case, with_choices="choices" not in template.variables)
    if shared_steps:
        asked += (
            f"\n\nBoth responses begin with these steps:\n<steps_of_both>\n{shared_steps}\n</steps_of_both>"
        )
    plain = values["prompt"]
    return values | {name: asked for name in PROMPT_NAMES if values[name] is plain}


def _shown_texts(pair: Pair, responses: tuple[Response, Response]) -> tuple[str, list[str]]:
    """The steps that both begin with, and the rest of each."""
    first, second = (steps_of(pair.case, each) for each in responses)
    if not (first or second):
        return "", [pair.first, pair.second]
    shared = shared_length(first, second)
    texts = [
        transcript(steps, shared) if steps else STEPS.contain(each.text)
        for steps, each in zip((first, second), responses, strict=True)
    ]
    return transcript(first[:shared]), texts


def _with_context(text: str, context: str | None) -> str:
    """For a prompt with one place for context, each response brings its own along."""
    contain = _OWN_CONTEXT.contain
    return f"<own_context>\n{contain(context or NO_CONTEXT)}\n</own_context>\n{contain(text)}"


def _joined(*texts: str | None) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, texts)))


def _contained(value: Any, template: Template) -> Any:
    """A JSON value of a system's. It keeps its shape, for templates that loop over it."""
    if isinstance(value, str):
        return template.sections.contain(value)
    if isinstance(value, list):
        return [_contained(each, template) for each in value]
    if isinstance(value, dict):
        return {_contained(key, template): _contained(each, template) for key, each in value.items()}
    return "" if value is None else value
