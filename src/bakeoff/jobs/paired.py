"""Two systems' values on the same cases: their difference, the worst regressions, and the gate."""

import heapq
import json
import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from statistics import fmean
from typing import Any

from bakeoff.core import Case, InputError
from bakeoff.core.text import count
from bakeoff.display.blocks import Block, Cell, Headline, Table, Tone, interval
from bakeoff.jobs.gate import Gate, gate_headline
from bakeoff.jobs.result import Result, load
from bakeoff.jobs.tallies import as_numbers
from bakeoff.judges.metrics.base import Better, Scale
from bakeoff.stats.intervals import paired_difference

Json = dict[str, Any]
Values = Sequence[float | None]

MOST_REGRESSIONS = 5
_ROUNDING = 1e-9


def paired(
    a: Values,
    b: Values,
    *,
    bounds: tuple[float, float] | None,
    gate: Gate | None = None,
    better: Better = "higher",
    ids: Sequence[str] | None = None,
) -> Json:
    """B against A, from one value a case in each list; None is a failure.

    `difference` is b - a. `gain` is the same where higher is better, and otherwise turned so that above zero
    is good for B; the winner, the regressions and the gate go by it. A regression's `position` is its index.
    """
    scale = Scale(bounds, better)
    both = [
        (place, x, y)
        for place, (x, y) in enumerate(zip(a, b, strict=True))
        if x is not None and y is not None
    ]
    gains = {place: scale.merit(y) - scale.merit(x) for place, x, y in both}
    worse = [place for place, gain in gains.items() if gain < -_ROUNDING]
    improved = sum(gain > _ROUNDING for gain in gains.values())
    merits_a, merits_b = ([None if v is None else scale.merit(v) for v in side] for side in (a, b))
    gain = _difference(merits_a, merits_b, scale.merit_bounds) if both else None
    decision = None
    if gate:
        limits = scale.merit_bounds
        if limits and both:
            worst, best = limits
            filled_a = [best if merit is None else merit for merit in merits_a]
            cautious: Json | None = _difference(
                filled_a, [worst if merit is None else merit for merit in merits_b], limits
            )
        else:  # With no worst value, one failure could hide any loss.
            cautious = gain if len(both) == len(a) else None
        # With no scale to take a fraction of, the margin is a fraction of A's mean.
        span = limits[1] - limits[0] if limits else abs(fmean([x for _, x, _ in both] or [0]))
        decision = gate.decide(gain, cautious, even=0, span=span)
    return {
        "difference": _difference(a, b, bounds) if both and better != "higher" else gain,
        "gain": gain,
        "winner": winner_of(gain),
        "improved": improved,
        "regressed": len(worse),
        "unchanged": len(both) - improved - len(worse),
        "unpaired": len(a) - len(both),
        "regressions": [
            {"position": place, "id": ids[place] if ids else str(place + 1), "a": a[place], "b": b[place]}
            for place in heapq.nsmallest(MOST_REGRESSIONS, worse, key=gains.__getitem__)
        ],
        "gate": decision,
    }


def _difference(a: Values, b: Values, bounds: tuple[float, float] | None) -> Json:
    return paired_difference(as_numbers(a), as_numbers(b), bounds=bounds).to_dict()


def winner_of(gain: Mapping[str, Any] | None) -> Tone | None:
    if gain is None or gain["low"] <= 0 <= gain["high"]:
        return None
    return "b" if gain["low"] > 0 else "a"


def joint_gate(gates: Sequence[Mapping[str, Any]]) -> Json:
    """One gate from several, all of which must pass. That needs no correction for their number."""
    ranks = ("worse", "not_enough_evidence", "passed")
    return dict(min(gates, key=lambda gate: ranks.index(gate["outcome"])))


def difference_cell(pair: Mapping[str, Any], style: str) -> Cell:
    """`style` formats one value, such as `.1%` or `.2f`."""
    difference = pair["difference"]
    reach = (difference and 1.2 * max(-difference["low"], difference["high"])) or 1
    return interval(
        difference, style=f"+{style}", axis=(-reach, reach), mark=0, tone=pair["winner"] or "neutral"
    )


def paired_gate_headline(gate: Mapping[str, Any], name: str, style: str) -> Headline:
    headline = gate_headline(gate, f"B's gain in {name}", f"+{style}")
    if gate["outcome"] != "incomplete" and not gate["tested"]:
        why = "Some cases failed, and this figure has no worst value to count them as."
        return Headline(headline.text, f"{headline.detail} {why}", headline.tone)
    return headline


