"""The parts of a summary that every job shows in the same way."""

from collections.abc import Mapping
from typing import Any

from bakeoff.core.text import count, shorten
from bakeoff.display.blocks import Block, Cell, Facts, Headline, Note, Table
from bakeoff.display.plain import dollars

NEEDS_JUDGE = (
    "The answers came out too long for the embedded judge. Name a judge with --judge, or insist with "
    "--judge embedded. Named models' answers are stored, and are not paid for again."
)
_RESUME = "Run the same command again to resume: stored replies are not paid for twice."
_NOT_SHOWN = ("version", "prompt_hash", "seed", "threshold")


def warnings(summary: Mapping[str, Any], least_judged: float) -> list[Block]:
    texts = list(summary["warnings"])
    if summary["status"] == "running":
        texts.insert(0, "The run is still going, so these figures will change.")
    elif summary["stopped"]:
        reason = summary["stopped"]["message"].rstrip(". ")
        texts.insert(0, f"The run stopped before its end. {reason}. {_RESUME}")
    elif not summary["complete"] and NEEDS_JUDGE not in texts:
        advice = "See the failures for why. A second run asks only for what is missing."
        texts.insert(0, f"Under {least_judged:.0%} of the cases were judged. {advice}")
    return [Note(text, warning=True) for text in texts]


def failures(causes: Mapping[str, int], examples: Mapping[str, str], unit: str = "Cases") -> list[Block]:
    """From a summary's `failures` and `failure_examples`."""
    rows: list[list[Cell]] = [
        [cause.replace("_", " "), number, shorten(examples.get(cause, ""), 300)]
        for cause, number in causes.items()
    ]
    caption = "A failure is never a score. Each is tried again on the next run."
    return [Table("Failures", ("Cause", unit, "For example"), rows, caption)] if rows else []


def about_the_run(summary: Mapping[str, Any]) -> list[Block]:
    settings = [
        f"{name.replace('_', ' ')} {shorten(_listed(value), 120)}"
        for name, value in summary["signature"].items()
        if name not in _NOT_SHOWN and value is not None
    ]
    items = [("Id", summary["run"]), ("Data", f"{summary['source']}, {count(summary['cases'], 'case')}")]
    if settings:
        items.append(("Settings", "; ".join(settings)))
    if any(summary["calls"].values()):
        items += _spending(summary)
    return [Facts("Run", items), *map(Note, summary["notes"])]


def _listed(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _spending(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    calls, tokens, cost = summary["calls"], summary["tokens"], summary["cost"]
    errors = f", {count(calls['errors'], 'error')}" if calls["errors"] else ""
    reused = f" now; the cached replies had cost {dollars(cost['reused'])}" if cost["reused"] else ""
    items = [("Calls", f"{calls['made']:,} made, {calls['cached']:,} cached{errors}")]
    if any(tokens.values()):
        items.append(("Tokens", f"{tokens['input']:,} in, {tokens['output']:,} out"))
    return [*items, ("Cost", dollars(cost["spent"]) + reused)]


def dry_run(summary: Mapping[str, Any]) -> list[Block]:
    plan = summary["dry_run"]
    price = "Their price is unknown." if plan["cost"] is None else f"They would cost about {_cost(plan)}."
    rows: list[list[Cell]] = [
        [model["name"], _calls(model), model["input_tokens"], model["output_tokens"], _cost(model)]
        for model in plan["models"]
    ]
    caption = (
        f"Tokens are estimated from the text, with {plan['assumed_reply_tokens']} for each reply; "
        "a reasoning model writes many more. The upper figures add calls that depend on earlier replies."
    )
    columns = ("Model", "Calls", "Tokens in", "Tokens out", "Price")
    return [
        Headline(
            f"Dry run: {count(summary['cases'], 'case')} need {_calls(plan)} new calls.",
            f"{price} {count(summary['calls']['cached'], 'call')} would come from the workspace.",
        ),
        *([Table("Estimate", columns, rows, caption)] if rows else []),
        *map(Note, summary["notes"]),
    ]


def _calls(figures: Mapping[str, Any]) -> str:
    least, most = figures["calls"], figures["most_calls"]
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def _cost(figures: Mapping[str, Any]) -> str:
    least, most = dollars(figures["cost"]), dollars(figures["most_cost"])
    return least if least == most else f"{least} to {most}"
