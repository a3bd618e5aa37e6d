"""A graded run's figures. A question is one observation, however many rounds there were."""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bakeoff.core import Run
from bakeoff.jobs.gate import Gate
from bakeoff.jobs.paired import paired
from bakeoff.jobs.result import as_json
from bakeoff.jobs.tallies import NOT_REACHED, rate, tally_failures
from bakeoff.stats.agreement import cohen_kappa

Facts = Mapping[str, Any]
Json = dict[str, Any]

HARDEST = 5


def share_right(answers: Iterable[Facts]) -> float | None:
    return _mean([each["right"] for each in answers if each["right"] is not None])


def _mean(values: Sequence[float]) -> float | None:
    return sum(values) / len(values) if values else None


def summarise(run: Run, by_position: Mapping[int, Facts]) -> Json:
    facts, names = list(by_position.values()), run.details["systems"]
    answers = [answer for row in facts for answer in row["answers"]]
    unreached = run.cases - len(facts)
    pair = _paired(run, facts)
    return {
        "systems": [_system(name, facts, unreached) for name in names],
        **tally_failures([each["failure"] for each in answers] + [NOT_REACHED] * unreached),
        "unmatched": sum(bool(each["failure"]) and each["failure"][0] == "unmatched" for each in answers),
        "matched_by": dict(Counter(each["matched_by"] for each in answers if each["matched_by"])),
        "graded_by": dict(Counter(each["by"] for each in answers if each["by"])),
        "hardest": _hardest(by_position),
        "judge_usage": _usage(each["usage"][1] for each in answers),
        "human": _human(facts),
        "paired": pair,
        "gate": pair and pair["gate"],
    }


def _of(name: str, row: Facts) -> list[Facts]:
    return [answer for answer in row["answers"] if answer["system"] == name]


def _system(name: str, facts: Sequence[Facts], unreached: int) -> Json:
    questions = [(row, answers) for row in facts if (answers := _of(name, row))]
    answers = [answer for _, each in questions for answer in each]
    grades = [[answer["right"] for answer in each if answer["right"] is not None] for _, each in questions]
    by_tag: dict[str, list[float | None]] = {}
    for row, each in questions:
        for tag in row["tags"]:
            by_tag.setdefault(tag, []).append(share_right(each))
    return {
        "name": name,
        "accuracy": rate(map(_mean, grades)),
        "right": sum(map(sum, grades)),
        "graded": sum(map(len, grades)),
        "failed": len(answers) - sum(map(len, grades)) + unreached,
        "categories": [{"name": tag, "accuracy": rate(by_tag[tag])} for tag in sorted(by_tag)],
        "rounds": [
            {"round": number, "accuracy": rate(each["right"] for each in answers if each["round"] == number)}
            for number in sorted({each["round"] for each in answers})
        ],
        "stability": rate(float(len(set(each)) == 1) for each in grades if len(each) > 1),
        "usage": _usage(each["usage"][0] for each in answers),
    }


def _usage(used: Iterable[Sequence[Any]]) -> Json:
    sent, written, costs = list(zip(*used, strict=True)) or [(), (), ()]
    return {
        "input_tokens": sum(sent),
        "output_tokens": sum(written),
        "cost": None if None in costs else sum(costs),
    }


def _hardest(by_position: Mapping[int, Facts]) -> list[Json]:
    shares = {
        at: share
        for at, row in by_position.items()
        if (share := share_right(row["answers"])) not in (None, 1)
    }
    hardest = []
    for position in heapq.nsmallest(HARDEST, shares, key=lambda at: shares[at] or 0):
        row = by_position[position]
        grades = [each["right"] for each in row["answers"] if each["right"] is not None]
        hardest.append(
            {
                "position": position,
                "id": row["id"],
                "question": row["question"],
                "right": sum(grades),
                "graded": len(grades),
            }
        )
    return hardest


def _human(facts: Sequence[Facts]) -> Json | None:
    questions = [
        [
            (each["right"], each["human"])
            for each in row["answers"]
            if None not in (each["right"], each["human"])
        ]
        for row in facts
    ]
    pairs = [pair for each in questions for pair in each]
    if not pairs:
        return None
    ours, theirs = zip(*pairs, strict=True)
    return {
        "answers": len(pairs),
        "right_by_people": sum(theirs),
        "agreement": rate(_mean([grade == human for grade, human in each]) for each in questions if each),
        "always_wrong_agreement": rate(_mean([not human for _, human in each]) for each in questions if each),
        "kappa": as_json(cohen_kappa(ours, theirs)),
        "false_passes": pairs.count((True, False)),
        "false_fails": pairs.count((False, True)),
    }


def _paired(run: Run, facts: Sequence[Facts]) -> Json | None:
    names, baseline = run.details["systems"], run.details.get("baseline")
    if not baseline and len(names) != 2:
        return None
    a = [row["baseline"] if baseline else share_right(_of(names[0], row)) for row in facts]
    b = [share_right(_of(names[-1], row)) for row in facts]
    ids = [row["id"] for row in facts]
    pair = paired(a, b, bounds=(0, 1), ids=ids)
    if run.details.get("gate"):
        # A failed round beside a right one would otherwise vanish from B's share, and help it.
        gate = Gate.parse(run.details["gate"])
        best_a = a if baseline else [_counting(_of(names[0], row), failure_as=1) for row in facts]
        worst_b = [_counting(_of(names[-1], row), failure_as=0) for row in facts]
        cautious = paired(best_a, worst_b, bounds=(0, 1), gate=gate)["gate"]["tested"]
        pair["gate"] = gate.decide(pair["gain"], cautious, even=0)
    return {"a": baseline or names[0], "b": names[-1], **pair}


def _counting(answers: Iterable[Facts], failure_as: int) -> float | None:
    return _mean([failure_as if each["right"] is None else each["right"] for each in answers])
