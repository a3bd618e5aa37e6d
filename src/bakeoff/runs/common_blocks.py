"""The parts of a summary that every job shows in the same way."""

from collections.abc import Mapping, Sequence

from bakeoff.core import Details, Run
from bakeoff.core.spending import DryRun, FirstRequest, Forecast, Spending
from bakeoff.core.text import count, shorten
from bakeoff.display.blocks import Block, Cell, Facts, Headline, Note, Passage, Table, Verbatim
from bakeoff.display.plain import dollars
from bakeoff.models.local import OFFER

MOST_TAGS = 20
FAILURES = "Failures"
EXAMPLES_PER_KIND = 5
NEEDS_JUDGE = (
    f"The answers came out too long for the embedded judge. Name a judge with --judge, {OFFER}, "
    "or insist with --judge embedded. Named models' answers are stored, and are not paid for again."
)
_RESUME = "Run the same command again to resume: stored replies are not paid for twice."
_NOT_SHOWN = ("version", "prompt_hash", "seed", "threshold")
_DEFAULT_NAMES = {"a", "b", "response", "response_a", "response_b"}


def side_name(details: Details, side: str) -> str:
    name = details.systems[side]
    plain = name.strip().lower().replace(" ", "_").replace("-", "_") in _DEFAULT_NAMES
    return side.upper() if plain else f"{side.upper()} ({name})"


def or_missing(text: str | None) -> str:
    return "(missing)" if text is None else text


def groups_note(cases: int, groups: int) -> list[Block]:
    text = (
        f"The {count(cases, 'case')} form {count(groups, 'group')}, and every interval counts a group once. "
        "Rows with the same prompt, context, reference and images are one group, unless a `group` column "
        "says otherwise."
    )
    return [Note(text)] if groups < cases else []


def warnings(run: Run, texts: Sequence[str], share_not_reached: float | None) -> list[Block]:
    """`share_not_reached` is the share of cases that had to be judged, if fewer were."""
    first = []
    if run.status == "running":
        first = ["The run is still going, so these figures will change."]
    elif run.stop:
        first = [f"The run stopped before its end. {run.stop.message.rstrip('. ')}. {_RESUME}"]
    elif share_not_reached:
        advice = "See the failures for why. A second run asks only for what is missing."
        first = [f"Under {share_not_reached:.0%} of the cases were judged. {advice}"]
    return [Note(text, warning=True) for text in (*first, *texts)]


def failures(causes: Mapping[str, int], examples: Mapping[str, str], unit: str = "Cases") -> list[Block]:
    rows: list[list[Cell]] = [
        [cause.replace("_", " "), number, shorten(examples.get(cause, ""), 300)]
        for cause, number in causes.items()
    ]
    caption = "A failure is never a score. Each is tried again on the next run."
    return [Table(FAILURES, ("Cause", unit, "For example"), rows, caption, "trust")] if rows else []


def about_the_run(run: Run) -> list[Block]:
    settings = [
        f"{name.replace('_', ' ')} {shorten(_listed(value), 120)}"
        for name, value in run.signature.items()
        if name not in _NOT_SHOWN and value is not None
    ]
    items = [("Id", run.id), ("Data", f"{run.source}, {count(run.cases, 'case')}")]
    if settings:
        items.append(("Settings", "; ".join(settings)))
    return [Facts("Run", [*items, *spending_items(run.spending)]), *map(Note, run.details.notes)]


def _listed(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def spending_items(spending: Spending) -> list[tuple[str, str]]:
    calls, tokens, cost = spending.calls, spending.tokens, spending.cost
    if not (calls.made or calls.cached or calls.errors):
        return []
    made = f"{calls.made:,} made, {calls.cached:,} cached"
    if calls.errors:
        made += f", {count(calls.errors, 'error')}"
    if tokens.input or tokens.output:
        made += f"; {tokens.input:,} tokens in, {tokens.output:,} out"
    reused = f" now; the cached replies had cost {dollars(cost.reused)}" if cost.reused else ""
    return [("Calls", made), ("Cost", dollars(cost.spent) + reused)]


def dry_run(run: Run, plan: DryRun) -> list[Block]:
    price = "Their price is unknown." if plan.cost is None else f"They would cost about {_cost(plan)}."
    rows: list[list[Cell]] = [
        [model.name, _calls(model), model.input_tokens, model.output_tokens, _cost(model)]
        for model in plan.models
    ]
    caption = (
        f"Tokens are estimated from the text, with {plan.assumed_reply_tokens} for each reply; "
        "a reasoning model writes many more. The upper figures add calls that depend on earlier replies."
    )
    columns = ("Model", "Calls", "Tokens in", "Tokens out", "Price")
    verb = "needs" if run.cases == 1 else "need"
    readings: list[list[Cell]] = [[each.column, each.read_as, each.example] for each in plan.columns]
    return [
        Headline(
            f"Dry run: {count(run.cases, 'case')} {verb} {_calls(plan)} new calls.",
            f"{price} {count(run.spending.calls.cached, 'call')} would come from the workspace.",
        ),
        *(Note(text, warning=True) for text in run.details.warnings),
        *([Table("Estimate", columns, rows, caption)] if rows else []),
        *([Table("Columns", ("Column", "Read as", "First cell"), readings)] if readings else []),
        *map(Note, run.details.notes),
        *map(_first_request, plan.first_requests),
    ]


def _first_request(request: FirstRequest) -> Verbatim:
    role = f"as {request.side.upper()}" if request.side in ("a", "b") else ""
    about = f"on {shorten(request.about, 60)}" if request.about else ""
    title = " ".join(filter(None, (f"What {request.model} would get for the first case", role, about)))
    tools = [Passage("tools", ", ".join(request.tools))] if request.tools else []
    return Verbatim(title, [*(Passage(turn.role, turn.text) for turn in request.turns), *tools])


def _calls(forecast: Forecast) -> str:
    least, most = forecast.calls, forecast.most_calls
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def _cost(forecast: Forecast) -> str:
    least, most = dollars(forecast.cost), dollars(forecast.most_cost)
    return least if least == most else f"{least} to {most}"
