"""How two runs were set up differently."""

from dataclasses import dataclass
from difflib import unified_diff

from bakeoff.core import Run

# Labels are "Judge template", "Rubric tone" and the like, and keys of the signature.
_OF_THE_JUDGE = ("judge", "rubric", "protocol", "prompt hash", "criteri", "repeats", "rounds", "metric")


@dataclass(frozen=True, slots=True)
class SetupChange:
    name: str
    before: str | None
    after: str | None

    @property
    def is_of_the_judge(self) -> bool:
        return self.name.lower().startswith(_OF_THE_JUDGE)

    def lines(self) -> list[tuple[str, str]]:
        """A text diff: each line under "-", "+", " " where it is unchanged, or "…" for a gap."""
        old, new = ((text or "").splitlines() for text in (self.before, self.after))
        hunks = list(unified_diff(old, new, n=1, lineterm=""))[3:]
        return [("…", "") if line.startswith("@@") else (line[0], line[1:]) for line in hunks]


def setup_changes(before: Run, after: Run) -> list[SetupChange]:
    old, new = _settings(before), _settings(after)
    if not (before.details.setup and after.details.setup):  # one of them was stored without its texts
        texts = {*before.details.setup, *after.details.setup}
        old, new = ({name: text for name, text in each.items() if name not in texts} for each in (old, new))
    return [
        SetupChange(name, old.get(name), new.get(name))
        for name in dict.fromkeys((*new, *old))
        if old.get(name) != new.get(name)
    ]


def _settings(run: Run) -> dict[str, str]:
    details, origin = run.details, run.details.origin
    settings = {
        "Data": run.source,
        "Systems": "\n".join(details.systems.values()),
        **details.setup,
        **{key.replace("_", " ").capitalize(): str(x) for key, x in run.signature.items() if x is not None},
        "Criteria": "\n".join(each.words or each.name for each in details.criteria),
        "Metrics": "\n".join(f"{each.name} {each.code or ''}".strip() for each in details.metrics),
        "Gates": "\n".join(details.gates),
    }
    if origin.commit:
        settings["Commit"] = origin.commit[:12] + ("" if origin.clean else ", with changes not committed")
    return {name: text for name, text in settings.items() if text}
