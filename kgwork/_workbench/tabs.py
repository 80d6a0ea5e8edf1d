"""The dashboard's views of one reading of a graph: health, entities, a forget tried out, and search."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from html import escape
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeAlias

import ipywidgets as widgets

from kgwork._api.exploring import Exploration
from kgwork._api.searching import hits_in
from kgwork._base.errors import counted
from kgwork._base.text import fold_for_search
from kgwork._checks.registry import CHECKS
from kgwork._graph.changes import Change, NodeChange
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import FORGET
from kgwork._plan.repair import removes
from kgwork._report.changes import visible
from kgwork._report.edits import joiner
from kgwork._report.frames import findings_frame, write_csv
from kgwork._report.words import (
    brief,
    forget_in_words,
    hit_details,
    hit_origin,
    hit_text,
    in_text_counts,
    most_names_missing,
    percent,
    shortened,
    traced_counts,
)
from kgwork._rules.forget_names import handle
from kgwork._runs.forget_summary import forget_removes
from kgwork._runs.summary import CheckSummary
from kgwork._search.hits import Hit
from kgwork._snapshot.findings import Finding
from kgwork._snapshot.snapshot import Element
from kgwork._workbench.editing import Editor
from kgwork._workbench.neighbourhood import drawing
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
    styled,
    text,
    working,
)

Visit: TypeAlias = Callable[[int], object]
_MOST_HITS = 50


def _finding_rows(exploration: Exploration, visit: Visit, page: Sequence[Finding]) -> Iterator[Widget]:
    for finding in page:
        if (entity := exploration.entity_in(finding)) is not None:
            subject = button(finding.subject, partial(visit, entity), "link-button")
        else:
            subject = html(text(shortened(finding.subject, 300)))
        yield row(subject, html(text(shortened(finding.detail, 500), "quiet")), style="line")


class HealthTab:
    def __init__(self, exploration: Exploration, visit: Visit) -> None:
        self._exploration, self._title, self._message = exploration, html(), html()
        self._rows = Pages(partial(_finding_rows, exploration, visit), 12, "No check found anything.")
        found = {name: check for name, check in exploration.checks.items() if check.found}
        self._buttons = {
            name: button(c.title, partial(self.open, name), "link-button") for name, c in found.items()
        }
        checks = [row(self._buttons[name], html(_bar(check)), style="line") for name, check in found.items()]
        self.widget = column(
            html(_tiles(exploration), *(text(warning, "warning") for warning in exploration.warnings)),
            row(
                column(*checks, html(_quiet_checks(exploration)), style="half"),
                column(self._title, self._rows.widget, style="half"),
            ),
            row(button("Save all findings as CSV", self._save), self._message),
        )
        self._rows.show([])
        if found:
            self.open(next(iter(found)))

    def open(self, name: str) -> None:
        check = self._exploration.checks[name]
        self._title.value = text(f"{check.title}: {check.found:,}", "heading") + text(
            check.looks_for, "quiet"
        )
        self._rows.show([finding for finding in self._exploration.findings if finding.check == name])
        for other, choice in self._buttons.items():
            (choice.add_class if other == name else choice.remove_class)("chosen")

    def _save(self) -> None:
        with working(self._message, "Saving…"):
            names = (Path(f"findings{f'-{n}' if n > 1 else ''}.csv") for n in range(1, 10_000))
            path = next(name for name in names if not name.exists())
            write_csv(findings_frame(self._exploration.findings).drop(columns="new"), path)
            self._message.value = text(
                f"Saved {counted(len(self._exploration.findings), 'finding')} as {path}."
            )


def _tiles(exploration: Exploration) -> str:
    kinds = Counter(repair.kind for repair in exploration.assessment.draft.repairs)
    failed = sum(check.failed for check in exploration.checks.values())
    measured, in_text = exploration.measured, exploration.measured.in_text
    assert in_text  # only a stored run can lack it
    traced = "" if measured.health.share is None else traced_counts(measured)
    tiles = [
        (percent(measured.health.share), "references intact: they trace back to a live source", traced),
        (
            percent(in_text.share),
            "found in their text",
            most_names_missing(measured) or in_text_counts(in_text),
        ),
        (f"{failed} of {len(exploration.checks)}", "checks fail", "Choose one to see its rows."),
        (f"{kinds.total():,}", "repairs to propose", ", ".join(f"{n:,} {kind}" for kind, n in kinds.items())),
    ]
    shown = (f"<div>{text(big, 'big')}{text(what)}{text(more, 'quiet')}</div>" for big, what, more in tiles)
    return f'<div class="tiles">{"".join(shown)}</div>'


def _bar(check: CheckSummary) -> str:
    share = min(check.found / max(check.examined, 1), 1)
    bar = f'<span class="bar{" fails" * check.failed}"><i style="width: {share:.1%}"></i></span>'
    among = f'<span class="quiet">of {check.examined:,} {escape(check.among)}</span>'
    return f"<p>{bar} <b>{check.found:,}</b> {among}</p>"


def _quiet_checks(exploration: Exploration) -> str:
    quiet = [check for check in exploration.checks.values() if not check.found]
    lines = (
        text(
            f"{check.title}: " + (f"0 of {check.examined:,}" if check.examined else "nothing to examine"),
            "quiet",
        )
        for check in quiet
    )
    idle = sum(not check.examined for check in quiet)
    title = f"{counted(len(quiet) - idle, 'check')} found nothing"
    title += f", and {idle} had nothing to examine" if idle else ""
    return f"<details><summary>{title}</summary>{''.join(lines)}</details>"


class EntityTab:
    def __init__(
        self, exploration: Exploration, visit: Visit, plan: Callable[[str], object], editor: Editor
    ) -> None:
        self._exploration, self._visit, self._editor, self._entity = exploration, visit, editor, -1
        self._search = widgets.Text(placeholder="Search entities by name or key")
        self._count, self._title, self._facts, self._message = html(), html(), html(), html()
        self._hits = Pages(self._hit_buttons, 12, "No entity matches.")
        self._picture = Pages(self._draw, 10)
        self._quote = html()
        self._trail: list[int] = []
        self._back = button("Back", self._go_back)
        self._forget = button("Plan to forget it", lambda: plan(self._name_to_forget()))
        on_change(self._search, self._find)
        self.widget = column(
            row(self._search, self._count),
            self._hits.widget,
            row(self._title, row(self._back, self._forget), style="ruled"),
            editor.actions,
            styled(self._picture.widget, "scrolling"),
            self._quote,
            self._facts,
            editor.facts,
            self._message,
        )
        show_if(self._back, False)
        show_if(self._forget, False)
        self._find()
        if self._hits.items:
            self.open(self._hits.items[0])

    def open(self, entity: int) -> None:
        with working(self._message, ""):
            exploration, self._entity, self._quote.value = self._exploration, entity, ""
            if self._trail[-1:] != [entity]:
                self._trail.append(entity)
            neighbours = exploration.neighbours(entity)
            paths = exploration.paths_of(entity)
            name = exploration.snapshot.names[entity]
            facts, sources = counted(len(neighbours), "fact"), counted(len(paths), "path")
            legend = f"Left: {facts}. Right: {sources} towards a source."
            self._title.value = text(name, "heading") + text(f"{legend} Click any of them.", "quiet")
            self._picture.show(list(zip_longest(neighbours, paths)) or [(None, None)])
            show_if(self._back, len(self._trail) > 1)
            show_if(self._forget, True)
            self._editor.open(entity, neighbours)
            warnings = (
                text(f"{exploration.checks[f.check].title}{': ' if f.detail else ''}{f.detail}", "warning")
                for f in exploration.findings_about(entity)[:10]
            )
            pairs = [
                ("labels", ", ".join(exploration.snapshot.labels[entity])),
                *visible(exploration.properties(entity), joiner(exploration.snapshot.profile)),
            ]
            listed = (
                f"<dt>{escape(key)}</dt><dd>{text(shortened(value, 1000))}</dd>" for key, value in pairs
            )
            self._facts.value = f"{''.join(warnings)}<dl>{''.join(listed)}</dl>"

    def quote(self, chunk: int) -> None:
        with working(self._message, ""):
            said = shortened(self._exploration.source_texts.text_of(chunk), 20_000) or "It holds no text."
            self._quote.value = (
                text(self._exploration.snapshot.names[chunk], "quiet")
                + f"<blockquote>{escape(said)}</blockquote>"
            )

    def _find(self) -> None:
        self._hits.show(self._exploration.search(self._search.value))
        self._count.value = text(counted(len(self._hits.items), "entity", "entities"), "quiet")

    def _hit_buttons(self, page: Sequence[int]) -> list[Widget]:
        names = self._exploration.snapshot.names
        return [row(*(button(names[entity], partial(self.open, entity), "node", "hit") for entity in page))]

    def _draw(self, page: Sequence[tuple[Any, Any]]) -> list[Widget]:
        neighbours, paths = (list(filter(None, side)) for side in zip(*page, strict=True))
        descriptions = self._exploration.fact_descriptions([neighbour.fact for neighbour in neighbours])
        name = self._exploration.snapshot.names[self._entity]
        return [drawing(name, neighbours, paths, descriptions, self._visit)]

    def _name_to_forget(self) -> str:
        """Its key, if another entity has its name."""
        snapshot = self._exploration.snapshot
        name = snapshot.names[self._entity]
        alike = (fold_for_search(snapshot.names[other]) for other in self._exploration.search(name))
        return name if list(alike).count(fold_for_search(name)) == 1 else handle(snapshot, self._entity)

    def _go_back(self) -> None:
        if len(self._trail) > 1:
            self._trail.pop()
            self.open(self._trail[-1])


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
        pages = Pages(partial(_finding_rows, self._exploration, self._visit), 8)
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


class SearchTab:
    def __init__(self, exploration: Exploration, visit: Visit) -> None:
        self._exploration, self._visit = exploration, visit
        self._words = widgets.Text(placeholder="Search the graph, then press Enter", continuous_update=False)
        self._message, self._notes = html(), html()
        self._hits = Pages(self._draw, 8)
        on_change(self._words, self._find)
        self.widget = column(self._words, self._message, self._notes, self._hits.widget)

    def _find(self) -> None:
        self._hits.show([])
        self._notes.value = ""
        if self._words.value.strip():
            with working(self._message, "Searching…"):
                hits, notes = hits_in(
                    self._exploration.graph, self._words.value, _MOST_HITS, None, self._exploration.scope
                )
                nothing = "" if hits else text("No hit has all these words.", "quiet")
                self._notes.value = "".join(text(note, "warning") for note in notes) + nothing
                self._hits.show(hits)

    def _draw(self, page: Sequence[tuple[int, Hit]]) -> Iterator[Widget]:
        for node, hit in page:
            if self._exploration.shows(node, hit):
                name = button(hit.name, partial(self._visit, node), "link-button")
            else:
                name = html(text(shortened(brief(hit.name), 300)))
            about = html(text(f"{hit_details(hit)} · {hit_origin(hit)}", "quiet"))
            said = escape(shortened(hit_text(hit), 2000))
            yield column(row(name, about), html(f"<blockquote>{said}</blockquote>"), style="found")
