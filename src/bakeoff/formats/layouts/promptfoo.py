"""promptfoo's test sheets and results."""

import re
from collections.abc import Iterator

from bakeoff.formats.layouts.layout import Layout
from bakeoff.formats.source import Record
from bakeoff.formats.values import optional_text

_ASSERTION = re.compile(r"\s*(?:[a-z][a-z0-9-]*(?:\([\d.]+\))?:|(?:not-)?(?:is|contains)-[a-z-]+\s*$)")


def _test(row: Record) -> Iterator[Record]:
    """A bare value, or one after `equals:`, is a right answer. Any other assertion is not."""
    test = {key: cell for key, cell in row.items() if not key.startswith("__expected")}
    assertions = [optional_text(cell) for key, cell in row.items() if key not in test]
    keys = [x.removeprefix("equals:").strip() for x in assertions if x and x.startswith("equals:")]
    keys += [x for x in assertions if x and not _ASSERTION.match(x)]
    yield {"reference": next(iter(keys), None), **test, "assertions": [*filter(None, assertions)]}


LAYOUTS = (
    Layout(
        "promptfoo's tests",
        "`__expected` holds assertions, which are not run, and only `equals` gives a reference",
        keys=("__expected",),
        split=_test,
    ),
)
