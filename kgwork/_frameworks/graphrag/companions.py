"""Which vectors GraphRAG keeps for an entity, a text unit and a report. This module is a `Framework`."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from kgwork._frameworks.companions.editor import RowEditor
from kgwork._frameworks.companions.protocol import (
    EMBEDDED,
    Companion,
    CompanionRow,
    Item,
    Lost,
    RowReader,
    VectorPlace,
)
from kgwork._frameworks.graphrag import tables
from kgwork._frameworks.graphrag.lance import CHUNK_VECTORS, ENTITY_VECTORS, REPORT_VECTORS
from kgwork._frameworks.graphrag.project import project_of, unfinished_run
from kgwork._graph.model import Lookup, Node, Projection
from kgwork._graph.values import Key

PROPERTIES = frozenset(
    ["id", "title", "name", "description", "text", "full_content", "text_unit_ids", "entity_ids", "community"]
)
VECTOR_TABLES = ENTITY_VECTORS, CHUNK_VECTORS, REPORT_VECTORS
FACT_TYPE = tables.FACT

_LABELS = {
    ENTITY_VECTORS: tables.LABELS["entities"],
    CHUNK_VECTORS: tables.LABELS["text_units"],
    REPORT_VECTORS: tables.LABELS["community_reports"],
}
_SAMPLES = 50


def sign_of_work(companion: Companion) -> str | None:
    if not (stats := unfinished_run(project_of(Path(companion.location)))):
        return None
    return (
        f"GraphRAG is at work: {stats} shows an index or an update that has not ended. Let it finish, and "
        "run this again. If it has failed, repeat it; or delete that file, if the tables are whole."
    )


def vector_place(item: Item) -> VectorPlace | None:
    table = next((table for table, label in _LABELS.items() if label in item.labels), None)
    key = tables.entity_id(item.properties) if table == ENTITY_VECTORS else item.properties.get("id")
    if table is None or key is None:
        return None
    # The id of a text unit or a report is a hash of its text, so two can have one.
    return VectorPlace(
        table, str(key), str(key), None if table == ENTITY_VECTORS else Lookup(_LABELS[table], "id")
    )


def vector_handle(table: str, key: str, row: CompanionRow) -> Hashable:
    return key


def vector_row(item: Item) -> tuple[str, CompanionRow]:
    values, place = item.properties, vector_place(item)
    assert place
    if place.table == ENTITY_VECTORS:
        text = f"{values.get('title', values.get('name', ''))}:{values.get('description', '')}"
    else:
        text = values.get("text" if place.table == CHUNK_VECTORS else "full_content", "")
    return text, {"id": place.key, EMBEDDED: text}


def near(editor: RowEditor, item: Item) -> Iterator[list[tuple[str, str]]]:
    """An entity's text units, or else its neighbours. The entities of a text unit, or of a report."""
    values, holders = item.properties, [item.properties]
    if _LABELS[ENTITY_VECTORS] in item.labels:
        yield [(CHUNK_VECTORS, key) for key in values.get("text_unit_ids", ())]
        yield [(ENTITY_VECTORS, key) for key in _neighbours(editor, item)]
        return
    if "community" in values:
        found = _nodes(editor, Lookup(tables.LABELS["communities"], "community"), [values["community"]])
        holders = [community.properties for community in found]
    yield [(ENTITY_VECTORS, key) for holder in holders for key in holder.get("entity_ids", ())]


def samples(editor: RowEditor, table: str) -> Iterator[tuple[str, str]]:
    keys = list(islice(editor.scan(table), _SAMPLES))
    for node in _nodes(editor, Lookup(_LABELS[table], "id"), keys):
        yield node.properties["id"], vector_row(Item(node.labels, node.properties))[0]


def follow(editor: RowEditor, before: Sequence[Item], after: Sequence[Item]) -> None:
    """Communities and reports are part of the graph, and its counts are made as its tables are written."""


def follow_row(editor: RowEditor, table: str, key: str, before: CompanionRow) -> None:
    """Nothing depends on a vector."""


def item_in_row(table: str, key: str, row: CompanionRow) -> Item | None:
    return None


def lost_rows(read: RowReader, items: Iterable[Item]) -> Iterator[tuple[str, str, Lost]]:
    held = {(place.table, place.key) for item in items if (place := vector_place(item))}
    for table in VECTOR_TABLES:
        for key, row in read(table).items():
            if (table, key) not in held:
                yield table, key, Lost((), [], has_text=bool(row.get("text")))


def _nodes(editor: RowEditor, lookup: Lookup, keys: Sequence[Key]) -> list[Node]:
    found = editor.transaction.find(lookup, keys)
    return editor.transaction.nodes([node for _, node in found], Projection(PROPERTIES))


def _neighbours(editor: RowEditor, entity: Item) -> list[str]:
    column = "title" if "title" in entity.properties else "name"
    own = editor.transaction.find(
        Lookup(_LABELS[ENTITY_VECTORS], column), [entity.properties.get(column, "")]
    )
    facts = editor.transaction.relationships_at([node for _, node in own], Projection())
    ends = editor.transaction.nodes(
        {end for fact in facts for end in (fact.start, fact.end)}, Projection(PROPERTIES)
    )
    return [end.properties["id"] for end in ends if "id" in end.properties]
