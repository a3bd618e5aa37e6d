"""The unit of evidence. Copies, samples and trials of one case form a group, and a group counts once."""

from collections.abc import Hashable, Iterable, Sequence

Groups = Sequence[str | None]
"""Each row's `CaseFacts.group`."""


def members(groups: Groups) -> list[list[int]]:
    """The rows of each group, in the order in which the groups first appear."""
    found: dict[Hashable, list[int]] = {}
    for row, group in enumerate(groups):
        found.setdefault(row if group is None else group, []).append(row)
    return list(found.values())


def count_groups(groups: Groups) -> int:
    return len(set(groups) - {None}) + groups.count(None)


def group_means(values: Iterable[float | None], groups: Groups) -> list[float | None]:
    """One value for each group: the mean of those that it has, or None if it has none."""
    listed = list(values)
    if count_groups(groups) == len(listed):
        return listed
    return [mean_of(listed[row] for row in rows) for rows in members(groups)]


def mean_of(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None
