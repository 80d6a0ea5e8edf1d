"""The dashboard's tab in which a forget is tried out."""

from collections.abc import Callable, Sequence
from functools import partial

import ipywidgets as widgets

from kgwork._api.exploring import Exploration
from kgwork._base.text import fold_for_search
from kgwork._checks.registry import CHECKS
from kgwork._graph.changes import Change, NodeChange
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import FORGET
from kgwork._plan.repair import removes
from kgwork._report.words import (
    forget_in_words,
)
from kgwork._runs.forget_summary import forget_removes
from kgwork._snapshot.findings import Finding
from kgwork._snapshot.snapshot import Element
from kgwork._workbench.finding_rows import Visit, finding_rows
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


class WhatIfTab:
    def __init__(self, exploration: Exploration, visit: Visit, plan: Callable[[str], object]) -> None:
        self._exploration, self._visit, self._document = exploration, visit, ""
        self._search = widgets.Text(placeholder="Search documents")
        self._documents = Pages(self._document_buttons, 12, "No document matches.")
        self._message, self._result = html(), column()
        self._plan = button("Plan this forget", lambda: plan(self._document), button_style="primary")
        on_change(self._search, self._find)
        self.widget = column(
            html(text("What if a document were forgotten? Choose one. Nothing is changed.", "quiet")),
            self._search,
            self._documents.widget,
            self._message,
            self._result,
            self._plan,
        )
        show_if(self._plan, False)
        self._find()

    def open(self, document: str) -> None:
        refill(self._result, [])
        show_if(self._plan, False)
        with working(self._message, "Working it out…"):
            draft, self._document = self._exploration.what_if_forgotten(document), document
            removes = forget_in_words(forget_removes(draft)) or "Nothing in the graph rests on it."
            title = html(
                text(f"Without {self._exploration.documents.get(document, document)}", "heading"),
                text(removes),
            )
            parts = [self._part(name, rows) for name, rows in _consequences(draft).items() if rows]
            refill(self._result, [row(title, style="ruled"), *parts])
            show_if(self._plan, True)

    def _part(self, title: str, rows: list[Finding]) -> Widget:
        pages = Pages(partial(finding_rows, self._exploration, self._visit), 8)
        pages.show(rows)
        return column(html(text(f"{title}: {len(rows):,}", "subheading")), pages.widget)

    def _find(self) -> None:
        wanted = fold_for_search(self._search.value)
        documents = self._exploration.documents.items()
        self._documents.show([pair for pair in documents if wanted in fold_for_search(" ".join(pair))])

    def _document_buttons(self, page: Sequence[tuple[str, str]]) -> list[Widget]:
        styles = "node", "hit", "source"
        return [row(*(button(name, partial(self.open, key), *styles, tooltip=key) for key, name in page))]


def _consequences(draft: Draft) -> dict[str, list[Finding]]:
    parts: dict[str, list[Finding]] = {"What goes": [], "What is changed": []}
    for repair in draft.repairs:
        if repair.kind == FORGET and (repair.changes or repair.id in draft.about):
            element = draft.about.get(repair.id) or _element_of(draft, repair.changes[-1])
            role, goes = element[0], removes(repair)
            name = f"of {repair.file}" if repair.file else repair.subject
            subject = name if role in ("entity", "fact") else f"{role} {name}"
            found = Finding(role, subject, repair.reason, element)
            parts["What goes" if goes else "What is changed"].append(found)
        elif repair.kind == FORGET:  # of a cache
            parts["What is changed"].append(Finding("cache", repair.subject, repair.reason))
    for rows in parts.values():
        rows.sort(key=lambda finding: {"document": 0, "entity": 1, "fact": 2}.get(finding.check, 3))
    for name in ("forget_survivors", "found_in_text", "forget_leftovers", "needs_regeneration"):
        parts[CHECKS[name].title] = [finding for finding in draft.findings if finding.check == name]
    return parts


def _element_of(draft: Draft, change: Change) -> Element:
    if isinstance(change, NodeChange):
        return draft.snapshot.element(change.node)
    edge = change.edge
    if edge.id is not None and edge.id in draft.snapshot.fact:
        return "fact", edge.id
    # A link belongs to the entity at one of its ends.
    return "entity", edge.start if draft.snapshot.roles[edge.start] == "entity" else edge.end
