"""The tables of entities, of facts, and of an entity's sources."""

from collections.abc import Iterator, Sequence
from functools import partial

from kgwork._api.inventory import Inventory, source_in
from kgwork._base.excerpts import Excerpt
from kgwork._base.mentions import Mentions
from kgwork._report.edits import joiner
from kgwork._report.excerpts import excerpt_html, marked_html
from kgwork._report.plain import passages
from kgwork._report.words import shortened
from kgwork._rules.tracing import SourcePath, Step
from kgwork._workbench.clickable import Link, Parts, plain
from kgwork._workbench.editing import Editor
from kgwork._workbench.finding_rows import Visit, entity_link
from kgwork._workbench.parts import button, column, html, prose, text, working
from kgwork._workbench.table import Column, Table, each, numbers

_LONGEST_CHUNK = 20_000  # characters
_STATES = {
    "dead": "It is gone.",
    "unknown": "It is unclear where this leads.",
    "foreign": "It is outside the graph, so it is not checked.",
}


def entities_table(inventory: Inventory, visit: Visit) -> Table:
    names, keys, network = inventory.snapshot.names, inventory.snapshot.keys, inventory.network
    origins, documents = inventory.origins, inventory.exploration.documents

    def name(entity: int) -> Parts:
        yield Link(names[entity], partial(visit, entity))
        if inventory.has_namesake(entity):
            yield f' <span class="quiet small">{plain(inventory.key_of(entity))}</span>'

    def sources(entity: int) -> Parts:
        own = sorted(documents[key] for key in origins[entity])
        return [plain(own[0], 60) + f" and {len(own) - 1:,} more" * (len(own) > 1)] if own else []

    def findings(entity: int) -> Sequence[str]:
        return network.findings.get(("entity", entity), ())

    columns = [
        Column("Name", names.__getitem__, each(name), "30%"),
        Column("Type", lambda entity: network.types.get(entity, ""), width="15%"),
        numbers("Facts", inventory.degrees.__getitem__),
        Column("Documents", lambda entity: len(origins[entity]), each(sources), "22%"),
        Column(
            "Findings",
            lambda entity: len(findings(entity)),
            each(lambda entity: [plain(", ".join(findings(entity)))]),
            style="quiet clipped",
        ),
    ]
    return Table(
        columns,
        ("entity", "entities"),
        8,
        "Search entities by name, type or key",
        lambda entity: keys[entity] or "",
    )


class FactsTable:
    """Its rows are the numbers of facts."""

    def __init__(self, inventory: Inventory, visit: Visit, editor: Editor, size: int) -> None:
        self._inventory, self._visit, self._editor = inventory, visit, editor
        self._facts, types = inventory.snapshot.fact, inventory.fact_types
        self.centre: int | None = None  # the entity that is open, which needs no link
        columns = [
            Column(
                "From",
                lambda n: inventory.names_of_ends[0][n],
                each(lambda n: self._end(self._facts[n].start)),
                "15%",
            ),
            *([Column("Type", lambda n: types.get(n, ""), width="13%")] if types else []),
            Column(
                "To",
                lambda n: inventory.names_of_ends[1][n],
                each(lambda n: self._end(self._facts[n].end)),
                "15%",
            ),
            Column("What it says", cells=self._said),
            Column("", cells=each(self._actions), width="7.5em", style="actions"),
        ]
        self.table = Table(
            columns, ("fact", "facts"), size, "Filter facts by name" + " or type" * bool(types)
        )

    def _end(self, entity: int) -> Parts:
        inventory, name = self._inventory, self._inventory.snapshot.names[entity]
        if entity == self.centre or entity not in inventory.degrees:
            return [plain(name)]
        return entity_link(inventory, self._visit, entity)

    def _said(self, page: Sequence[int]) -> Iterator[Parts]:
        exploration = self._inventory.exploration
        separator = joiner(exploration.snapshot.profile) or "\n"
        descriptions = exploration.fact_descriptions(list(page))
        excerpts = exploration.excerpts([("fact", fact) for fact in page])
        for fact in page:
            description = descriptions.get(fact, "").replace(separator, " ")
            evidence = [*map(excerpt_html, excerpts["fact", fact])]
            yield [prose(description, 300), *(evidence or [text("No text of a source was found.", "quiet")])]

    def _actions(self, fact: int) -> Parts:
        actions = self._editor.of_fact(fact)
        links = [Link(name, partial(self._edit, fact, name)) for name in actions]
        return links or [text("Protected", "quiet")]

    def _edit(self, fact: int, action: str) -> None:
        self.table.open_below(fact, self._editor.form(self._editor.of_fact(fact)[action]))


