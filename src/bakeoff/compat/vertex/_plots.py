"""Several results' means as SVG."""

from collections.abc import Iterator, Sequence
from html import escape
from math import cos, isfinite, sin, tau

from bakeoff.display.plain import inert

Series = Sequence[tuple[str, Sequence[float]]]
"""Each result's title, and its mean on each metric. NaN is missing."""

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_WIDTH, _MIDDLE, _RADIUS, _LINE = 720, 200, 160, 18


def radar(names: Sequence[str], series: Series, low: float, high: float) -> str:
    def point(place: int, share: float) -> tuple[float, float]:
        angle = tau * place / len(names)
        return _WIDTH / 2 + share * _RADIUS * sin(angle), _MIDDLE - share * _RADIUS * cos(angle)

    shapes = []
    for step in range(1, 6):
        shapes.append(
            f'<circle cx="{_WIDTH / 2}" cy="{_MIDDLE}" r="{_RADIUS * step / 5}" fill="none" stroke="#ccc"/>'
        )
        shapes.append(
            _text(_WIDTH / 2 + 3, _MIDDLE - _RADIUS * step / 5 + 12, f"{low + (high - low) * step / 5:g}")
        )
    for place, name in enumerate(names):
        x, y = point(place, 1.08)
        shapes.append(_text(x, y + 4, name, "end" if x < _WIDTH / 2 - 1 else "start"))
    for number, (_, means) in enumerate(series):
        shares = ((place, (mean - low) / (high - low)) for place, mean in enumerate(means) if isfinite(mean))
        points = [point(place, min(1, max(0, share))) for place, share in shares]
        corners, colour = " ".join(f"{x:.1f},{y:.1f}" for x, y in points), _colour(number)
        shapes.append(f'<polygon points="{corners}" fill="{colour}" fill-opacity="0.15" stroke="{colour}"/>')
        shapes += [f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour}"/>' for x, y in points]
    return _picture(shapes, 2 * _MIDDLE, series)


def bars(names: Sequence[str], series: Series) -> str:
    known = [0.0, *(mean for _, means in series for mean in means if isfinite(mean))]
    scale = (_WIDTH - 320) / (max(known) - min(known) or 1)
    zero, top, shapes = 250 - min(known) * scale, 10, []
    for place, name in enumerate(names):
        shapes.append(_text(240, top + 13, name, "end"))
        for number, (_, means) in enumerate(series):
            if isfinite(mean := means[place]):
                left, right = sorted((zero, zero + mean * scale))
                shapes += [_box(left, top, right - left, number), _text(right + 5, top + 13, f"{mean:.3g}")]
            top += _LINE
        top += 10
    return _picture(shapes, top, series)


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _box(x: float, y: float, width: float, number: int) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{_LINE - 2}" fill="{_colour(number)}"/>'


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(inert(text))}</text>'


def _legend(top: int, series: Series) -> Iterator[str]:
    for number, (title, _) in enumerate(series):
        yield _box(10, top + number * _LINE, _LINE - 2, number) + _text(32, top + number * _LINE + 13, title)


def _picture(shapes: Sequence[str], top: int, series: Series) -> str:
    size = f'width="{_WIDTH}" height="{top + _LINE * len(series) + 10}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
        f'<rect {size} fill="white"/>{"".join((*shapes, *_legend(top, series)))}</svg>'
    )
