"""What the widgets share. Text from a graph goes into a button's label, or into HTML by way of `text`."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from html import escape
from importlib.resources import files
from typing import Any

import ipywidgets as widgets

from kgwork._base.errors import KgworkError
from kgwork._base.files import plain_os_errors
from kgwork._base.option_names import CONTROLS, reworded
from kgwork._report.rendering import source_of
from kgwork._report.words import brief, shortened
from kgwork._workbench.scripted import Scripted

Widget = Any

_DOUBLE_CLICK = 0.5  # seconds
_LONGEST_PROSE = 20_000  # characters
_outcomes: list[bool] = []  # whether each piece of `working` since the last click went well


def text(value: object, style: str = "") -> str:
    if style in ("bad", "warning"):  # a message, which may name an option of the command line
        value = reworded(str(value), CONTROLS)
    return f'<p class="{style}">{escape(brief(str(value)))}</p>'


def prose(value: str, most: int) -> str:
    """A description. Past `most` characters, the rest is shown on a click."""
    if len(value) <= most * 1.2:
        return text(value, "lines")
    start = value[:most].rsplit(" ", 1)[0]
    summary = f"<summary><span>{escape(start)}… </span></summary>"
    return f'<details class="long">{summary}{text(shortened(value, _LONGEST_PROSE), "lines")}</details>'


def html(*parts: str) -> Widget:
    return widgets.HTML("".join(parts))


def styled(widget: Widget, *styles: str) -> Widget:
    for style in filter(None, styles):
        widget.add_class(style)
    return widget


class _Button(widgets.Button):  # type: ignore[misc]
    """It drops a click that the browser sent during its work, or as the second of a double click.

    Such a click waits in the kernel's queue, so disabling the button would come too late.
    """

    toggles = False  # a second click would take back the first
    _deaf_until = 0.0  # by the browser's clock

    def _handle_msg(self, msg: dict[str, Any]) -> None:
        date = msg.get("header", {}).get("date")
        sent, began = date.timestamp() if isinstance(date, datetime) else time.time(), time.monotonic()
        if sent < self._deaf_until and msg["content"]["data"]["method"] == "custom":
            return
        _outcomes.clear()
        super()._handle_msg(msg)
        if _outcomes or self.toggles:
            self._deaf_until = sent + max(time.monotonic() - began, _DOUBLE_CLICK * all(_outcomes))


def button(
    label: str, on_click: Callable[[], object], *styles: str, toggles: bool = False, **traits: Any
) -> Widget:
    made = styled(_Button(description=brief(label), **({"tooltip": label} | traits)), *styles)
    made.toggles = toggles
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
    own, keyboard = (
        files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("widgets.css", "keyboard.js")
    )
    style = html(f"<style>.kgwork {{ {source_of('change.css')} {source_of('excerpt.css')} {own} }}</style>")
    return column(column(style, Scripted(keyboard, None), style="unseen"), widget, style="kgwork")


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
    """Say what is under way. An error in a widget's callback would otherwise show only in a log.

    With words for `doing` it counts as work, which a double click on its button starts only once.
    """
    message.value = waiting = text(doing, "quiet")
    went_well = False
    try:
        with plain_os_errors():
            yield
        went_well = True
    except KgworkError as error:
        message.value = text(error, "bad")
    except Exception as error:
        message.value = text(f"{type(error).__name__}: {error}", "bad")
        raise
    finally:
        if doing:
            _outcomes.append(went_well)
    if message.value == waiting:
        message.value = ""


class Pager:
    """Which page is shown, and the buttons that turn it."""

    def __init__(self, size: int, on_turn: Callable[[], object]) -> None:
        self.size, self.first, self._count, self._on_turn = size, 0, 0, on_turn
        self._place = html()
        self._back = button("Previous", lambda: self._turn(-1))
        self._on = button("Next", lambda: self._turn(1))
        self.widget = row(self._back, self._place, self._on)
        show_if(self.widget, False)

    def page_of(self, items: Sequence[Any]) -> Sequence[Any]:
        page, self._count = items[self.first : self.first + self.size], len(items)
        self._place.value = text(f"{self.first + 1:,} to {self.first + len(page):,} of {len(items):,}")
        self._back.disabled, self._on.disabled = not self.first, self.first + self.size >= len(items)
        show_if(self.widget, len(items) > self.size)
        return page

    def _turn(self, step: int) -> None:
        if 0 <= self.first + step * self.size < self._count:
            self.first += step * self.size
            self._on_turn()


class Pages:
    """Any number of items, of which `draw` makes widgets a page at a time."""

    def __init__(self, draw: Callable[[Sequence[Any]], Iterable[Widget]], size: int, empty: str = "") -> None:
        self.items: Sequence[Any] = ()
        self._draw, self._empty, self._body, self._pager = draw, empty, column(), Pager(size, self.redraw)
        self.widget = column(self._body, self._pager.widget)

    def show(self, items: Sequence[Any], place: int = 0) -> None:
        """It opens at the page that has this place, or else at the last."""
        size = self._pager.size
        self.items, self._pager.first = items, max(min(place, len(items) - 1), 0) // size * size
        self.redraw()

    def redraw(self) -> None:
        page = self._pager.page_of(self.items)
        try:
            with plain_os_errors():  # drawing may read the graph
                drawn = list(self._draw(page)) if page else [html(text(self._empty, "quiet"))]
        except KgworkError as error:
            drawn = [html(text(error, "bad"))]
        refill(self._body, drawn)
