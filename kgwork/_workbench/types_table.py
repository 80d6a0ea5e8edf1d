"""The types of entities and of facts with their counts, and a way to join several into one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import ipywidgets as widgets

from kgwork._base.errors import KgworkError, counted
from kgwork._base.text import fold_for_search
from kgwork._workbench.edit_list import Edit
from kgwork._workbench.edit_terms import Terms
from kgwork._workbench.parts import (
    Ticks,
    Widget,
    button,
    column,
    html,
    on_change,
    row,
    show_if,
    text,
    working,
)

_NOUNS = {"entity": ("entity", "entities"), "fact": ("fact", "facts")}


def types_tab(terms: Terms, collect: Callable[..., object]) -> Widget:
    roles = ["entity", "fact"] if terms.facts_have_types else ["entity"]
    return column(
        html(text("Tick the types that mean the same, and give the one that they should become.", "quiet")),
        row(*(TypesTable(terms, role, collect).widget for role in roles)),
    )


class TypesTable:
    def __init__(self, terms: Terms, role: str, collect: Callable[..., object]) -> None:
        self._terms, self._nouns, self._collect = terms, _NOUNS[role], collect
        self._tenants = terms.types[role]
        self._counts = Counter({name: uses.total() for name, uses in self._tenants.items()})
        self._suggested, self._message = "", html()
        self._search = widgets.Text(placeholder="Search types")
        self._into = widgets.Combobox(placeholder="The type to keep", options=terms.usual_types(role))
        self._ticks = Ticks(self._describe, 15, "No type matches.", self._suggest)
        on_change(self._search, self._find)
        form = column(
            row(self._search, button("Tick all", self._ticks.tick_all), button("Clear", self._ticks.clear)),
            self._ticks.widget,
            row(self._into, button("Join the ticked types", self._join, button_style="primary")),
        )
        show_if(form, self._counts)
        title = html(text(f"Types of {self._nouns[1]}: {len(self._counts):,}", "heading"))
        self.widget = column(title, form, self._message, style="half")
        self._find()

    def _find(self) -> None:
        wanted = fold_for_search(self._search.value)
        names = sorted(self._counts, key=lambda name: (-self._counts[name], name.casefold()))
        self._ticks.show([name for name in names if wanted in fold_for_search(name)])

    def _describe(self, page: Sequence[str]) -> Iterator[str]:
        for name in page:
            count = text(counted(self._counts[name], *self._nouns), "quiet")
            yield f'<div class="counted">{text(name)}{count}</div>'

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
            self._ticks.clear()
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
