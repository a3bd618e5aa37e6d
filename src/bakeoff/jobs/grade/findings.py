"""A graded run's summary, in words and tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from bakeoff.core.text import count
from bakeoff.display.blocks import Block, Cell, Facts, Headline, Table, interval
from bakeoff.display.plain import dollars
from bakeoff.jobs import common_blocks
from bakeoff.jobs.compare.findings import MOST_TAGS
from bakeoff.jobs.paired import paired_blocks

Json = Mapping[str, Any]

_WAYS = {"text": "by the same text", "number": "by number", "judge": "by the judge"}


def best_first(systems: Sequence[Json]) -> list[Json]:
    return sorted(systems, key=lambda each: -each["accuracy"]["value"] if each["accuracy"] else 1)


def findings(summary: Json) -> list[Block]:
    systems = best_first(summary["systems"])
    failures = common_blocks.failures(summary["failures"], summary["failure_examples"], "Answers")
    if not systems[0]["accuracy"]:
        return [Headline("No result: no answer was graded.", tone="bad"), *failures]
    blocks: list[Block] = [_headline(summary, systems), _leaderboard(systems)]
    if pair := summary["paired"]:
        blocks += paired_blocks(
            pair, "accuracy", f"{pair['b']} (B) against {pair['a']} (A), question by question"
        )
    blocks += [*_categories(systems), *_rounds(systems), *_hardest(summary), *_usage(summary)]
    return [*blocks, Facts("The grader", _grader(summary)), *failures]


def _headline(summary: Json, systems: Sequence[Json]) -> Headline:
    best, *others = (each for each in systems if each["accuracy"])
    so_far, accuracy = "" if summary["complete"] else "So far, ", best["accuracy"]
    right = f"is right on {interval(accuracy)} of {count(accuracy['n'], 'question')}"
    detail = "The interval is over questions: the rounds of one question are one observation."
    if not others:
        return Headline(f"{so_far}{best['name']} {right}.", detail if len(best["rounds"]) > 1 else "")
    if summary["paired"]:
        level = [] if summary["paired"]["winner"] else others
    else:
        level = [each for each in others if each["accuracy"]["high"] >= accuracy["low"]]
    if not level:
        return Headline(f"{so_far}{best['name']} is the most accurate.", f"It {right}.", "good")
    names = ", ".join(each["name"] for each in level)
    return Headline(
        f"{so_far}{best['name']} scores highest, but it is too close to call against {names}.", f"It {right}."
    )


def _leaderboard(systems: Sequence[Json]) -> Table:
    rows: list[list[Cell]] = [
        [each["name"], interval(each["accuracy"], style=".2%"), each["right"], each["graded"], each["failed"]]
        for each in systems
    ]
    return Table("Leaderboard", ("Student", "Accuracy", "Right", "Graded", "Failed"), rows)


def _categories(systems: Sequence[Json]) -> list[Block]:
    names = sorted({each["name"] for system in systems for each in system["categories"]})
    rows: list[list[Cell]] = [
        [
            name,
            *([system["name"]] if len(systems) > 1 else []),
            each["accuracy"]["n"],
            interval(each["accuracy"]),
        ]
        for name in names[:MOST_TAGS]
        for system in systems
        for each in system["categories"]
        if each["name"] == name and each["accuracy"]
    ]
    columns = ("Category", *(["Student"] if len(systems) > 1 else []), "Questions", "Accuracy")
    caption = "--json has the other categories." if len(names) > MOST_TAGS else ""
    return [Table("By category", columns, rows, caption)] if len(names) > 1 else []


def _rounds(systems: Sequence[Json]) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            each["name"],
            ", ".join(f"{x['accuracy']['value']:.1%}" if x["accuracy"] else "none" for x in each["rounds"]),
            interval(each["stability"]),
        ]
        for each in systems
        if each["stability"]
    ]
    return (
        [Table("Over rounds", ("Student", "Round by round", "Same grade every time"), rows)] if rows else []
    )


def _hardest(summary: Json) -> list[Block]:
    rows: list[list[Cell]] = [
        [each["id"], each["question"], f"{each['right']} of {each['graded']}"] for each in summary["hardest"]
    ]
    return [Table("Hardest questions", ("Id", "Question", "Right"), rows)] if rows else []


def _usage(summary: Json) -> list[Block]:
    users = [
        *((each["name"], each["usage"]) for each in summary["systems"]),
        ("The judge", summary["judge_usage"]),
    ]
    rows: list[list[Cell]] = [
        [name, usage["input_tokens"], usage["output_tokens"], dollars(usage["cost"])]
        for name, usage in users
        if usage["input_tokens"]
    ]
    return [Table("Tokens and cost", ("Model", "In", "Out", "Cost"), rows)] if rows else []


def _grader(summary: Json) -> list[tuple[str, str]]:
    items = [
        ("Graded", ", ".join(f"{number:,} {_WAYS[way]}" for way, number in summary["graded_by"].items()))
    ]
    if summary["matched_by"].keys() - {"question"} or summary["unmatched"]:
        ways = [f"{number:,} by {way}" for way, number in summary["matched_by"].items()]
        items.append(("Matched to the key", ", ".join([*ways, f"{summary['unmatched']:,} not at all"])))
    if human := summary["human"]:
        wrong_by_people = human["answers"] - human["right_by_people"]
        items += [
            ("Agrees with people", f"{interval(human['agreement'])} of {count(human['answers'], 'answer')}"),
            ('"Always wrong" would', str(interval(human["always_wrong_agreement"]))),
            ("Kappa", str(interval(human["kappa"], style=".2f"))),
            ("False passes", f"{human['false_passes']:,} of the {wrong_by_people:,} that people failed"),
            (
                "False fails",
                f"{human['false_fails']:,} of the {human['right_by_people']:,} that people passed",
            ),
        ]
    return items
