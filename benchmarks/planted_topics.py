"""Topics to plant. Each takes random draws and two sizes, and gives its own prompts and the others."""

import json
import re
from functools import cache, partial
from pathlib import Path

import common

_COOKING = r"recipes?|cook\w*|bak(?:e|ing)|dinner|dish(?:es)?|foods?|meals?|ingredients?|cuisines?"
WORDS = {
    "cooking": _COOKING,
    "food and drink": _COOKING
    + r"|lunch|breakfast|eat\w*|chicken|sauce|cakes?|restaurants?|diet|drinks?|coffee|wine|fruits?"
    + "|vegetables?",
    "computing": r"code|coding|python|javascript|java|sql|html|css|regex|functions?|programm\w+|programs?"
    "|algorithms?|linux|software|api|git|excel|script|computer",
    "money": r"money|business\w*|compan(?:y|ies)|market\w*|prices?|costs?|invest\w*|financ\w+|tax(?:es)?"
    "|budget|sales?|profits?|bank|salary|economy",
    "the arts": r"movies?|films?|songs?|music\w*|albums?|books?|novels?|actors?|tv|poems?|art|artists?|band",
    "school": r"schools?|students?|teach\w*|class|classes|college|university|exams?|lessons?|courses?"
    r"|education\w*|study\w*|essays?",
    "travel": r"travel\w*|trips?|vacation|hotels?|flights?|visit\w*|tour\w*|city|cities|country|countries"
    r"|destinations?|beach|airport|island|abroad",
    "family and friends": r"family|mother|father|parents?|child|children|kids?|friends?|wife|husband|son"
    r"|daughter|sister|brother|baby|wedding|girlfriend|boyfriend|mom|dad",
    "nature": r"animals?|dogs?|cats?|birds?|fish|plants?|trees?|ocean|sea|water|climate|weather|forests?"
    r"|species|earth|rivers?|environment\w*",
}
SUBJECTS = json.loads(Path(__file__).with_name("prompt_subjects.json").read_text())
"""Model-labelled: the places in `general_prompts` of each broad subject that has enough prompts."""


@cache
def column(file, name):
    return [row[name] for row in common.lines(f"{file}.jsonl")]


def alpacaeval_prompts():
    return column("alpacaeval/pairs", "prompt")


def general_prompts():
    first_turns = [turns[0] for turns in column("layouts/mt-bench-question", "turns")]
    return list(dict.fromkeys([*alpacaeval_prompts(), *column("llmbar/pairs", "question"), *first_turns]))


def drawn(own, others, draws, size, total):
    own = draws.sample(own, min(size, len(own)))
    return own, draws.sample(others, min(total - len(own), len(others)))


def mixed_in(file, label, wanted, *how):
    """Another data set's questions, among AlpacaEval's."""
    own = [row["question"] for row in common.lines(f"{file}.jsonl") if row.get(label) == wanted]
    return drawn(own, alpacaeval_prompts(), *how)


def with_words(pattern, *how):
    """The general prompts that hold any of the words."""
    words, prompts = re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE), general_prompts()
    return drawn([x for x in prompts if words.search(x)], [x for x in prompts if not words.search(x)], *how)


def on_subject(places, *how):
    prompts = general_prompts()
    others = [prompt for place, prompt in enumerate(prompts) if place not in places]
    return drawn([prompts[place] for place in places], others, *how)


TOPICS = {
    "word problems": partial(mixed_in, "layouts/gsm8k", None, None),
    "biology questions": partial(mixed_in, "layouts/mmlu", "type", "college_biology"),
    "astronomy questions": partial(mixed_in, "layouts/mmlu", "type", "astronomy"),
    "logic puzzles": partial(mixed_in, "judgebench/pairs", "source", "livebench-reasoning"),
    "competition maths": partial(mixed_in, "judgebench/pairs", "source", "livebench-math"),
    **{f"words of {name}": partial(with_words, pattern) for name, pattern in WORDS.items()},
    **{name: partial(on_subject, places) for name, places in SUBJECTS.items()},
}
