"""A system's name as a headline has it."""

import re
from collections.abc import Iterable

_URL = re.compile(r"@https?://\S*", re.IGNORECASE)


def short_name(name: str, among: Iterable[str] = ()) -> str:
    """Without its endpoint, unless only that tells it from another of those that it is `among`."""
    short = _URL.sub("", name)
    return name if any(other != name and _URL.sub("", other) == short for other in among) else short
