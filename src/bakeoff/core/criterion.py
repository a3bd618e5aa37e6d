from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Criterion:
    """One thing to judge responses by. The default, with no name, is overall quality."""

    name: str = ""
    """The user's own words, or a rubric's name."""
    words: str = ""
    """What the judge is told to go by."""
    needs: tuple[str, ...] = ()
    """The columns without which it cannot be judged."""
