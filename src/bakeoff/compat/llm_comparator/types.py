from typing import Any, NotRequired, TypedDict

JsonDict = dict[str, Any]


class LLMJudgeInput(TypedDict):
    prompt: str
    response_a: str
    response_b: str


class IndividualRating(TypedDict):
    score: float
    rating_label: str
    is_flipped: bool
    rationale: str


class LLMJudgeOutput(TypedDict):
    score: float | None
    """None where an order has no readable rating."""
    individual_rater_scores: list[IndividualRating]


class Example(LLMJudgeOutput):
    input_text: str
    tags: list[str]
    output_text_a: str
    output_text_b: str
    rationale_list: NotRequired[list[JsonDict]]
    custom_fields: JsonDict
