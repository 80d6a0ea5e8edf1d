"""A form for each action. Each has its fields, and makes an edit of what they hold."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import ipywidgets as widgets

from kgwork._base.errors import KgworkError, counted
from kgwork._graph.values import Properties
from kgwork._report.changes import as_text
from kgwork._report.words import shortened
from kgwork._workbench.edit_list import Edit
from kgwork._workbench.edit_terms import Terms, editable
from kgwork._workbench.parts import Pages, Widget, button, column, html, on_change, row, show_if, text
from kgwork._workbench.split_sources import SplitSources


class Form(NamedTuple):
    hint: str
    fields: list[Widget]
    edit: Callable[[], Edit]  # it raises a `KgworkError` that says what is missing


class Target(NamedTuple):
    """An entity or a fact."""

    role: str
    words: str
    cells: dict[str, Any]
    types: Sequence[str]
    properties: Callable[[], Properties]


def rename(terms: Terms, entity: int, target: Target) -> Form:
    name = widgets.Text(target.words, placeholder="New name")

    def edit() -> Edit:
        to = _given(name, "a new name", [target.words])
        return Edit(f"Rename {target.words} to {to}.", {"action": "rename", **target.cells, "to": to})

    return Form(f"Give {target.words} another name.", [name, _clash(terms, entity, name)], edit)


def retype(terms: Terms, target: Target) -> Form:
    kind = widgets.Combobox(placeholder="New type", options=terms.usual_types(target.role))

    def edit() -> Edit:
        to = _given(kind, "a new type", [", ".join(target.types)])
        return Edit(f"Retype {target.words} as {to}.", {"action": "retype", **target.cells, "to": to})

    return Form(
        f"The type of {target.words} is {', '.join(target.types)}." if target.types else "It has no type.",
        [kind],
        edit,
    )


def set_property(terms: Terms, target: Target) -> Form:
    profile, stored = terms.snapshot.profile, target.properties()
    present = {name: as_text(stored[name]) for name in editable(profile, target.role, stored)}
    known = widgets.Dropdown(options=[*((name, name) for name in present), ("A new property", "")])
    new, value = (
        widgets.Text(placeholder="Name of the property"),
        widgets.Textarea(placeholder="Value", rows=4),
    )

    def fill() -> None:
        value.value = present.get(known.value, "")
        show_if(new, not known.value)

    def edit() -> Edit:
        name, given = known.value or _given(new, "the name of the property"), value.value.strip()
        if not editable(profile, target.role, [name]):
            raise KgworkError(
                f"{name} cannot be set: it is a name, a type, or a value that the graph relies on."
            )
        if given == present.get(name, "").strip() and (given or name not in present):
            raise KgworkError("Give a new value.")
        cells = {"action": "set", **target.cells, "property": name}
        if not given:
            return Edit(f"Remove {name} from {target.words}.", cells)
        return Edit(f"Set {name} of {target.words} to: {shortened(given, 120)}", cells | {"value": given})

    on_change(known, fill)
    fill()
    return Form(
        f"Change a value of {target.words}, or empty it to remove the property.",
        [row(known, new), value],
        edit,
    )


def remove(target: Target) -> Form:
    more = " Its facts go with it, and the review shows them." if target.role == "entity" else ""
    edit = Edit(f"Remove {target.words}.", {"action": "remove", **target.cells})
    return Form(edit.words + more, [], lambda: edit)


def add_fact(terms: Terms, entity: int) -> Form:
    names, prose = terms.snapshot.names, terms.snapshot.profile.facts.prose
    other = _OtherEntity(terms, entity)
    way = widgets.Dropdown(options=[("From this entity", False), ("To this entity", True)])
    kind = widgets.Combobox(placeholder="Type of the fact", options=terms.usual_types("fact"))
    description = widgets.Textarea(placeholder="Description", rows=2)
    show_if(kind, terms.facts_have_types)
    show_if(description, prose)

    def edit() -> Edit:
        start, end = (other.chosen(), entity) if way.value else (entity, other.chosen())
        name = _given(kind, "the type of the fact") if terms.facts_have_types else ""
        cells = {"action": "add", **terms.fact(start, name, end)}
        if said := description.value.strip():
            cells["properties"] = {prose[0]: said}
        return Edit(f"Add the fact {fact_in_words(terms, start, name, end)}.", cells)

    return Form(
        f"Relate {names[entity]} to another entity.", [other.widget, row(way, kind), description], edit
    )


def merge(terms: Terms, entity: int) -> Form:
    names, other = terms.snapshot.names, _OtherEntity(terms, entity)
    stays = widgets.Dropdown(options=[("The other one survives", False), ("This one survives", True)])

    def edit() -> Edit:
        lost, kept = (other.chosen(), entity) if stays.value else (entity, other.chosen())
        return Edit(
            f"Merge {names[lost]} into {names[kept]}.", {"action": "merge", **terms.merge(lost, kept)}
        )

    return Form(f"Choose the entity that is the same as {names[entity]}.", [other.widget, row(stays)], edit)


def split(terms: Terms, entity: int, target: Target) -> Form:
    sources, name = SplitSources(terms, entity), widgets.Text(placeholder="Name of the new entity")

    def edit() -> Edit:
        (key, chosen), to = sources.chosen(), _given(name, "the new entity a name of its own", [target.words])
        words = f"Split {to} off {target.words}, with {counted(len(chosen), key[:-1])}."
        return Edit(words, {"action": "split", **target.cells, key: chosen, "to": to})

    hint = (
        "Tick the sources that are about someone or something else. What they support moves to a new entity."
    )
    return Form(hint, [sources.widget, name, _clash(terms, entity, name)], edit)


def fact_in_words(terms: Terms, start: int, kind: str, end: int) -> str:
    names = terms.snapshot.names
    return f"{names[start]} {f'—{kind}' if terms.facts_have_types else ''}→ {names[end]}"


def _clash(terms: Terms, entity: int, name: Widget) -> Widget:
    """Only a warning, since an earlier edit may free the name."""

    def check() -> None:
        said = (
            "Another entity has this name. Unless an earlier edit frees it, choose another or merge the two."
        )
        warning.value = text(said, "warning") if terms.is_taken(name.value, entity) else ""

    warning = html()
    on_change(name, check)
    return warning


def _given(field: Widget, what: str, present: Sequence[str] = ()) -> str:
    if (value := str(field.value).strip()) in ("", *present):
        raise KgworkError(f"Give {what}.")
    return value


class _OtherEntity:
    """A search among the entities of one tenant."""

    def __init__(self, terms: Terms, entity: int) -> None:
        self._terms, self._entity, self._about = terms, entity, html()
        self._chosen: int | None = None
        self._search = widgets.Text(placeholder="Search for the other entity")
        self._hits = Pages(self._draw, 8, "No entity matches.")
        on_change(self._search, self._find)
        self.widget = column(self._search, self._hits.widget, self._about)

    def chosen(self) -> int:
        if self._chosen is None:
            raise KgworkError("Search for the other entity, and click it.")
        if self._chosen in self._terms.snapshot.protected:
            raise KgworkError(
                f"{self._terms.snapshot.names[self._chosen]} is protected, so no edit may change it."
            )
        return self._chosen

    def _find(self) -> None:
        tenants, found = self._terms.snapshot.tenants, self._terms.exploration.search(self._search.value)
        self._hits.show([n for n in found if n != self._entity and tenants[n] == tenants[self._entity]])

    def _draw(self, page: Sequence[int]) -> list[Widget]:
        names, traits = self._terms.snapshot.names, self._terms.inventory.told_apart
        labels = (f"{names[node]} ({traits(node)})" if traits(node) else names[node] for node in page)
        pairs = zip(labels, page, strict=True)
        return [row(*(button(label, partial(self._choose, node), "node") for label, node in pairs))]

    def _choose(self, node: int) -> None:
        """With what tells it from a namesake."""
        terms, self._chosen = self._terms, node
        facts = counted(len(terms.exploration.neighbours(node)), "fact")
        about = ", ".join([*terms.types_of(node), facts])
        self._about.value = text(f"The other entity is {terms.snapshot.names[node]} ({about}).", "strong")
