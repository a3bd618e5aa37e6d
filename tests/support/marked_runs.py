"""Two equal systems on groups of very unequal size, through the summaries of score and grade."""

from collections import Counter

import numpy as np

from bakeoff.core import Details, Run, Usage
from bakeoff.core.details import MetricRecord
from bakeoff.jobs.grade import summary as grading
from bakeoff.jobs.grade.rows import AnswerFacts, GradeFacts
from bakeoff.jobs.score import summary as scoring
from bakeoff.jobs.score.facts import MetricOutcome, ScoreFacts
from bakeoff.jobs.score.measures import measures_of

SIZES = (1, 1, 1, 2, 5, 12)
SLIPS = 0.15
"""The share of groups on which a person marks the other way."""
_DETAILS = Details(systems={"a": "a", "b": "b"}, metrics=(MetricRecord("m", (), (0, 1), "higher"),))
_UNUSED = {
    "round": 1,
    "by": "text",
    "failure": None,
    "matched_by": None,
    "answering": Usage(),
    "judging": Usage(),
}


def _rows(rng, groups, rate):
    """A system's chance is its own for each group, and mostly near 0 or 1: copies tell little that is new."""
    for group in range(groups):
        chances, slips = rng.beta(0.5 * rate, 0.5 * (1 - rate), 2), rng.random() < SLIPS
        for _ in range(rng.choice(SIZES)):
            yield str(group), dict(zip("ab", (rng.random(2) < chances).tolist(), strict=True)), slips


def _summaries(rows):
    run = Run("id", "job", "", "done", "", len(rows), {}, _DETAILS)
    scored, graded = {}, {}
    for at, (group, right, slips) in enumerate(rows):
        sides = {side: {"m": MetricOutcome({"m": float(each)})} for side, each in right.items()}
        scored[at] = ScoreFacts(id="", group=group, sides=sides)
        answers = (
            AnswerFacts(system=side, right=x, human=x != slips, **_UNUSED) for side, x in right.items()
        )
        graded[at] = GradeFacts(id="", question="", group=group, answers=tuple(answers))
    return scoring.summarise(run, scored, measures_of(run, list(scored.values()))), grading.summarise(
        run, graded
    )


def simulate(runs, groups, rate):
    """How often each interval holds the truth, and how often a winner is named."""
    by_people = rate * (1 - SLIPS) + (1 - rate) * SLIPS
    chance = rate * by_people + (1 - rate) * (1 - by_people)
    kappa, rng, counts = (1 - SLIPS - chance) / (1 - chance), np.random.default_rng(0), Counter()
    for _ in range(runs):
        score, grade = _summaries(list(_rows(rng, groups, rate)))
        truths = {
            "score's mean": (score.metrics["m"], rate),
            "grade's accuracy": (grade.systems[1].accuracy, rate),
            "kappa": (grade.human.kappa, kappa),
        }
        counts.update({name: not x or x.low <= truth <= x.high for name, (x, truth) in truths.items()})
        counts.update(
            {"score's winner": bool(score.paired["m"].winner), "grade's winner": bool(grade.paired.winner)}
        )
    return {name: count / runs for name, count in counts.items()}
