"""A reader's changes to a run's themes. Each is stored at once, and none costs a call."""

from dataclasses import replace

import numpy as np

from bakeoff.analysis.themes.clustering import MEMBER, Sample
from bakeoff.analysis.themes.embedding import embed_locally
from bakeoff.analysis.themes.phrases import LONGEST_PHRASE
from bakeoff.analysis.themes.themes import Themes
from bakeoff.analysis.themes.wording import gist
from bakeoff.core import InputError
from bakeoff.runs.pairwise.result import PairResult
from bakeoff.runs.themes.explaining import themes_of
from bakeoff.runs.themes.stored import save_themes

_NEAR = 0.6
"""The cosine from which a phrase joins an added theme."""


def add_theme(result: PairResult, title: str) -> None:
    """The phrases that are near the title in meaning, or that hold it, join it and keep their themes."""
    themes, title = themes_of(result), _checked(title)
    if not themes.phrases:
        raise InputError("This run has no reasons to put in a theme.")
    sample = Sample(themes.phrases, result.run.details.seed)
    vectors = embed_locally([gist(title), *sample.to_embed])
    cosines = sample.extend(vectors[1:] @ vectors[:1].T, themes.phrases)[:, 0]
    column = np.interp(cosines, (0, _NEAR, 1), (0, MEMBER, 1)).round(4)
    column[[title.lower() in phrase.lower() for phrase in themes.phrases]] = 1
    similarities = np.column_stack([themes.similarities, column])
    save_themes(result, replace(themes, titles=[*themes.titles, title], similarities=similarities))


def rename_theme(result: PairResult, index: int, title: str) -> None:
    themes = _holding(result, index)
    titles = [_checked(title) if place == index else old for place, old in enumerate(themes.titles)]
    save_themes(result, replace(themes, titles=titles))


def merge_themes(result: PairResult, kept: int, dropped: int) -> None:
    themes = _holding(result, kept, dropped)
    if kept == dropped:
        raise InputError("Choose two different themes to merge.")
    similarities = themes.similarities.copy()
    similarities[:, kept] = similarities[:, [kept, dropped]].max(axis=1)
    save_themes(result, _without(replace(themes, similarities=similarities), dropped))


def remove_theme(result: PairResult, index: int) -> None:
    save_themes(result, _without(_holding(result, index), index))


def _without(themes: Themes, index: int) -> Themes:
    titles = themes.titles[:index] + themes.titles[index + 1 :]
    return replace(themes, titles=titles, similarities=np.delete(themes.similarities, index, axis=1))


def _holding(result: PairResult, *indexes: int) -> Themes:
    themes = themes_of(result)
    if not all(0 <= index < len(themes.titles) for index in indexes):
        raise InputError("There is no such theme any more. Load the page again.")
    return themes


def _checked(title: str) -> str:
    title = " ".join(title.split())
    if not 0 < len(title) <= LONGEST_PHRASE:
        raise InputError(f"Give a title of 1 to {LONGEST_PHRASE} characters.")
    return title
