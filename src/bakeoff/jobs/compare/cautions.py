"""What should shake a reader's trust in a comparison's headline."""

from bakeoff.analysis.tallies import winner_by_rate_of_a
from bakeoff.core import Run
from bakeoff.core.text import count
from bakeoff.jobs.compare.gates import rate_name
from bakeoff.jobs.compare.summary import CompareFigures
from bakeoff.stats.length import LOW_OVERLAP

_FROM_EARLY_STOP = (
    "These cases come from a run that was told to stop early. The intervals here do not allow for that, and "
    "are too narrow: quote the original run's."
)


def cautions(run: Run, figures: CompareFigures) -> list[str]:
    found = [_FROM_EARLY_STOP] if run.details.imported.stopped_early else []
    winner, length, order = figures.winner, figures.length, figures.order
    if figures.failed and (possible := figures.possible_win_rate_a):
        found.append(
            f"{count(figures.failed, 'case')} failed. Over all {figures.judged + figures.failed:,}, "
            f"B's {rate_name(run.details)} could be anywhere from {1 - possible.high:.1%} to "
            f"{1 - possible.low:.1%}."
        )
    if winner and _won_by_length(figures):
        found.append(f"{winner.upper()}'s win vanishes once length is accounted for.")
    if length and figures.judged >= 10 and length.overlap < LOW_OVERLAP:
        found.append("The two sides' lengths barely overlap, so quality cannot be told apart from length.")
    if order and (slot := winner_by_rate_of_a(order.first_slot_rate)):
        found.append(_slot_bias(run, "first" if slot == "a" else "second"))
    if figures.cut:
        found.append(
            f"In {count(figures.cut, 'case')}, the protocol cut a response to fit the judge's window."
        )
    corrected = winner_by_rate_of_a(figures.human.corrected_win_rate_a) if figures.human else None
    if corrected and corrected != winner:
        found.append(f"Corrected by the human labels, {corrected.upper()} is the better one.")
    return found


def _slot_bias(run: Run, slot: str) -> str:
    bias = f"The judge favours the response that it sees {slot}."
    if all(judge.protocol == "probability" for judge in run.details.judges):
        return f"{bias} Combining its probabilities in both orders cancels that."
    return f"{bias} Asking both orders cancels that, but turns close cases into ties."


def _won_by_length(figures: CompareFigures) -> bool:
    if not (figures.length and figures.win_rate_a):
        return False
    raw, controlled = figures.win_rate_a.value, figures.length.controlled_win_rate_a
    # The controlled interval is wider, which alone can lose a win that owes nothing to length.
    helped_by = raw - controlled.value if raw > 0.5 else controlled.value - raw
    return winner_by_rate_of_a(controlled) != figures.winner and helped_by > 0.005