class SourcesTable:
    """Its rows are the paths from one entity to its sources, and its references that lead nowhere."""

    def __init__(self, inventory: Inventory, visit: Visit) -> None:
        self._inventory, self._visit, self._entity = inventory, visit, -1
        columns = [
            Column("Source", self._name, each(self._source), "30%"),
            Column("What it says", cells=self._said),
            Column("", cells=each(self._actions), width="7.5em", style="actions"),
        ]
        self.table = Table(columns, ("source", "sources"), 5, "Filter sources by name")

    def open(self, entity: int) -> None:
        """What leads nowhere comes first."""
        self._entity, paths = entity, self._inventory.exploration.paths_of(entity)
        self.table.show(
            sorted(
                paths,
                key=lambda path: (path[-1].state == "live", bool(_way(path)), self._name(path).casefold()),
            )
        )

    def _name(self, path: SourcePath) -> str:
        inventory, last = self._inventory, path[-1]
        if last.role == "chunk" and last.node is not None:
            return inventory.document_names(inventory.documents_of(last.node)) or last.name
        return path[-2].name if last.role == "document" and last.node is None and path[1:] else last.name

    def _source(self, path: SourcePath) -> Parts:
        last, name = path[-1], self._name(path)
        if last.node is not None and last.role in ("entity", "document"):
            yield Link(name, partial(self._visit, last.node))
        else:
            yield f'<span class="{last.state}">{plain(name)}</span>'
        for step in _way(path):
            yield '<p class="quiet small">through '
            is_entity = step.role == "entity" and step.node is not None
            yield Link(step.name, partial(self._visit, step.node or 0)) if is_entity else plain(step.name)
            yield "</p>"

    def _said(self, page: Sequence[SourcePath]) -> Iterator[Parts]:
        excerpts = self._inventory.exploration.excerpts_in(self._entity, [*map(source_in, page)])
        for path, excerpt in zip(page, excerpts, strict=True):
            last = path[-1]
            is_lost = last.role == "document" and last.node is None and path[1:]
            state = "This passage has no document." if is_lost else _STATES.get(last.state, "")
            lacking = (
                f"It cites this {passages(last.role)}." if source_in(path) is None else "It holds no text."
            )
            said = excerpt_html(excerpt) if excerpt else "" if state else text(lacking, "quiet")
            yield [text(state, "bad" if last.state == "dead" else "warning"), said]

    def _actions(self, path: SourcePath) -> Parts:
        chunk = source_in(path)
        if chunk is not None and self._inventory.snapshot.roles[chunk] == "chunk":
            yield Link("Whole passage", partial(self._read, path, chunk))

    def _read(self, path: SourcePath, chunk: int) -> None:
        """With its key, by which an edits file names it."""
        names, shown = self._inventory.snapshot.names, html()
        with working(shown, ""):
            said = shortened(self._inventory.exploration.source_texts.text_of(chunk), _LONGEST_CHUNK)
            marks = [*Mentions([names[self._entity].strip('"')]).spans(said)]
            marked = marked_html(Excerpt("", "", said or "It holds no text.", "", marks))
            shown.value = text(f"Passage {names[chunk]}", "quiet") + f"<blockquote>{marked}</blockquote>"
        self.table.open_below(path, column(shown, button("Close", self.table.redraw), style="form"))


def _way(path: SourcePath) -> list[Step]:
    """The entities and facts between an entity and its source."""
    return [step for step in path[:-1] if step.role not in ("chunk", "document")]
