"""Bars and lines as plain HTML and SVG. They need no library, and take their colours from the theme."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import floor
from typing import NamedTuple

from kgwork._report.words import percent
from kgwork._workbench.clickable import Link, Parts, plain


class Bar(NamedTuple):
    label: str
    size: int
    act: Callable[[], object]
    strong: int | None = None  # the part of it to stress. By default, all of it.


def bar_chart(bars: Sequence[Bar]) -> Parts:
    most = max([1, *(bar.size for bar in bars)])
    for label, count, act, strong in bars:
        part = 1 if strong is None else strong / max(count, 1)
        fill = f'<i style="width: {count / most:.1%}"><i style="width: {part:.1%}"></i></i>' * bool(count)
        shown = f"<span>{plain(label, 80)}</span><span>{fill}</span><span>{count:,}</span>"
        more = "" if strong is None else f", {strong:,} in it alone"
        yield Link(f"{label}: {count:,}{more}", act, "chart-bar", shown)


def legend(*names: str, style: str = "") -> str:
    keys = (f'<span class="series-{place}"><i></i>{plain(name)}</span>' for place, name in enumerate(names))
    return f'<p class="legend {style}">{"".join(keys)}</p>'


def line_chart(moments: Sequence[str], series: Mapping[str, Sequence[float | None]]) -> str:
    """Of shares, at moments that are evenly spaced. None leaves a gap."""
    known = [share for shares in series.values() for share in shares if share is not None]
    low = min(floor(min(known, default=0) * 10) / 10, 0.9)
    xs = [f"{place / (len(moments) - 1):.2%}" if moments[1:] else "50%" for place in range(len(moments))]

    def y(share: float) -> str:
        return f"{(1 - share) / (1 - low):.2%}"

    def marks(name: str, shares: Sequence[float | None]) -> Iterator[str]:
        for place, share in enumerate(shares):
            if share is None:
                continue
            if place and (before := shares[place - 1]) is not None:
                yield f'<line x1="{xs[place - 1]}" y1="{y(before)}" x2="{xs[place]}" y2="{y(share)}"/>'
            title = plain(f"{moments[place]}: {percent(share)} {name.lower()}")
            yield f'<circle cx="{xs[place]}" cy="{y(share)}" r="4"><title>{title}</title></circle>'

    grid = "".join(
        f'<line x2="100%" y1="{y(share)}" y2="{y(share)}"/>'
        f'<text x="-10" y="{y(share)}" dy=".35em" text-anchor="end">{percent(share)}</text>'
        for share in (low, (low + 1) / 2, 1)
    )
    lines = "".join(
        f'<g class="series-{number}">{"".join(marks(*own))}</g>' for number, own in enumerate(series.items())
    )
    ends = "".join(f"<span>{plain(moment)}</span>" for moment in dict.fromkeys([moments[0], moments[-1]]))
    key = legend(*(f"{name}: {percent(shares[-1])}" for name, shares in series.items()))
    return f'{key}<div class="line-chart"><svg>{grid}{lines}</svg><p class="quiet small">{ends}</p></div>'
