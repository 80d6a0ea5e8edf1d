"""Findings as a table, each with the sentence behind it and a link to its entity."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import TypeAlias

from kgwork._api.inventory import Inventory
from kgwork._base.excerpts import excerpt_in
from kgwork._base.quotes import without_nearest
from kgwork._report.excerpts import excerpt_html
from kgwork._report.words import shortened
from kgwork._snapshot.findings import Finding
from kgwork._workbench.clickable import Link, Parts, plain
from kgwork._workbench.parts import text
from kgwork._workbench.table import Column, Table, each

Visit: TypeAlias = Callable[[int], object]


def entity_link(inventory: Inventory, visit: Visit, entity: int) -> Parts:
    """With what tells it from a namesake."""
    yield Link(inventory.snapshot.names[entity], partial(visit, entity))
    if traits := inventory.told_apart(entity):
        yield text(shortened(traits, 300), "quiet small")


def findings_table(
    inventory: Inventory, visit: Visit, nouns: tuple[str, str], size: int, without: Collection[int] = ()
) -> Table:
    """No sentence comes from the sources in `without`."""
    columns = [
        Column("Name", lambda finding: finding.subject, each(partial(_subject, inventory, visit)), "30%"),
        Column("Details", lambda finding: finding.detail, partial(_details, inventory, without)),
    ]
    return Table(columns, nouns, size)


def _subject(inventory: Inventory, visit: Visit, finding: Finding) -> Parts:
    role, number = finding.element or ("", -1)
    if (entity := inventory.exploration.entity_in(finding)) is not None:
        if role == "fact":
            return [Link(finding.subject.removeprefix("fact "), partial(visit, entity))]
        return entity_link(inventory, visit, entity)
    if role == "chunk" and (documents := inventory.document_names(inventory.documents_of(number))):
        # What a check finds may have to be looked up in the graph.
        key = inventory.snapshot.names[number] if finding.check in inventory.exploration.checks else ""
        return [plain(f"A passage of {documents}"), text(key, "quiet small")]
    return [plain(finding.subject)]


def _details(inventory: Inventory, without: Collection[int], page: Sequence[Finding]) -> Iterator[Parts]:
    exploration, elements = inventory.exploration, [finding.element for finding in page if finding.element]
    excerpts = exploration.excerpts(elements, without=without)
    chunks = {n for role, n in elements if role == "chunk"} - exploration.hidden.nodes
    for chunk, said in exploration.source_texts.of_sources(sorted(chunks)) if chunks else ():
        if first := excerpt_in(said, []):
            first.document, first.is_named = inventory.document_names(inventory.documents_of(chunk)), True
            excerpts["chunk", chunk] = [first]
    for finding in page:
        own = excerpts.get(finding.element or ("", -1), [])
        detail = without_nearest(finding.detail) if own else finding.detail
        yield [text(shortened(detail, 500)), *map(excerpt_html, own)]
