"""An LLM Comparator file that has every kind of field."""

import io
import json
from base64 import b64encode
from pathlib import Path

import PIL.Image

SCHEMA = {
    "tokens": "number",
    "author": "string",
    "topic": "category",
    "notes": "text",
    "link": "url",
    "photo": "image_path",
    "thumb": "image_byte",
    "safe": "per_model_boolean",
    "seconds": "per_model_number",
    "tone": "per_model_category",
    "draft": "per_model_text",
    "rater": "per_rating_string",
    "facts": "per_rating_per_model_category",
}


def jpeg():
    file = io.BytesIO()
    PIL.Image.new("RGB", (40, 30), "teal").save(file, "JPEG")
    return b64encode(file.getvalue()).decode()


def example(number, score, photo):
    ratings = [
        {
            "score": each,
            "rating_label": "A is better",
            "is_flipped": flipped,
            "rationale": f"Rationale {number} of {rater}",
            "custom_fields": {"rater": rater, "facts": [facts, "right"]},
        }
        for each, flipped, rater, facts in ((1.0, False, "first", "right"), (-1.0, True, "second", "wrong"))
    ]
    near = [0.9, 0.1] if (score or 0) > 0 else [0.5, 0.81 + number / 1000]
    return {
        "input_text": f"Prompt {number} on {'cats' if number % 2 else 'dogs'}",
        "output_text_a": f"Sure, **bold** answer {number}\n- item",
        "output_text_b": f"Plain answer {number} with f(x) " + "word " * number,
        "tags": ["odd" if number % 2 else "even"],
        "score": score,
        "individual_rater_scores": ratings,
        "rationale_list": [
            {"rationale": "is tidy" if (score or 0) > 0 else "says more", "similarities": near}
        ],
        "custom_fields": {
            "tokens": None if number == 0 else number + 0.5,
            "author": f"Author {99 - number}",
            "topic": "pets" if number < 10 else "farm",
            "notes": f"Note number {number}",
            "link": f"https://example.org/{number}",
            "photo": photo,
            "thumb": jpeg(),
            "safe": [True, number > 4],
            "seconds": [number, 2 * number],
            "tone": ["warm", "cold" if number % 3 else "warm"],
            "draft": [f"Draft A{number}", f"Draft B{number}"],
        },
    }


def document(photo="https://example.org/photo.jpg"):
    """Of 30 examples, A wins 12 (4 of them narrowly), B wins 10, 6 are ties and 2 have no score."""
    scores = [1.5] * 8 + [0.5] * 4 + [-1.0] * 10 + [0.25] * 6 + [None] * 2
    schema = [{"name": name, "type": kind} for name, kind in SCHEMA.items()]
    schema[2]["domain"] = ["pets", "farm"]
    return {
        "metadata": {"source_path": "test", "custom_fields_schema": schema},
        "models": [{"name": "Old"}, {"name": "New"}],
        "rationale_clusters": [{"title": "Tidy"}, {"title": "Detailed"}],
        "examples": [example(number, score, photo) for number, score in enumerate(scores)],
    }


def saved(content=None, name="results.json"):
    Path(name).write_text(json.dumps(content or document()), "utf-8")
    return name
