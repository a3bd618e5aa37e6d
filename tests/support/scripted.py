"""Pairs whose better side is written in them, and judges that read it under the default protocol."""

import csv
import json
import re
from pathlib import Path

_SLOTS = re.compile(r"<response_a>\n(.*?)\n</response_a>\s*<response_b>\n(.*?)\n</response_b>", re.DOTALL)
_QUALITIES = {"a": (1, 0), "b": (0, 1), "=": (1, 1), "x": ("unjudgeable", 1)}


def pairs(outcomes, **columns):
    """A row for each letter: `a` or `b` wins, `=` is a tie, and `x` makes the judge's reply unreadable."""
    return [
        {
            "prompt": f"Question {number}",
            "response_a": f"One, of quality {_QUALITIES[outcome][0]}",
            "response_b": f"Two, of quality {_QUALITIES[outcome][1]}",
            **{name: values[number] for name, values in columns.items()},
        }
        for number, outcome in enumerate(outcomes)
    ]


def as_csv(rows, name="cases.csv"):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return name


def shown(prompt):
    """The first and the second response in a judge's prompt."""
    return _SLOTS.search(prompt).groups()


def reply(verdict, reasoning="Because.", reasons=()):
    return json.dumps({"reasoning": reasoning, "reasons": list(reasons), "verdict": verdict})


def preferring(first, second):
    return reply("tie" if first == second else "A is better" if first > second else "B is better")


def fair(prompt):
    """Prefers the higher "quality N". Takes a prompt, or a wire server's call."""
    qualities = [re.search(r"quality (\d+)", each) for each in shown(getattr(prompt, "text", prompt))]
    return preferring(*(int(each[1]) for each in qualities)) if all(qualities) else "???"


class Recording:
    """A function that keeps what it was asked."""

    def __init__(self, function=fair):
        self.__name__ = "recording"
        self.function = function
        self.prompts = []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        return self.function(prompt)
