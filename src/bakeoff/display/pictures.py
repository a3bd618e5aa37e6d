"""Bar charts as PNG files."""

from collections.abc import Mapping
from pathlib import Path

from bakeoff.core.text import shorten
from bakeoff.display.blocks import Interval
from bakeoff.display.plain import one_line

_WIDTH, _MARGIN, _ROW, _TOP, _BOTTOM = 1200, 30, 64, 80, 100
_ROOM_FOR_VALUE = 130
_INK, _GRID, _BAR = "#222222", "#dddddd", "#7aa6d8"


def bar_chart(path: Path, title: str, bars: Mapping[str, float | Interval], axis_label: str) -> None:
    """Intervals are rates, and are drawn in percent with whiskers."""
    from font_roboto import Roboto
    from PIL import Image, ImageDraw, ImageFont

    font = ImageFont.truetype(Roboto, 22)
    names = [shorten(one_line(name), 48) for name in bars]
    left = 2 * _MARGIN + max(map(font.getlength, names), default=0)
    base = _TOP + _ROW * len(bars)
    counts = [bar for bar in bars.values() if not isinstance(bar, Interval)]
    most = max([1, *counts])

    def x_of(value: float) -> float:
        return float(left + value / most * (_WIDTH - left - _ROOM_FOR_VALUE))

    picture = Image.new("RGB", (_WIDTH, base + _BOTTOM), "white")
    draw = ImageDraw.Draw(picture)
    draw.text((x_of(most / 2), _TOP / 2), title, _INK, font.font_variant(size=28), anchor="mm")
    draw.text((x_of(most / 2), base + 70), axis_label, _INK, font, anchor="mm")
    for percent in [0] if counts else range(0, 101, 20):
        x = x_of(percent / 100)
        draw.line((x, _TOP, x, base), _GRID, 2)
        draw.text((x, base + 24), str(percent), _INK, font, anchor="mm")
    for place, (name, bar) in enumerate(zip(names, bars.values(), strict=True)):
        y = _TOP + _ROW * (place + 0.5)
        value, end = (bar.value, bar.high) if isinstance(bar, Interval) else (bar, bar)
        draw.text((left - _MARGIN / 2, y), name, _INK, font, anchor="rm")
        draw.rectangle((left, y - 19, x_of(value), y + 19), _BAR)
        if isinstance(bar, Interval):
            draw.line((x_of(bar.low), y, x_of(bar.high), y), _INK, 3)
            for x in (x_of(bar.low), x_of(bar.high)):
                draw.line((x, y - 8, x, y + 8), _INK, 3)
        text = format(value, ".1%" if isinstance(bar, Interval) else ",.0f")
        draw.text((x_of(end) + 12, y), text, _INK, font, anchor="lm")
    picture.save(path, format="png")
