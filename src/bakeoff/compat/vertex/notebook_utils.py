"""The helpers with which Google's notebooks show results. Outside a notebook, tables are printed."""

import html
import secrets
import string
import sys
from collections.abc import Sequence
from math import nan
from typing import TYPE_CHECKING, Any

from bakeoff.compat.vertex import _plots
from bakeoff.compat.vertex._task import EvalResult
from bakeoff.core import InputError
from bakeoff.display.plain import inert

if TYPE_CHECKING:
    import pandas

__all__ = [
    "display_bar_plot",
    "display_eval_result",
    "display_explanations",
    "display_radar_plot",
    "generate_uuid",
    "is_ipython_available",
]

Titled = Sequence[tuple[str, EvalResult]]
_ALWAYS_SHOWN = ("prompt", "response", "row_count")


def is_ipython_available() -> bool:
    ipython = sys.modules.get("IPython")
    return bool(ipython and ipython.get_ipython())


def generate_uuid(length: int = 8) -> str:
    return "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(length))


def display_eval_result(
    eval_result: EvalResult, title: str | None = None, metrics: Sequence[str] | None = None
) -> None:
    """`metrics` keeps the columns whose names contain one of them."""
    import pandas

    if title:
        _show_text(title)
    tables = {"Summary": pandas.DataFrame([eval_result.summary_metrics]), "Rows": eval_result.metrics_table}
    for heading, table in tables.items():
        if table is not None:
            _show_text(heading)
            kept = _kept(table, metrics)
            _show({"text/html": kept.to_html(max_rows=60)}, kept.to_string(max_rows=60, max_colwidth=50))


def display_explanations(eval_result: EvalResult, num: int = 1, metrics: Sequence[str] | None = None) -> None:
    """Show `num` rows, drawn at random, in full."""
    if num < 1:
        raise InputError(f"num must be at least 1, not {num}.")
    if (table := eval_result.metrics_table) is not None:
        for _, row in _kept(table, metrics).sample(min(num, len(table))).iterrows():
            for column, value in row.items():
                _show_text(str(column), str(value))


def display_radar_plot(
    eval_results_with_title: Titled, metrics: Sequence[str], radar_range: tuple[float, float] = (0, 5)
) -> None:
    names = _with_means(eval_results_with_title, metrics)
    series = _series(eval_results_with_title, names)
    _show_plot(_plots.radar(names, series, *radar_range), names, series)


def display_bar_plot(eval_results_with_title: Titled, metrics: Sequence[str]) -> None:
    names = _with_means(eval_results_with_title, metrics)
    series = _series(eval_results_with_title, names)
    _show_plot(_plots.bars(names, series), names, series)


def _kept(table: "pandas.DataFrame", metrics: Sequence[str] | None) -> "pandas.DataFrame":
    if not metrics:
        return table
    wanted = [*map(str, metrics), *_ALWAYS_SHOWN]
    return table[[column for column in table if any(each in str(column) for each in wanted)]]


def _with_means(results: Titled, metrics: Sequence[str]) -> list[str]:
    keys = dict.fromkeys(key for _, result in results for key in result.summary_metrics)
    names = [key.removesuffix("/mean") for key in keys if key.endswith("/mean")]
    return [name for name in map(str, metrics) if name in names] if metrics else names


def _series(results: Titled, names: Sequence[str]) -> _plots.Series:
    return [(title, [each.summary_metrics.get(f"{x}/mean", nan) for x in names]) for title, each in results]


def _show_plot(svg: str, names: Sequence[str], series: _plots.Series) -> None:
    import pandas

    table = pandas.DataFrame([means for _, means in series], [title for title, _ in series], [*names])
    _show({"image/svg+xml": svg}, table.to_string())


def _show_text(heading: str, text: str = "") -> None:
    markup = f'<h4>{html.escape(heading)}</h4><div style="white-space: pre-wrap">{html.escape(text)}</div>'
    _show({"text/html": markup}, f"{heading}\n{text}".strip())


def _show(rich: dict[str, str], plain: str) -> None:
    if is_ipython_available():
        display: Any = sys.modules["IPython"].display.display
        display({**rich, "text/plain": inert(plain)}, raw=True)
    else:
        print(inert(plain))
