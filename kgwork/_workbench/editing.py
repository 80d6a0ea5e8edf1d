"""The actions on an entity and on each of its facts. They only add to the list of edits."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import ipywidgets as widgets

from kgwork._workbench import edit_forms as forms
from kgwork._workbench.edit_forms import Form, Target
from kgwork._workbench.edit_list import Edit
from kgwork._workbench.edit_terms import Terms
from kgwork._workbench.parts import (
    Widget,
    button,
    column,
    html,
    refill,
    row,
    text,
    working,
)

Collect: TypeAlias = Callable[[Edit], object]
_OF_A_STUB = "Rename", "Remove", "Merge"  # it is only a name in facts


class Editor:
    def __init__(self, terms: Terms, collect: Collect) -> None:
        self._terms, self._collect = terms, collect
        self.actions = column()

    def form(self, make: Callable[[], Form]) -> Widget:
        """It goes once its edit is on the list, and leaves a line that says so."""
        box, message = column(), html()

        def close() -> None:
            refill(box, [])
            message.value = ""

        def add(form: Form, reason: Widget) -> None:
            with working(message, ""):
                words, cells = form.edit()
                why = {"reason": reason.value.strip()} if reason.value.strip() else {}
                self._collect(Edit(words, {**cells, **why}))
                close()
                message.value = text(f"Added to the list above the tabs: {words}", "good")

        with working(message, ""):
            form, reason = make(), widgets.Text(placeholder="Reason (optional)")
            adding = button("Add to the list", partial(add, form, reason), button_style="primary")
            last = row(reason, adding, button("Cancel", close))
            refill(box, [column(html(text(form.hint)), *form.fields, last, style="form")])
        return column(box, message)

    def open(self, entity: int) -> None:
        terms = self._terms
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
        below = column()

        def offer(make: Callable[[], Form]) -> None:
            refill(below, [self.form(make)])

        refill(
            self.actions,
            [row(*(button(name, partial(offer, make)) for name, make in offered.items())), below],
        )

    def of_fact(self, number: int) -> dict[str, Callable[[], Form]]:
        """None, if an end of it is protected."""
        terms, fact = self._terms, self._terms.snapshot.fact[number]
        if terms.snapshot.protected & {fact.start, fact.end}:
            return {}
        return self._shared(partial(self._target, number), has_type=terms.facts_have_types)

    def _shared(self, target: Callable[[], Target], *, has_type: bool) -> dict[str, Callable[[], Form]]:
        """A target is made on a click, since that may index every name or fail."""
        return {
            **({"Retype": lambda: forms.retype(self._terms, target())} if has_type else {}),
            "Set a property": lambda: forms.set_property(self._terms, target()),
            "Remove": lambda: forms.remove(target()),
        }

    def _target(self, number: int) -> Target:
        terms, fact = self._terms, self._terms.snapshot.fact[number]
        neighbours = terms.exploration.neighbours(fact.start)
        neighbour = next(other for other in neighbours if other.fact == number)
        ends = fact.start, neighbour.type, fact.end
        # An edit means every fact with these ends and this type.
        either_way = terms.snapshot.profile.facts.undirected
        alike = sum(
            (other.node, other.type) == (neighbour.node, neighbour.type)
            for other in neighbours
            if either_way or other.incoming == neighbour.incoming
        )
        words = f"{f'the {alike:,} facts' if alike > 1 else 'the fact'} {forms.fact_in_words(terms, *ends)}"
        properties = partial(terms.exploration.fact_properties, fact.id)
        return Target("fact", words, terms.fact(*ends), [neighbour.type], properties)
