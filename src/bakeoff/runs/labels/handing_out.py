"""Who labels what next. Nothing here depends on what a label or the judge says."""

from collections.abc import Iterator, Sequence
from itertools import chain

from bakeoff.runs.labels.opinions import Opinions, blind_labels
from bakeoff.store.labels import Hold

SECONDS_HELD = 600
"""After this, what someone was shown and left unanswered goes to the next person."""
SECOND_OPINION_EVERY = 5
"""Of a person's answers, one in this many is on something that one other person has labelled."""


def next_key(
    order: Sequence[str], opinions: Opinions, holds: Sequence[Hold], author: str | None
) -> str | None:
    """`opinions` and `holds` are only those on the keys in `order`."""
    seen = {key for key, said in opinions.items() if author in said and said[author].is_drawn}
    own = [each.key for each in holds if each.author == author and each.key not in seen]
    if own:
        return own[-1]
    labelled = {key: count for key, said in opinions.items() if (count := len(blind_labels(said)))}
    taken = {each.key for each in holds if each.seconds < SECONDS_HELD}

    def open_keys(*, held: bool) -> Iterator[str]:
        return (key for key in order if key not in seen and key not in labelled and (key in taken) == held)

    # A label with no author may be this person's own, and so is no first opinion.
    checkable = {
        key
        for key, count in labelled.items()
        if author and count == 1 and None not in opinions[key] and key not in seen and key not in taken
    }
    second = (key for key in order if key in checkable)
    is_due = checkable and len(seen) % SECOND_OPINION_EVERY == SECOND_OPINION_EVERY - 1
    are_few = SECOND_OPINION_EVERY * sum(count > 1 for count in labelled.values()) < len(labelled)
    offers = chain(
        second if is_due else (), open_keys(held=False), second if are_few else (), open_keys(held=True)
    )
    return next(offers, None)
