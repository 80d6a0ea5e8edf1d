"""The dashboard's tab of the entities, and of one of them with its facts and its sources."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from html import escape

from kgwork._api.freshness import StaleError
from kgwork._api.inventory import Inventory
from kgwork._base.errors import counted
from kgwork._base.quotes import without_nearest
from kgwork._report.changes import visible
from kgwork._report.edits import joiner
from kgwork._report.excerpts import excerpt_html
from kgwork._report.words import shortened
from kgwork._rules.forget_names import handle
from kgwork._workbench.clickable import Clickable
from kgwork._workbench.editing import Editor
from kgwork._workbench.finding_rows import Visit
from kgwork._workbench.graph_tables import FactsTable, SourcesTable, entities_table
from kgwork._workbench.neighbourhood import Neighbourhood
from kgwork._workbench.parts import button, column, html, prose, row, show_if, text, working

_MOST_FINDINGS = 10


class EntityTab:
    def __init__(
        self, inventory: Inventory, visit: Visit, plan: Callable[[str], object], editor: Editor
    ) -> None:
        self._inventory, self._exploration, self._editor = inventory, inventory.exploration, editor
        self._list = entities_table(inventory, self.open)
        self._facts, self._sources = FactsTable(inventory, visit, editor, 6), SourcesTable(inventory, visit)
        self._picture = Neighbourhood(self._exploration, visit)
        self._title, self._about, self._properties, self._message = Clickable(), html(), html(), html()
        self._trail: list[int] = []
        self._back = button("Back", self._go_back)
        forget = button("Plan to forget it", lambda: plan(self._name_to_forget()))
        self._entity = column(
            row(self._title, row(self._back, forget), style="ruled"),
            editor.actions,
            self._message,
            self._about,
            self._picture.widget,
            html(text("Its facts", "subheading")),
            self._facts.table.widget,
            html(text("Its sources", "subheading")),
            self._sources.table.widget,
            self._properties,
        )
        self.widget = column(self._list.widget, self._entity)
        self._list.show(list(inventory.degrees))
        show_if(self._entity, False)

    @property
    def entity(self) -> int | None:
        """The one that is open."""
        return self._trail[-1] if self._trail else None

    def open_first(self, wanted: int | None) -> None:
        if self._list.matching and not self._trail:
            self._show(self._list.matching[0] if wanted is None else wanted)

    def open(self, entity: int) -> None:
        if entity != self.entity:
            self._show(entity)
        self._title.reveal()

    def narrow(self, entities: Sequence[int], which: str) -> None:
        self._list.narrow(entities, which)
        if entities:
            self._show(entities[0])

    def _show(self, entity: int) -> None:
        inventory, neighbours = self._inventory, self._exploration.neighbours(entity)
        if self._trail[-1:] != [entity]:
            self._trail.append(entity)
        traits = [
            inventory.network.types.get(entity),
            counted(len(neighbours), "fact"),
            counted(len(inventory.origins.get(entity, ())), "document"),
            inventory.key_of(entity) if inventory.has_namesake(entity) else "",
        ]
        name = inventory.snapshot.names[entity]
        self._title.show([text(name, "heading"), text(" · ".join(filter(None, traits)), "quiet")])
        show_if(self._entity, True)
        show_if(self._back, len(self._trail) > 1)
        self._editor.open(entity)
        # Nothing of the last entity may stay if this one cannot be read.
        self._about.value = self._properties.value = ""
        with working(self._message, ""), contextlib.suppress(StaleError):  # the notice says so
            self._describe(entity)
        self._facts.centre = entity
        self._facts.table.show([neighbour.fact for neighbour in neighbours])
        self._sources.open(entity)
        show_if(self._picture.widget, neighbours)
        self._picture.open(entity)

    def _describe(self, entity: int) -> None:
        exploration, profile, element = (
            self._exploration,
            self._inventory.snapshot.profile,
            ("entity", entity),
        )
        values = dict(visible(exploration.properties(entity), joiner(profile)))
        described = (prose(values[name], 600) for name in profile.prose_of("entity") if name in values)
        excerpts = map(excerpt_html, exploration.excerpts([element])[element])
        self._about.value = "".join([*self._warnings(entity), *described, *excerpts])
        pairs = [("labels", ", ".join(exploration.snapshot.labels[entity])), *values.items()]
        listed = (f"<dt>{escape(key)}</dt><dd>{text(shortened(value, 5000))}</dd>" for key, value in pairs)
        self._properties.value = (
            f"<details><summary>All its properties</summary><dl>{''.join(listed)}</dl></details>"
        )

    def _warnings(self, entity: int) -> Iterator[str]:
        found = self._exploration.findings_about(entity)
        for finding in found[:_MOST_FINDINGS]:
            title, detail = self._exploration.checks[finding.check].title, without_nearest(finding.detail)
            yield text(f"{title}: {detail}" if detail else title, "finding")
        if more := found[_MOST_FINDINGS:]:
            yield text(f"The Health tab has {counted(len(more), 'more finding')}.", "quiet")

    def _name_to_forget(self) -> str:
        """Its key, if another entity has its name."""
        snapshot, entity = self._inventory.snapshot, self._trail[-1]
        if not self._inventory.has_namesake(entity):
            return snapshot.names[entity]
        if snapshot.keys[entity] is None:  # then it goes by its id, which may have come to mean another
            self._exploration.freshness.require()
        return handle(snapshot, entity)

    def _go_back(self) -> None:
        if len(self._trail) > 1:
            self._trail.pop()
            self._show(self._trail[-1])
