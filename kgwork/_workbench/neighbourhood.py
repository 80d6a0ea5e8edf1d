"""An entity between its neighbours and the paths to its sources: buttons, laid over a drawing of lines."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from html import escape
from itertools import accumulate

import ipywidgets as widgets

from kgwork._api.exploring import Neighbour
from kgwork._rules.tracing import SourcePath, Step
from kgwork._workbench.parts import Widget, button, html, styled

_ROW = 36  # pixels
_LONGEST_PATH = 3
_NODE, _LABELLED_GAP, _FAN, _GAP = 10, 10, 3, 1.5  # shares of the width
_STATES = {"live": "", "dead": " (gone)", "unknown": " (unclear)", "foreign": " (not checked)"}


def drawing(
    name: str,
    neighbours: Sequence[Neighbour],
    paths: Sequence[SourcePath],
    descriptions: Mapping[int, str],
    visit: Callable[[int], object],
) -> Widget:
    """`descriptions` has what each fact says."""
    paths = [_abridged(path) for path in paths]
    depth, height = max([1, *map(len, paths)]), max(len(neighbours), len(paths), 1)
    widths = [_NODE, _LABELLED_GAP, _NODE, _FAN, _NODE, *[_GAP, _NODE] * (depth - 1)]
    edges = [100 * edge / sum(widths) for edge in (0, *accumulate(widths))]
    left, right = (height - len(neighbours)) / 2, (height - len(paths)) / 2  # the rows above each side

    lines = html(
        f'<svg height="{height * _ROW}">',
        *_neighbour_lines([left + place for place in range(len(neighbours))], edges, height),
        *_path_lines(paths, right, edges, height),
        "</svg>",
        *(_label(neighbour, left + place, edges) for place, neighbour in enumerate(neighbours)),
    )
    cells = [_at(styled(lines, "lines"), "1 / 1 / -1 / -1")]
    cells.append(_at(button(name, lambda: None, "node", "centre"), "1 / 3 / -1"))
    for place, neighbour in enumerate(neighbours):
        tooltip = descriptions.get(neighbour.fact) or neighbour.name
        link = button(neighbour.name, partial(visit, neighbour.node), "node", tooltip=tooltip)
        cells.append(_at(link, _cell(left + place, 1)))
    for place, path in enumerate(paths):
        cells += [_at(_step(step, visit), _cell(right + place, 5 + 2 * far)) for far, step in enumerate(path)]
    layout = widgets.Layout(
        grid_template_columns=" ".join(f"minmax(0, {width}fr)" for width in widths),
        grid_template_rows=f"repeat({2 * height}, {_ROW // 2}px)",
        min_width=f"{10 * sum(widths):.0f}px",
    )
    return styled(widgets.GridBox(cells, layout=layout), "neighbourhood")


def _abridged(path: SourcePath) -> SourcePath:
    if len(path) <= _LONGEST_PATH:
        return path
    return path[0], Step(" → ".join(step.name for step in path[1:-1]), "through"), path[-1]


def _step(step: Step, visit: Callable[[int], object]) -> Widget:
    leads = step.node is not None and step.role in ("entity", "chunk", "document")
    return button(
        step.name,
        partial(visit, step.node) if leads and step.node is not None else lambda: None,
        "node",
        step.state,
        "source" if step.role in ("document", "chunk") else "",
        "" if leads else "inert",
        tooltip=f"{step.role}: {step.name}{_STATES[step.state]}",
    )


def _cell(row: float, column: int) -> str:
    """The grid has half rows, so that each side can be centred."""
    return f"{2 * row + 1:.0f} / {column} / span 2"


def _at(widget: Widget, area: str) -> Widget:
    widget.layout.grid_area = area
    return widget


def _line(x1: float, row1: float, x2: float, row2: float, style: str = "") -> str:
    return f'<line class="{style}" x1="{x1:.2f}%" y1="{row1 * _ROW}" x2="{x2:.2f}%" y2="{row2 * _ROW}"/>'


def _bend(edges: list[float]) -> float:
    return edges[1] + 0.8 * (edges[2] - edges[1])


def _neighbour_lines(places: list[float], edges: list[float], height: int) -> Iterator[str]:
    for place in places:
        yield _line(edges[1], place + 0.5, _bend(edges), place + 0.5)
        yield _line(_bend(edges), place + 0.5, edges[2], height / 2)


def _path_lines(paths: Sequence[SourcePath], first: float, edges: list[float], height: int) -> Iterator[str]:
    for place, path in enumerate(paths):
        row = first + place + 0.5
        for far, step in enumerate(path):
            yield _line(edges[3 + 2 * far], row if far else height / 2, edges[4 + 2 * far], row, step.state)


def _label(neighbour: Neighbour, place: float, edges: list[float]) -> str:
    name = escape(f"{neighbour.type} →" if neighbour.incoming else f"← {neighbour.type}")
    position = f"left: {edges[1]:.2f}%; width: {_bend(edges) - edges[1]:.2f}%; top: {place * _ROW + 2}px"
    return f'<span title="{name}" style="{position}">{name}</span>'
