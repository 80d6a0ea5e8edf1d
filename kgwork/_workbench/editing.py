"""The actions on an entity and on each of its facts. They only add to the list of edits."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeAlias

import ipywidgets as widgets

from kgwork._api.exploring import Neighbour
from kgwork._base.text import fold_for_search
from kgwork._report.words import shortened
from kgwork._workbench import edit_forms as forms
from kgwork._workbench.edit_forms import Form, Target
from kgwork._workbench.edit_list import Edit
from kgwork._workbench.edit_terms import Terms
from kgwork._workbench.parts import (
    Pages,
    Widget,
    button,
    column,
    html,
    on_change,
    refill,
    row,
    show_if,
    text,
    working,
)

Collect: TypeAlias = Callable[[Edit], object]
_FACTS = 6  # to a page
_OF_A_STUB = "Rename", "Remove", "Merge"  # it is only a name in facts


class _Actions:
    """Buttons, and below them the form of the one that was pressed."""

    def __init__(self, actions: Mapping[str, Callable[[], Form]], collect: Collect, *styles: str) -> None:
        self._collect, self._form, self._message = collect, column(), html()
        self.buttons = row(
            *(button(name, partial(self._open, make), *styles) for name, make in actions.items())
        )
        self.below = column(self._form, self._message)

    def _open(self, make: Callable[[], Form]) -> None:
        self._close()
        with working(self._message, ""):
            form, reason = make(), widgets.Text(placeholder="Reason (optional)")
            add = button("Add to the list", partial(self._add, form, reason), button_style="primary")
            last = row(reason, add, button("Cancel", self._close))
            refill(self._form, [column(html(text(form.hint)), *form.fields, last, style="form")])

    def _add(self, form: Form, reason: Widget) -> None:
        with working(self._message, ""):
            words, cells = form.edit()
            why = {"reason": reason.value.strip()} if reason.value.strip() else {}
            self._collect(Edit(words, {**cells, **why}))
            self._close()
            self._message.value = text(f"Added to the list above the tabs: {words}", "good")

    def _close(self) -> None:
        refill(self._form, [])
        self._message.value = ""


class Editor:
    def __init__(self, terms: Terms, collect: Collect) -> None:
        self._terms, self._collect, self._entity = terms, collect, -1
        self._neighbours: Sequence[Neighbour] = ()
        self._search = widgets.Text(placeholder="Search its facts by name or type")
        self._lines = Pages(self._draw, _FACTS, "No fact matches.")
        on_change(self._search, self._find)
        self.actions = column()
        self.facts = column(row(html(text("Its facts", "strong")), self._search), self._lines.widget)
        show_if(self.facts, False)

    def open(self, entity: int, neighbours: Sequence[Neighbour]) -> None:
        terms, self._entity, self._neighbours = self._terms, entity, neighbours
        self._search.value = ""
        self._find()
        show_if(self.facts, neighbours)
        show_if(self._search, len(neighbours) > _FACTS)
        if entity in terms.snapshot.protected:
            refill(self.actions, [html(text("This entity is protected, so it cannot be edited.", "quiet"))])
            return

        def target() -> Target:
            name, properties = terms.snapshot.names[entity], partial(terms.exploration.properties, entity)
            return Target("entity", name, terms.entity(entity), terms.types_of(entity), properties)

        offered = {
            "Rename": lambda: forms.rename(terms, entity, target()),
            **self._shared(target, has_type=True),
            "Add a fact": lambda: forms.add_fact(terms, entity),
            "Merge": lambda: forms.merge(terms, entity),
            "Split": lambda: forms.split(terms, entity, target()),
        }
        if terms.snapshot.profile.nodes["entity"].is_stub(terms.snapshot.properties[entity]):
            offered = {name: offered[name] for name in _OF_A_STUB}
        actions = _Actions(offered, self._collect)
        refill(self.actions, [actions.buttons, actions.below])

    def _shared(self, target: Callable[[], Target], *, has_type: bool) -> dict[str, Callable[[], Form]]:
        """A target is made on a click, since that may index every name or fail."""
        return {
            **({"Retype": lambda: forms.retype(self._terms, target())} if has_type else {}),
            "Set a property": lambda: forms.set_property(self._terms, target()),
            "Remove": lambda: forms.remove(target()),
        }

    def _find(self) -> None:
        wanted = fold_for_search(self._search.value)
        self._lines.show([n for n in self._neighbours if wanted in fold_for_search(f"{n.name} {n.type}")])

    def _draw(self, page: Sequence[Neighbour]) -> Iterator[Widget]:
        terms = self._terms
        descriptions = terms.exploration.fact_descriptions([neighbour.fact for neighbour in page])
        for neighbour in page:
            fact = terms.snapshot.fact[neighbour.fact]
            said = html(
                text(forms.fact_in_words(terms, fact.start, neighbour.type, fact.end)),
                text(shortened(descriptions.get(fact.id, ""), 300), "quiet"),
            )
            if terms.snapshot.protected & {fact.start, fact.end}:
                yield row(said, html(text("Protected", "quiet")), style="item")
                continue
            offered = self._shared(partial(self._target, neighbour), has_type=terms.facts_have_types)
            actions = _Actions(offered, self._collect, "link-button")
            yield column(row(said, actions.buttons, style="item"), actions.below, style="fact")

    def _target(self, neighbour: Neighbour) -> Target:
        terms, fact = self._terms, self._terms.snapshot.fact[neighbour.fact]
        ends = fact.start, neighbour.type, fact.end
        # An edit means every fact with these ends and this type.
        either_way = terms.snapshot.profile.facts.undirected
        alike = sum(
            (other.node, other.type) == (neighbour.node, neighbour.type)
            for other in self._neighbours
            if either_way or other.incoming == neighbour.incoming
        )
        words = f"{f'the {alike:,} facts' if alike > 1 else 'the fact'} {forms.fact_in_words(terms, *ends)}"
        properties = partial(terms.exploration.fact_properties, fact.id)
        return Target("fact", words, terms.fact(*ends), [neighbour.type], properties)
