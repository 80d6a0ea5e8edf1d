"""What the widgets share. Text from a graph goes into a button's label, or into HTML by way of `text`."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from typing import Any

import ipywidgets as widgets

from kgwork._base.errors import KgworkError
from kgwork._base.files import plain_os_errors
from kgwork._report.rendering import source_of
from kgwork._report.words import brief

Widget = Any


def text(value: object, style: str = "") -> str:
    return f'<p class="{style}">{escape(brief(str(value)))}</p>'


def html(*parts: str) -> Widget:
    return widgets.HTML("".join(parts))


def styled(widget: Widget, *styles: str) -> Widget:
    for style in filter(None, styles):
        widget.add_class(style)
    return widget


def button(label: str, on_click: Callable[[], object], *styles: str, **traits: Any) -> Widget:
    made = styled(widgets.Button(description=brief(label), **({"tooltip": label} | traits)), *styles)
    made.on_click(lambda _: on_click())
    return made


def row(*children: Widget, style: str = "wrapping") -> Widget:
    return styled(widgets.HBox(children), style)


def column(*children: Widget, style: str = "") -> Widget:
    return styled(widgets.VBox(children), style)


def on_change(widget: Widget, act: Callable[[], object]) -> None:
    widget.observe(lambda _: act(), "value")


def show_if(widget: Widget, wanted: object) -> None:
    widget.layout.display = None if wanted else "none"


def framed(widget: Widget) -> Widget:
    own = files(__package__).joinpath("widgets.css").read_text(encoding="utf-8")
    return column(
        styled(html(f"<style>.kgwork {{ {source_of('change.css')} {own} }}</style>"), "unseen"),
        widget,
        style="kgwork",
    )


def refill(box: Widget, children: Iterable[Widget]) -> None:
    """The kernel and the browser keep every widget until it is closed."""
    old, box.children = box.children, tuple(children)
    for child in old:
        _close(child)


def _close(widget: Widget) -> None:
    own = getattr(widget, "layout", None), getattr(widget, "style", None)
    for part in (*getattr(widget, "children", ()), *own):
        if part is not None:
            _close(part)
    widget.close()


@contextlib.contextmanager
def working(message: Widget, doing: str) -> Iterator[None]:
    """Say what is under way. An error in a widget's callback would otherwise show only in a log."""
    message.value = waiting = text(doing, "quiet")
    try:
        with plain_os_errors():
            yield
    except KgworkError as error:
        message.value = text(error, "bad")
    except Exception as error:
        message.value = text(f"{type(error).__name__}: {error}", "bad")
        raise
    if message.value == waiting:
        message.value = ""


class Pages:
    """Any number of items, of which `draw` makes widgets a page at a time."""

    def __init__(self, draw: Callable[[Sequence[Any]], Iterable[Widget]], size: int, empty: str = "") -> None:
        self.items: Sequence[Any] = ()
        self._draw, self._size, self._empty, self._first = draw, size, empty, 0
        self._body, self._place = column(), html()
        self._back = button("Previous", lambda: self._turn(-1))
        self._on = button("Next", lambda: self._turn(1))
        self._pager = row(self._back, self._place, self._on)
        self.widget = column(self._body, self._pager)
        show_if(self._pager, False)

    def show(self, items: Sequence[Any]) -> None:
        self.items, self._first = items, 0
        self.redraw()

    def redraw(self) -> None:
        page = self.items[self._first : self._first + self._size]
        refill(self._body, self._draw(page) if page else [html(text(self._empty, "quiet"))])
        self._place.value = text(f"{self._first + 1:,} to {self._first + len(page):,} of {len(self.items):,}")
        self._back.disabled, self._on.disabled = not self._first, self._first + self._size >= len(self.items)
        show_if(self._pager, len(self.items) > self._size)

    def _turn(self, step: int) -> None:
        if 0 <= self._first + step * self._size < len(self.items):
            self._first += step * self._size
            self.redraw()
