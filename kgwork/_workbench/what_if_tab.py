"""The dashboard's tab in which a forget is tried out."""

from collections import Counter
from collections.abc import Callable, Collection
from functools import partial

from kgwork._api.exploring import Exploration
from kgwork._api.freshness import StaleError
from kgwork._api.inventory import Contribution, Inventory
from kgwork._checks.registry import CHECKS
from kgwork._graph.changes import Change, NodeChange
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import FORGET
from kgwork._plan.repair import removes
from kgwork._report.plain import Wording, passages
from kgwork._report.words import forget_in_words
from kgwork._runs.forget_summary import forget_removes
from kgwork._snapshot.findings import Finding
from kgwork._snapshot.snapshot import Element
from kgwork._workbench.charts_tab import ShowRows
from kgwork._workbench.clickable import Clickable, Link, Parts, plain
from kgwork._workbench.finding_rows import Visit, findings_table
from kgwork._workbench.parts import (
    Widget,
    button,
    column,
    html,
    refill,
    row,
    show_if,
    text,
    working,
)
from kgwork._workbench.table import Column, Table, each, numbers


class WhatIfTab:
    def __init__(
        self, inventory: Inventory, visit: Visit, plan: Callable[[str], object], show: ShowRows
    ) -> None:
        self._inventory, self._exploration, self._visit, self._show = (
            inventory,
            inventory.exploration,
            visit,
            show,
        )
        self._latest = inventory
        self._bearers, self._document = Counter(self._exploration.documents.values()), ""
        self._message, self._title, self._result = html(), Clickable(), column()
        self._plan = button("Plan this forget", lambda: plan(self._document), button_style="primary")
        self._top = row(self._title, self._plan, style="ruled")
        every = inventory.contributions
        columns = [
            Column("Document", lambda own: own.name, each(self._name)),
            self._entities("Entities", lambda own: own.entities, "from"),
            self._entities("Only in it", lambda own: own.alone, "only in"),
            *([numbers("Facts", lambda own: own.facts, "8em")] if any(own.facts for own in every) else []),
        ]
        table = Table(columns, ("document", "documents"), 8, "Search documents", lambda own: own.key)
        table.show(every)
        self.widget = column(
            html(text("What if a document were forgotten? Choose one. Nothing is changed.", "quiet")),
            table.widget,
            self._message,
            self._top,
            self._result,
        )
        show_if(self._top, False)

    def _name(self, document: Contribution) -> Parts:
        yield Link(document.name, partial(self.open, document.key))
        if self._bearers[document.name] > 1:
            yield f' <span class="quiet small">{plain(document.key)}</span>'

    def _entities(self, title: str, of: Callable[[Contribution], list[int]], which: str) -> Column:
        def cell(own: Contribution) -> Parts:
            count, listing = f"{len(of(own)):,}", partial(self._show, of(own), f"{which} {own.name}")
            return [Link(count, listing) if of(own) else count]

        return Column(title, lambda own: len(of(own)), each(cell), "8em", "number")

    def open(self, document: str) -> None:
        refill(self._result, [])
        show_if(self._top, False)
        with working(self._message, "Working it out…"):
            name = self._exploration.documents.get(document)
            # A graph in use has changed again by the time that anyone has pressed Read again.
            if self._latest.exploration.freshness.is_stale():
                self._exploration.freshness.expire()
                self._latest = Inventory(Exploration(self._exploration.graph, self._exploration.scope))
            latest = self._latest.exploration
            if latest.documents.get(document) != name:
                raise StaleError
            draft, self._document = latest.what_if_forgotten(document), document
            removes = forget_in_words(forget_removes(draft)) or "Nothing in the graph rests on it."
            now = "" if latest is self._exploration else ", in the graph as it is now"
            self._title.show([text(f"Without {name or document}{now}", "heading"), text(passages(removes))])
            gone = draft.forgotten_chunks | draft.forgotten_documents
            parts = _consequences(draft, latest.hidden.facts).items()
            refill(self._result, [self._part(title, rows, gone) for title, rows in parts if rows])
            show_if(self._top, True)
            self._title.reveal()

    def _part(self, title: str, rows: list[Finding], gone: set[int]) -> Widget:
        """What stays is shown with a sentence of the documents that stay."""
        table = findings_table(self._latest, self._visit_latest, ("row", "rows"), 5, gone)
        table.show(rows)
        return column(html(text(title, "subheading")), table.widget)

    def _visit_latest(self, entity: int) -> None:
        own = entity if self._latest is self._inventory else self._inventory.same_as(self._latest, entity)
        if own is None:
            self._message.value = text("Press Read again to open this entity.", "warning")
        else:
            self._visit(own)


def _consequences(draft: Draft, hidden: Collection[int]) -> dict[str, list[Finding]]:
    parts: dict[str, list[Finding]] = {"What goes": [], "What is changed": []}
    wording = Wording(draft.snapshot.profile, {})
    for repair in draft.repairs:
        if repair.kind == FORGET and (repair.changes or repair.id in draft.about):
            element = draft.about.get(repair.id) or _element_of(draft, repair.changes[-1])
            role, goes = element[0], removes(repair)
            name = f"of {repair.file}" if repair.file else repair.subject
            subject = (
                name
                if role in ("entity", "fact") or name.lower().startswith(role)
                else f"{passages(role)} {name}"
            )
            found = Finding(role, subject, wording.line(repair.reason), element)
            parts["What goes" if goes else "What is changed"].append(found)
        elif repair.kind == FORGET:  # of a cache
            parts["What is changed"].append(Finding("cache", repair.subject, repair.reason))
    listed = {finding.element for finding in parts["What goes"]}
    parts["What goes"] += (
        finding
        for fact, finding in _facts_that_go(draft).items()
        if finding.element not in listed and fact not in hidden
    )
    for rows in parts.values():
        rows.sort(key=lambda finding: {"document": 0, "entity": 1, "fact": 2}.get(finding.check, 3))
    for name in ("forget_survivors", "found_in_text", "forget_leftovers", "needs_regeneration"):
        parts[CHECKS[name].title] = [finding for finding in draft.findings if finding.check == name]
    return parts


def _facts_that_go(draft: Draft) -> dict[int, Finding]:
    """Those of an entity that goes have no step of their own."""
    facts, names = draft.snapshot.fact, draft.snapshot.names
    return {
        n: Finding(
            "fact",
            f"{names[facts[n].start]} → {names[facts[n].end]}",
            f"It goes with {step.subject}.",
            ("fact", n),
        )
        for step in draft.repairs
        if step.kind == FORGET
        for n in step.facts
    }


def _element_of(draft: Draft, change: Change) -> Element:
    if isinstance(change, NodeChange):
        return draft.snapshot.element(change.node)
    edge = change.edge
    if edge.id is not None and edge.id in draft.snapshot.fact:
        return "fact", edge.id
    # A link belongs to the entity at one of its ends.
    return "entity", edge.start if draft.snapshot.roles[edge.start] == "entity" else edge.end
