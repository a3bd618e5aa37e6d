"""One pair of an audit: what each judge made of it."""

from collections.abc import Mapping, Sequence
from typing import Any

from bakeoff.core import Case, Failure, Judgment, Row, Usage
from bakeoff.jobs.scoring import LABEL_OUTCOMES, pair_score, sign
from bakeoff.jobs.tallies import failure_fact


def audit_row(
    position: int,
    case: Case,
    games: Sequence[Sequence[Judgment]],
    probed: Sequence[tuple[Mapping[str, float | None], Sequence[Judgment]]] = (),
) -> Row:
    """`games` has an entry for each judge, empty where it did not see the pair; `probed`, each live one."""
    facts = {
        "label": case.label and LABEL_OUTCOMES[case.label],
        "tags": case.tags,
        "lengths": [len(case.responses[side] or "") for side in "ab"],
        "judges": [_verdict(each) if each else None for each in games],
        "probes": [outcomes for outcomes, _ in probed],
    }
    said = [*games, *(judgments for _, judgments in probed)]
    return Row(position, case, tuple(judgment for each in said for judgment in each), facts)


def _verdict(games: Sequence[Judgment]) -> dict[str, Any]:
    score, usage = pair_score(games), Usage()
    for game in games:
        usage.add(game.usage)
    return {
        "sides": [None if game.score is None else sign(game.score) for game in games],
        "score": None if isinstance(score, Failure) else score,
        "failure": failure_fact(score if isinstance(score, Failure) else None),
        "confidence": None if isinstance(score, Failure) else _confidence(games[0], score),
        "cut": any(game.fields.get("cut") for game in games),
        "usage": [usage.calls, usage.cost, usage.seconds],
    }


def _confidence(game: Judgment, score: float) -> float:
    """The gap between the two responses' own scores, where the judge gives them; else the verdicts' mean."""
    match game.fields.get("scores"):
        case [int() | float() as first, int() | float() as second]:
            return abs(first - second)
    return abs(score)
