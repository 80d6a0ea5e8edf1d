"""The one table of the dashboard. It sorts and filters in the kernel, and sends a page at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from html import escape
from typing import Any, NamedTuple

import ipywidgets as widgets

from kgwork._api.freshness import StaleError
from kgwork._base.errors import KgworkError, counted
from kgwork._base.files import plain_os_errors
from kgwork._base.text import fold_for_search
from kgwork._workbench.clickable import Clickable, Link, Parts, plain
from kgwork._workbench.parts import Pager, Widget, button, column, html, on_change, refill, row, show_if, text


class Column(NamedTuple):
    title: str
    value: Callable[[Any], str | int] | None = None  # to sort by. The filter looks in those that are text.
    cells: Callable[[Sequence[Any]], Iterable[Parts]] | None = None  # of a page. It may read the graph.
    width: str = "auto"
    style: str = ""


def each(cell: Callable[[Any], Parts]) -> Callable[[Sequence[Any]], Iterable[Parts]]:
    return partial(map, cell)


def numbers(title: str, value: Callable[[Any], int], width: str = "6em") -> Column:
    return Column(title, value, each(lambda item: [f"{value(item):,}"]), width, "number")


class Table:
    """`nouns` are the singular and the plural for a row. `keywords` gives more for the filter to look in."""

    def __init__(
        self,
        columns: Sequence[Column],
        nouns: tuple[str, str],
        size: int,
        placeholder: str = "",
        keywords: Callable[[Any], str] | None = None,
    ) -> None:
        self._columns, self._nouns, self._keywords = columns, nouns, keywords
        self._all: Sequence[Any] = ()
        self._items: Sequence[Any] = ()
        self.matching: Sequence[Any] = ()
        self._sorted_by: Column | None = None
        self._descending, self._is_quiet = False, False
        self._filter = widgets.Text(placeholder=placeholder or f"Filter {nouns[1]}")
        self._count, self._error = html(), html()
        self._widen = button("Show all", lambda: self.show(self._all), "link-button")
        self._upper, self._inset, self._lower = Clickable(), column(), Clickable()
        self._pager = Pager(size, self._turn)
        self._rows: list[tuple[Any, list[str | Link]]] = []
        on_change(self._filter, self._arrange)
        controls = row(self._filter, self._count, self._widen)
        parts = controls, self._error, self._upper, self._inset, self._lower, self._pager.widget
        self.widget = column(*parts, style="table")

    def show(self, items: Sequence[Any]) -> None:
        """In this order, until a heading is clicked."""
        self._all = items
        self.narrow(items, "")

    def narrow(self, items: Sequence[Any], which: str) -> None:
        """To some of the rows. `which` follows their count, as in "3 entities of the type City"."""
        self._items, self._which, self._words = items, which, list[str]()
        self._orders: dict[tuple[Column, bool], list[int]] = {}
        self._is_quiet = True
        self._filter.value = ""
        self._is_quiet = False
        show_if(self._widen, which)
        show_if(self._filter, len(self._all) > 1)
        self._arrange()

    def open_below(self, item: Any, widget: Widget) -> None:
        """Show a form under an item's row, until the page changes."""
        refill(self._inset, [widget])
        self._send(1 + next(place for place, (own, _) in enumerate(self._rows) if own == item))

    def redraw(self) -> None:
        page, self._error.value = self._pager.page_of(self.matching), ""
        by_column = [self._cells(own, page) for own in self._columns]
        self._rows = [(item, [*self._row(cells)]) for item, *cells in zip(page, *by_column, strict=True)]
        refill(self._inset, [])
        self._send(len(page))

    def _turn(self) -> None:
        """The pager lies below the rows, and a page is read from its top."""
        self.redraw()
        self._upper.reveal()

    def _arrange(self) -> None:
        if self._is_quiet:
            return
        places, wanted = self._order(), fold_for_search(self._filter.value).strip(' "')
        if wanted:
            known = self._known_words()
            for word in wanted.split():
                places = [place for place in places if word in known[place]]
            if not self._sorted_by:  # the very name first, and then those that begin so
                starts = f"{wanted}\n", wanted
                places = sorted(places, key=lambda place: [not known[place].startswith(s) for s in starts])
        self.matching = [self._items[place] for place in places]
        total = " ".join(filter(None, [counted(len(self._items), *self._nouns), self._which]))
        self._count.value = text(f"{len(places):,} of {total}" if wanted else total, "quiet")
        self._pager.first = 0
        self.redraw()

    def _order(self) -> Sequence[int]:
        places = range(len(self._items))
        if not (self._sorted_by and (value := self._sorted_by.value)):
            return places
        if (order := (self._sorted_by, self._descending)) not in self._orders:
            keys: list[Any] = [v.casefold() if isinstance(v, str) else v for v in map(value, self._items)]
            self._orders[order] = sorted(places, key=keys.__getitem__, reverse=self._descending)
        return self._orders[order]

    def _known_words(self) -> list[str]:
        if self._items and not self._words:
            values = filter(None, [*(own.value for own in self._columns), self._keywords])
            texts = [value for value in values if isinstance(value(self._items[0]), str)]
            folded = (_folded(map(value, self._items)) for value in texts)
            self._words = ["\n".join([*own, ""]) for own in zip(*folded, strict=True)]
        return self._words

    def _sort(self, by: Column) -> None:
        """Numbers begin with the largest."""
        assert by.value
        is_number = bool(self._items) and not isinstance(by.value(self._items[0]), str)
        self._descending = not self._descending if by is self._sorted_by else is_number
        self._sorted_by = by
        self._arrange()

    def _cells(self, own: Column, page: Sequence[Any]) -> list[Parts]:
        if not (own.cells and page):
            return [[plain(own.value(item))] if own.value else [] for item in page]
        try:
            with plain_os_errors():
                return [[*parts] for parts in own.cells(page)]
        except StaleError:  # the dashboard's notice says so
            return [[text("Out of date", "quiet")] for _ in page]
        except KgworkError as error:
            self._error.value = text(error, "bad")
            return [[] for _ in page]

    def _row(self, cells: Sequence[Parts]) -> Iterator[str | Link]:
        yield "<tr>"
        for own, parts in zip(self._columns, cells, strict=True):
            yield from (f'<td class="{own.style}">', *parts, "</td>")
        yield "</tr>"

    def _send(self, split: int) -> None:
        upper, lower = (
            [p for _, own in rows for p in own] for rows in (self._rows[:split], self._rows[split:])
        )
        start = "<table>" + "".join(f'<col style="width: {own.width}">' for own in self._columns)
        nothing = [text(f"No {self._nouns[0]} matches.", "quiet")] if self._items else []
        self._upper.show([start, *self._headings(), *upper, "</table>"] if upper else nothing)
        self._lower.show([start, *lower, "</table>"] if lower else [])

    def _headings(self) -> Iterator[str | Link]:
        yield "<thead><tr>"
        for own in self._columns:
            way = "none" if own is not self._sorted_by else "descending" if self._descending else "ascending"
            title = escape(own.title)
            yield f'<th class="{own.style}" aria-sort="{way}">'
            yield (
                Link(f"Sort by {own.title.lower()}", partial(self._sort, own), "sort", title)
                if own.value
                else title
            )
            yield "</th>"
        yield "</tr></thead>"


def _folded(texts: Iterable[Any]) -> list[str]:
    """Each distinct text is folded once, since a name stands in many rows."""
    listed = list(texts)
    folded = {own: fold_for_search(own).strip('"') for own in set(listed)}  # LightRAG once quoted its names
    return [folded[own] for own in listed]


class Ticks:
    """The rows that are ticked, and the column of their boxes. `name` is for a screen reader."""

    def __init__(self, name: Callable[[Any], str], on_tick: Callable[[], object]) -> None:
        self.ticked: list[Any] = []
        self._name, self._on_tick = name, on_tick
        self.column = Column("", cells=each(self._box), width="2em")

    def set(self, ticked: Iterable[Any]) -> None:
        self.ticked = list(dict.fromkeys(ticked))
        self._on_tick()

    def _box(self, item: Any) -> Parts:
        return [Link(self._name(item), partial(self._toggle, item), ticked=item in self.ticked)]

    def _toggle(self, item: Any) -> None:
        others = [other for other in self.ticked if other != item]
        self.set(others if item in self.ticked else [*others, item])
