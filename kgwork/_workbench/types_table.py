"""The types of entities and of facts with their counts, and a way to join several into one."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import ipywidgets as widgets

from kgwork._base.errors import KgworkError, counted
from kgwork._workbench.charts_tab import ShowRows
from kgwork._workbench.clickable import Link, Parts
from kgwork._workbench.edit_list import Edit
from kgwork._workbench.edit_terms import Terms
from kgwork._workbench.parts import (
    Widget,
    button,
    column,
    html,
    row,
    show_if,
    text,
    working,
)
from kgwork._workbench.table import Column, Table, Ticks, each

_NOUNS = {"entity": ("entity", "entities"), "fact": ("fact", "facts")}


def types_tab(terms: Terms, collect: Callable[..., object], show: Mapping[str, ShowRows]) -> Widget:
    """`show` lists the entities, or the facts."""
    roles = ["entity", "fact"] if terms.facts_have_types else ["entity"]
    return column(
        html(text("Tick the types that mean the same, and give the one that they should become.", "quiet")),
        row(*(TypesTable(terms, role, collect, show[role]).widget for role in roles)),
    )


class TypesTable:
    def __init__(self, terms: Terms, role: str, collect: Callable[..., object], show: ShowRows) -> None:
        self._terms, self._role, self._collect, self._show = terms, role, collect, show
        self._tenants = terms.types[role]
        self._counts = Counter({name: uses.total() for name, uses in self._tenants.items()})
        self._suggested, self._message = "", html()
        self._into = widgets.Combobox(placeholder="The type to keep", options=terms.usual_types(role))
        self._ticks = Ticks(str, self._suggest)
        uses = Column(
            _NOUNS[role][1].capitalize(), self._counts.__getitem__, each(self._uses), "8em", "number"
        )
        self._table = Table([self._ticks.column, Column("Type", str), uses], ("type", "types"), 15)
        tick_all = button("Tick all", lambda: self._tick([*self._ticks.ticked, *self._table.matching]))
        form = column(
            self._table.widget,
            row(tick_all, button("Clear", lambda: self._tick([]))),
            row(self._into, button("Join the ticked types", self._join, button_style="primary")),
        )
        show_if(form, self._counts)
        title = html(text(f"Types of {_NOUNS[role][1]}" + ": none" * (not self._counts), "heading"))
        self.widget = column(title, form, self._message, style="half")
        self._table.show(sorted(self._counts, key=lambda name: (-self._counts[name], name.casefold())))

    def _uses(self, name: str) -> Parts:
        return [Link(counted(self._counts[name], *_NOUNS[self._role]), partial(self._list, name))]

    def _list(self, name: str) -> None:
        terms, inventory = self._terms, self._terms.inventory
        if self._role == "entity":
            found = [entity for entity in inventory.degrees if name in terms.types_of(entity)]
        else:
            found = [fact for fact, own in inventory.fact_types.items() if own == name]
        self._show(found, f"of the type {name}")

    def _tick(self, names: list[str]) -> None:
        self._ticks.set(names)
        self._table.redraw()

    def _suggest(self) -> None:
        """The most used of the ticked types, unless the person has typed one."""
        ticked = self._ticks.ticked
        self._message.value = text(f"{counted(len(ticked), 'type')} ticked.", "quiet") if ticked else ""
        if self._into.value in ("", self._suggested):
            self._into.value = self._suggested = max(ticked, key=self._counts.__getitem__, default="")

    def _join(self) -> None:
        with working(self._message, ""):
            into = self._into.value.strip()
            others = [name for name in self._ticks.ticked if name != into]
            if not (into and others):
                raise KgworkError("Tick the types to join, and give another type for them to become.")
            edits = [edit for name in others for edit in self._edits(name, into)]
            self._collect(*edits)
            self._into.value = ""
            self._tick([])
            self._message.value = text(f"Added {counted(len(edits), 'edit')} to the list above the tabs.")

    def _edits(self, name: str, into: str) -> Iterator[Edit]:
        """An edit means all that have the type, both entities and facts."""
        for tenant in self._tenants[name]:
            uses = ((role, types.get(name, Counter())[tenant]) for role, types in self._terms.types.items())
            what = " and ".join(counted(count, *_NOUNS[role]) for role, count in uses if count)
            within = self._terms.within(tenant)
            where = f" in {tenant}" if within else ""
            words = f"Retype {what}{where} from {name} to {into}."
            yield Edit(words, {"action": "retype", "from": name, "to": into, **within})