def regressions_table(pair: Mapping[str, Any], name: str, style: str) -> list[Block]:
    rows: list[list[Cell]] = [
        [each["id"], f"{each['a']:{style}}", f"{each['b']:{style}}"] for each in pair["regressions"]
    ]
    caption = (
        f"B is worse on {count(pair['regressed'], 'case')}, better on {pair['improved']:,} "
        f"and level on {pair['unchanged']:,}."
    )
    return [Table(f"Worst regressions in {name}", ("Case", "A", "B"), rows, caption)] if rows else []


def paired_blocks(pair: Mapping[str, Any], name: str, style: str = ".1%") -> list[Block]:
    """All that there is to show of one `paired` result, such as that of `accuracy`."""
    verdict = {"a": "B is worse", "b": "B is better", None: "too close to call"}[pair["winner"]]
    row = [name, difference_cell(pair, style), verdict if pair["difference"] else ""]
    blocks: list[Block] = [Table("B against A, case by case", ("Figure", "B − A", "Verdict"), [row])]
    if pair["gate"]:
        blocks.append(paired_gate_headline(pair["gate"], name, style))
    return blocks + regressions_table(pair, name, style)


@dataclass(frozen=True, slots=True)
class Baseline:
    """An earlier run, lined up with the cases of a new one."""

    result: Result
    positions: Sequence[int | None]
    """For each new case, its position in the earlier run. Give `paired` a failure where there is none."""
    warnings: Sequence[str]


def match_baseline(name: str, job: str, cases: Iterable[Case]) -> Baseline:
    """Find each case in run `name` by its prompt, references, context and images, wherever its row is."""
    result = load(name)
    run = result.run
    if run.job != job:
        raise InputError(f"--baseline {name} is a {run.job} run. Give a {job} run: see `bakeoff runs`.")
    if run.status != "done":
        raise InputError(
            f"--baseline {name}: run {run.id} did not finish. Finish it, or give another's id: "
            "see `bakeoff runs`."
        )
    earlier = {row.position: (_content(row.case), row.case.id) for row in result.rows()}
    new = [(_content(case), case.id) for case in cases]
    positions: list[int | None] = [None] * len(new)
    unclaimed = dict(earlier)
    for parts in (2, 1):  # Among cases with the same content, the id decides first, and then the order.
        waiting: defaultdict[tuple[str, ...], deque[int]] = defaultdict(deque)
        for position, key in unclaimed.items():
            waiting[key[:parts]].append(position)
        for place, key in enumerate(new):
            if positions[place] is None and (queue := waiting.get(key[:parts])):
                positions[place] = claimed = queue.popleft()
                del unclaimed[claimed]
    if len(unclaimed) == len(earlier):
        raise InputError(
            f"--baseline {name}: run {run.id} ({run.source}) has none of these cases. "
            "A case is the same if its prompt, references, context and images are."
        )
    warnings = _mismatches(run.id, new, positions, earlier, len(unclaimed))
    if name == "last" and run.details.get("baseline"):
        warnings.append(
            f"`last` was {run.id}, which had a baseline itself. To keep one baseline, give its id."
        )
    return Baseline(result, positions, warnings)


def _mismatches(
    run: str,
    new: Sequence[tuple[str, str]],
    positions: Sequence[int | None],
    earlier: Mapping[int, tuple[str, str]],
    dropped: int,
) -> list[str]:
    found = []
    if added := [key[1] for key, position in zip(new, positions, strict=True) if position is None]:
        found.append(
            f"Run {run} has no match for {count(len(added), 'case')}, the first being case {added[0]}. "
            "Those are left out of the difference, and a gate counts them as failures of A."
        )
    if dropped:
        found.append(f"Run {run} has {count(dropped, 'case')} that this one lacks. Those are left out.")
    copies = Counter(key[0] for key in new) | Counter(key[0] for key in earlier.values())
    if alike := sum(copies[key[0]] > 1 for key, at in zip(new, positions, strict=True) if at is not None):
        found.append(
            f"Content does not tell {count(alike, 'case')} from others, so id and then row order paired them."
        )
    return found


def _content(case: Case) -> str:
    turns = [
        (turn.role, _plain(turn.content), [sha256(image.data).hexdigest() for image in turn.images])
        for turn in case.messages
    ]
    parts = (turns, sorted(map(_plain, case.references)), _plain(case.context or ""))
    return sha256(json.dumps(parts).encode()).hexdigest()


def _plain(text: str) -> str:
    """As it would be whichever program had saved the table."""
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").strip()
