"""A comparison as a file that LLM Comparator's app opens."""

import json
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from bakeoff.core import BakeoffError, InputError, Judgment, Row
from bakeoff.formats import replacing
from bakeoff.jobs.compare.summary import stopped_early
from bakeoff.jobs.exchange.comparator_import import CHUNKS, TEXTS, USUAL_AXIS
from bakeoff.jobs.fields import Field, fields_of
from bakeoff.jobs.reasons.themes import Themes, themes_of
from bakeoff.jobs.result import Result

Json = dict[str, Any]


def export(result: Result, path: Path) -> None:
    if result.run.job != "compare":
        raise InputError(f"Only a comparison fits LLM Comparator's file, and this is a {result.run.job} run.")
    themes = Themes()
    with suppress(BakeoffError):  # the file is whole without them
        themes = themes_of(result)
    header, examples = as_document(result, themes)
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.write(json.dumps(header).removesuffix("}") + ', "examples": [\n')
        for place, example in enumerate(examples):
            file.write(("" if not place else ",\n") + json.dumps(example, allow_nan=False))
        file.write("\n]}\n")


def as_document(result: Result, themes: Themes) -> tuple[Json, Iterator[Json]]:
    """All of the file but its `examples`, and those one by one."""
    run, fields = result.run, fields_of(result)
    header: Json = {
        "metadata": {
            "source_path": run.details.get("source_path") or run.source,
            "custom_fields_schema": [field.entry() for field in fields],
        },
        "models": [{"name": run.details["systems"][side]} for side in "ab"],
    }
    if stopped_early(run):
        header["metadata"]["bakeoff_stopped_early"] = True
    if themes.titles:
        header["rationale_clusters"] = [{"title": title} for title in themes.titles]
    middle = run.details.get("axis", USUAL_AXIS)["middle"]
    return header, (_example(row, fields, themes, middle) for row in result.rows())


def _example(row: Row, fields: Sequence[Field], themes: Themes, middle: float) -> Json:
    case, score = row.case, row.facts["score"]
    # Without its judges' names, a panel would be read back as one judge, and its order bias be hidden.
    is_panel = len({each.judge for each in row.judgments}) > 1
    prompt: Any = case.prompt_text
    if images := [image for turn in case.messages for image in turn.images]:
        pictures = [{"type": "image_byte", "data": b64encode(image.data).decode()} for image in images]
        prompt = [{"type": "text", "data": prompt}, *pictures]
    example = {
        **dict(zip(TEXTS, (prompt, case.responses["a"] or "", case.responses["b"] or ""), strict=True)),
        **case.fields.get(CHUNKS, {}),
        "tags": list(case.tags),
        "score": None if score is None else score + middle,
        # The app would count a rating with no score as 0.
        "individual_rater_scores": [
            _rating(x, x.score + middle, fields) | ({"bakeoff_judge": x.judge} if is_panel else {})
            for x in row.judgments
            if x.score is not None
        ],
        "custom_fields": {field.name: field.value(case) for field in fields if not field.per_rating},
    }
    if themes.titles:
        bullets = themes.of_case(row.position)
        example["rationale_list"] = [{"rationale": text, "similarities": near} for text, near in bullets]
    return example


def _rating(judgment: Judgment, score: float, fields: Sequence[Field]) -> Json:
    rating: Json = {
        "score": score,
        "rating_label": judgment.verdict,
        "is_flipped": judgment.swapped,
        "rationale": judgment.rationale,
    }
    own = {field.name: judgment.fields.get(field.name) for field in fields if field.per_rating}
    return {**rating, "custom_fields": own} if own else rating
