"""How the graph carries a LightRAG folder: each element holds its own rows of the stores.

So a row leaves the graph with its element, and undo brings it back. A field that equals one of the
element's properties is not held twice: export fills it in, and so it follows every repair.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeGuard

import msgspec

from kgwork._base.errors import KgworkError
from kgwork._frameworks.lightrag import files
from kgwork._frameworks.lightrag.files import JsonRow
from kgwork._graph.model import Subgraph
from kgwork._graph.values import Properties, digest, same

ENTITY = "base"
FACT = "DIRECTED"
CHUNK = "__TextChunk__"
DOCUMENT = "__FullDoc__"
KEPT_ROW = "__KeptRow__"  # a row that stays although no element owns it
STORES = "__Stores__"

ROWS = "__rows__"
CHUNK_IDS = "__chunk_ids__"
SEPARATOR = "<SEP>"

# The list in a store's rows, and the field that counts it.
COUNTED = {
    files.DOC_STATUS: ("chunks_list", "chunks_count"),
    files.FULL_ENTITIES: ("entity_names", "count"),
    files.FULL_RELATIONS: ("relation_pairs", "count"),
    files.ENTITY_CHUNKS: ("chunk_ids", "count"),
    files.RELATION_CHUNKS: ("chunk_ids", "count"),
}

# A chunk's id, an entity's name, or the sorted names of a fact's ends.
ItemKey = tuple[str, ...]


class Carried(msgspec.Struct, omit_defaults=True):
    file: str
    position: int
    row: JsonRow = {}
    key: str = ""
    copies: dict[str, str] = {}  # field: the property that it equalled
    differing: dict[str, str] = {}  # field: the digest of the property that it should have equalled
    length: int | None = None  # of the list that the row counts
    unmatched: list[Any] = []  # what that list names, although the graph lacked it
    vector: bytes = b""
    unowned: bool = False  # its item is not in the graph, and one of its sources carries it, if any does


class Stores(msgspec.Struct):
    """What belongs to the folder as a whole."""

    files: list[str]
    directed: bool
    graph_data: JsonRow
    vector_headers: dict[str, JsonRow]
    stale_rows: dict[str, int]  # by file: rows without an item, if the import left them in the folder
    # By file and position: the list of sources of a row without an item, which its copies leave out.
    source_lists: dict[str, dict[int, JsonRow]] = {}


def carry(
    file: str, position: int, key: str, row: JsonRow, owner: Properties, follows: Mapping[str, str]
) -> Carried:
    """`follows` gives the owner's property for each field that repeats one."""
    carried = Carried(file, position, dict(row), key)
    for field, name in follows.items():
        if field in row and name in owner and same(row[field], owner[name]):
            carried.row[field], carried.copies[field] = None, name
        elif field in row and field == name:
            carried.differing[field] = digest(owner.get(name))
    if file in COUNTED and isinstance(listed := row.get(COUNTED[file][0]), list):
        carried.length = len(listed)
    return carried


def current_row(carried: Carried, owner: Properties) -> JsonRow:
    """The row as the owner's properties have it now. One that was out of step stays so until they change."""
    changed = {name: name for name, old in carried.differing.items() if digest(owner.get(name)) != old}
    row = dict(carried.row)
    for field, name in (carried.copies | changed).items():
        if name in owner:
            row[field] = owner[name]
        else:
            row.pop(field, None)
    return row


def sources_of(carried: Carried) -> list[str]:
    """The chunks that a tracking or vector row cites. For a chunk's vector, that chunk and its document."""
    row = carried.row
    if carried.file == files.CHUNK_VECTORS:
        return [source for source in (row["__id__"], row.get("full_doc_id")) if isinstance(source, str)]
    if is_texts(listed := row.get("chunk_ids")):
        return listed
    joined = row.get("source_id")
    return [source for source in joined.split(SEPARATOR) if source] if isinstance(joined, str) else []


def packed(value: list[Carried] | Stores) -> str:
    # Python's own JSON, like LightRAG's, keeps NaN and integers of any size.
    return json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":"))


def carried_by(owner: Properties) -> list[Carried]:
    try:
        return msgspec.convert(json.loads(owner.get(ROWS, "[]")), list[Carried])
    except (ValueError, TypeError) as error:
        raise edited_by_hand(ROWS) from error


def stores_in(graph: Subgraph) -> Stores:
    try:
        (text,) = [node.properties["__stores__"] for node in graph.nodes if STORES in node.labels]
        stores = msgspec.convert(json.loads(text), Stores, str_keys=True)
    except (KeyError, ValueError, TypeError) as error:
        raise edited_by_hand("__stores__") from error
    if not stores.vector_headers.keys() <= set(files.VECTOR_STORES):  # these become file names
        raise edited_by_hand("__stores__")
    return stores


def edited_by_hand(name: str) -> KgworkError:
    return KgworkError(f"A {name} value, which export needs, was edited. Restore it, or use --format apoc.")


def is_hidden(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def is_texts(value: Any) -> TypeGuard[list[str]]:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def names_in(entry: Any) -> ItemKey | None:
    """What an entry of `entity_names` or `relation_pairs` names."""
    return (entry,) if isinstance(entry, str) else tuple(sorted(entry)) if is_texts(entry) else None


def vector_handle(file: str, row: JsonRow) -> ItemKey | str:
    """The item of a vector row: its names if the row gives them, or else the row's id."""
    fields = {files.ENTITY_VECTORS: ["entity_name"], files.FACT_VECTORS: ["src_id", "tgt_id"]}.get(file, [])
    return names_in([row.get(field) for field in fields]) or str(row["__id__"])


def vector_handles(file: str, names: ItemKey) -> Iterable[ItemKey | str]:
    """Every handle that a vector row of this item may have."""
    if file == files.CHUNK_VECTORS:
        return names
    return [names, vector_id(file, names), vector_id(file, names[::-1])]  # older rows have either order


def vector_id(file: str, names: ItemKey) -> str:
    prefix = "ent-" if file == files.ENTITY_VECTORS else "rel-"
    return prefix + hashlib.md5("".join(names).encode(), usedforsecurity=False).hexdigest()
