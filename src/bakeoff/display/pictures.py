"""Bar charts as PNG files."""

from collections.abc import Mapping
from pathlib import Path

from bakeoff.core.text import shorten
from bakeoff.display.blocks import Interval
from bakeoff.display.plain import inert


def bar_chart(path: Path, title: str, bars: Mapping[str, float | Interval], axis_label: str) -> None:
    """Intervals are rates, and are drawn in percent with whiskers."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.4 + 0.45 * len(bars)), dpi=150, layout="constrained")
    axes = figure.subplots()
    for place, bar in enumerate(bars.values()):
        if isinstance(bar, Interval):
            whiskers = [[100 * (bar.value - bar.low)], [100 * (bar.high - bar.value)]]
            drawn = axes.barh(place, 100 * bar.value, 0.6, xerr=whiskers, color="#7aa6d8", capsize=4)
            axes.bar_label(drawn, [f"{bar.value:.1%}"], padding=6)
            axes.set_xlim(0, 112)
            axes.set_xticks(range(0, 101, 20))
        else:
            axes.bar_label(axes.barh(place, bar, 0.6, color="#7aa6d8"), [f"{bar:,.0f}"], padding=6)
            axes.margins(x=0.12)
    # A name between dollar signs would otherwise be set as mathematics.
    axes.set_yticks(range(len(bars)), [shorten(inert(name), 48) for name in bars], parse_math=False)
    axes.invert_yaxis()
    axes.set(title=title, xlabel=axis_label)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, format="png")
