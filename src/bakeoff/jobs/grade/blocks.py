"""A graded run's figures, in words and tables."""

from collections.abc import Sequence

from bakeoff.analysis.gate import GateDecision, overall_headlines
from bakeoff.analysis.paired_blocks import paired_blocks, paired_gate_headline
from bakeoff.analysis.performance import BOUNDED_NAMES
from bakeoff.analysis.performance_blocks import performance_blocks, performance_gate_headline
from bakeoff.core import Estimate
from bakeoff.core.text import count
from bakeoff.display.blocks import Block, CaseLink, Cell, Facts, Headline, Table, interval
from bakeoff.display.plain import dollars
from bakeoff.jobs.grade.summary import GradeFigures, Student
from bakeoff.runs import common_blocks
from bakeoff.runs.common_blocks import MOST_TAGS

_WAYS = {
    "text": "by the same text",
    "choice": "by the option picked",
    "number": "by number",
    "math": "by Math-Verify",
    "reading": "by their plain reading",
    "judge": "by the judge",
}


def best_first(systems: Sequence[Student]) -> list[Student]:
    return sorted(systems, key=lambda each: -each.accuracy.value if each.accuracy else 1)


def blocks(figures: GradeFigures, complete: bool) -> list[Block]:
    systems = best_first(figures.systems)
    failures = common_blocks.failures(figures.failures, figures.failure_examples, "Answers")
    gates = [*overall_headlines(figures.gates), *map(_gate, figures.gates)]
    if not systems[0].accuracy:
        return [Headline("No result: no answer was graded.", tone="bad"), *gates, *failures]
    shown: list[Block] = [_headline(figures, systems, complete), *gates, _leaderboard(systems)]
    if pair := figures.paired:
        shown += paired_blocks(pair, "accuracy", f"{pair.b} (B) against {pair.a} (A), question by question")
    shown += [*_categories(systems), *_rounds(systems), *_hardest(figures), *_usage(figures)]
    if any(each.name in BOUNDED_NAMES for each in figures.gates):
        shown += performance_blocks(figures.performance)
    return [*shown, Facts("The grader", _grader(figures), "trust"), *failures]


def _gate(gate: GateDecision) -> Headline:
    if gate.name in BOUNDED_NAMES:
        return performance_gate_headline(gate)
    return paired_gate_headline(gate, "accuracy", ".1%")


def _headline(figures: GradeFigures, systems: Sequence[Student], complete: bool) -> Headline:
    rated: list[tuple[Student, Estimate]] = [(each, each.accuracy) for each in systems if each.accuracy]
    (best, accuracy), *others = rated
    so_far = "" if complete else "So far, "
    right = f"is right on {interval(accuracy)} of {count(accuracy.n, 'question')}"
    detail = "The interval is over questions: the rounds of one question are one observation."
    if not others:
        return Headline(f"{so_far}{best.name} {right}.", detail if len(best.rounds) > 1 else "")
    if pair := figures.paired:
        # The higher accuracy may be over other questions than those that both answered.
        winner = {"a": pair.a, "b": pair.b, None: None}[pair.winner]
        level = [] if winner == best.name else [each for each, _ in others]
    else:
        level = [each for each, theirs in others if theirs.high >= accuracy.low]
    if not level:
        return Headline(f"{so_far}{best.name} is the most accurate.", f"It {right}.", "good")
    names = ", ".join(each.name for each in level)
    return Headline(
        f"{so_far}{best.name} scores highest, but it is too close to call against {names}.", f"It {right}."
    )


def _leaderboard(systems: Sequence[Student]) -> Table:
    rows: list[list[Cell]] = [
        [each.name, interval(each.accuracy, style=".2%"), each.right, each.graded, each.failed]
        for each in systems
    ]
    return Table("Leaderboard", ("Student", "Accuracy", "Right", "Graded", "Failed"), rows)


def _categories(systems: Sequence[Student]) -> list[Block]:
    names = sorted({each.name for system in systems for each in system.categories})
    rows: list[list[Cell]] = [
        [
            name,
            *([system.name] if len(systems) > 1 else []),
            each.accuracy.n,
            interval(each.accuracy),
        ]
        for name in names[:MOST_TAGS]
        for system in systems
        for each in system.categories
        if each.name == name and each.accuracy
    ]
    columns = ("Category", *(["Student"] if len(systems) > 1 else []), "Questions", "Accuracy")
    caption = "--json has the other categories." if len(names) > MOST_TAGS else ""
    return [Table("By category", columns, rows, caption)] if len(names) > 1 else []


def _rounds(systems: Sequence[Student]) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            each.name,
            ", ".join(f"{x.accuracy.value:.1%}" if x.accuracy else "none" for x in each.rounds),
            interval(each.stability),
        ]
        for each in systems
        if each.stability
    ]
    return (
        [Table("Over rounds", ("Student", "Round by round", "Same grade every time"), rows)] if rows else []
    )


def _hardest(figures: GradeFigures) -> list[Block]:
    rows: list[list[Cell]] = [
        [CaseLink(each.id, each.position), each.question, f"{each.right} of {each.graded}"]
        for each in figures.hardest
    ]
    return [Table("Hardest questions", ("Id", "Question", "Right"), rows)] if rows else []


def _usage(figures: GradeFigures) -> list[Block]:
    users = [
        *((each.name, each.usage) for each in figures.systems),
        ("The judge", figures.judge_usage),
    ]
    rows: list[list[Cell]] = [
        [name, usage.input_tokens, usage.output_tokens, dollars(usage.cost)]
        for name, usage in users
        if usage.input_tokens
    ]
    return [Table("Tokens and cost", ("Model", "In", "Out", "Cost"), rows, part="cost")] if rows else []


def _grader(figures: GradeFigures) -> list[tuple[str, str]]:
    items = [("Graded", ", ".join(f"{number:,} {_WAYS[way]}" for way, number in figures.graded_by.items()))]
    if figures.matched_by.keys() - {"question"} or figures.unmatched:
        ways = [f"{number:,} by {way}" for way, number in figures.matched_by.items()]
        items.append(("Matched to the key", ", ".join([*ways, f"{figures.unmatched:,} not at all"])))
    if human := figures.human:
        wrong_by_people = human.answers - human.right_by_people
        items += [
            ("Agrees with people", f"{interval(human.agreement)} of {count(human.answers, 'answer')}"),
            ('"Always wrong" would', str(interval(human.always_wrong_agreement))),
            ("Kappa", str(interval(human.kappa, style=".2f"))),
            ("False passes", f"{human.false_passes:,} of the {wrong_by_people:,} that people failed"),
            (
                "False fails",
                f"{human.false_fails:,} of the {human.right_by_people:,} that people passed",
            ),
        ]
    return items
