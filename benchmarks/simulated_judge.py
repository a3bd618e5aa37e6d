"""A judge that picks A with AlpacaEval's recorded chance, afresh on each call."""

import random
import re
from collections import Counter

import common

# With so few phrases, llm-comparator's paraphrasing of each distinct one costs it next to nothing.
REASONS = [
    "more accurate",
    "more detailed",
    "clearer",
    "more concise",
    "better organised",
    "more helpful",
    "friendlier",
    "follows the format",
]


class SimulatedJudge:
    def __init__(self, seed):
        self._seed, self._asked = seed, Counter()
        self.rows = [
            {**row, **{key: f"{row[key]} @@{place}{key[-1]}" for key in ("response_a", "response_b")}}
            for place, row in enumerate(common.lines("alpacaeval/pairs.jsonl"))
        ]

    def chance_of_first(self, prompt):
        place, first = re.search(r"@@(\d+)([ab])", prompt).groups()
        chance = self.rows[int(place)]["p_a_wins"]
        return chance if first == "a" else 1 - chance

    def slot(self, prompt):
        """The winner's slot in this prompt."""
        place, first = re.search(r"@@(\d+)([ab])", prompt).groups()
        self._asked[place, first] += 1
        draw = random.Random(f"{self._seed} {place} {first} {self._asked[place, first]}").random()
        return "A" if (draw < self.rows[int(place)]["p_a_wins"]) == (first == "a") else "B"
