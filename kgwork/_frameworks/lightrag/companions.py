"""Which rows LightRAG keeps for an entity, a fact, a chunk and a document. This module is a `Framework`."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

from kgwork._base.errors import counted
from kgwork._frameworks.companions.editor import RowEditor
from kgwork._frameworks.companions.protocol import (
    Companion,
    CompanionRow,
    Item,
    Lost,
    RowReader,
    VectorPlace,
)
from kgwork._frameworks.lightrag import files, rows
from kgwork._frameworks.lightrag.rows import SEPARATOR, ItemKey

PROPERTIES = frozenset(["entity_id", "description", "source_id", "file_path"])
VECTOR_TABLES: tuple[str, ...] = files.VECTOR_STORES
FACT_TYPE = rows.FACT
WORKING = "pending", "parsing", "analyzing", "preprocessed", "processing", "ready", "handling"

# By the number of an item's names: one for an entity, two for a fact.
_VECTORS = {1: files.ENTITY_VECTORS, 2: files.FACT_VECTORS}
_TRACKING = {1: files.ENTITY_CHUNKS, 2: files.RELATION_CHUNKS}
_LISTS = {1: files.FULL_ENTITIES, 2: files.FULL_RELATIONS}
_COPIED = "source_id", "file_path"


def sign_of_work(companion: Companion) -> str | None:
    states = [row.get("status") for row in companion.scan(files.DOC_STATUS).values()]
    if not (working := [state for state in states if state in WORKING]):
        return None
    return (
        f"LightRAG is at work in {companion.location}: it has {counted(len(working), 'document')} "
        f"with a status such as {working[0]!r}. Let it finish and stop it. Then run this again."
    )


def names_of(item: Item) -> ItemKey:
    """Empty for what is neither an entity nor a fact."""
    names = [end.get("entity_id") for end in item.ends or [item.properties]]
    is_known = rows.is_texts(names) and (not item.ends or item.labels == (rows.FACT,))
    return tuple(sorted(map(str, names))) if is_known else ()


def vector_place(item: Item) -> VectorPlace | None:
    if names := names_of(item):
        table = _VECTORS[len(names)]
        return VectorPlace(table, rows.vector_id(table, names), names)
    key = item.properties.get("id")
    return VectorPlace(files.CHUNK_VECTORS, key, key) if rows.CHUNK in item.labels and key else None


def vector_handle(table: str, key: str, row: CompanionRow) -> Hashable:
    return rows.vector_handle(table, row | {"__id__": key})


def vector_row(item: Item) -> tuple[str, CompanionRow]:
    values, names, place = item.properties, names_of(item), vector_place(item)
    assert place
    description = values.get("description", "")
    if not names:
        text, own = values.get("content", ""), {"full_doc_id": values.get("full_doc_id")}
    elif item.ends:
        text = f"{values.get('keywords', '')}\t{names[0]}\n{names[1]}\n{description}"
        own = {"src_id": names[0], "tgt_id": names[1]}
    else:
        text, own = f"{names[0]}\n{description}", {"entity_name": names[0]}
    copied = {name: values.get(name) for name in (_COPIED if names else ["file_path"])}
    fields = {"__id__": place.key, **own, "content": text} | copied
    return text, {name: value for name, value in fields.items() if value is not None}


def near(editor: RowEditor, item: Item) -> Iterator[list[tuple[str, str]]]:
    """An entity's facts are nearest to it. Only without any do its chunks serve."""
    names = names_of(item)
    table = files.FACT_VECTORS if len(names) == 1 else files.ENTITY_VECTORS
    handles = names or [("chunk", item.properties["id"])]
    yield [(table, key) for handle in handles for key in editor.find(table, _names_and_chunks, handle)]
    yield [(files.CHUNK_VECTORS, chunk) for chunk in _cited(item.properties)]


def samples(editor: RowEditor, table: str) -> Iterator[tuple[str, str]]:
    return ((key, row["content"]) for key, row in editor.scan(table).items() if row.get("content"))


def follow(editor: RowEditor, before: Sequence[Item], after: Sequence[Item]) -> None:
    old = {names: item for item in before if (names := names_of(item))}
    new = [names for item in after if (names := names_of(item))]
    if len(old) == 1 and len(added := set(new) - old.keys()) == 1 and len(set(new)) == 2:
        _divide(editor, next(iter(old.items())), next(item for item in after if names_of(item) in added))
        return
    for names in new:
        _track(editor, names, old)
    for names in (names for names in old if names not in new):
        editor.delete(_TRACKING[len(names)], SEPARATOR.join(names))
        _relist(editor, names, next(iter(new), None))


def follow_row(editor: RowEditor, table: str, key: str, before: CompanionRow) -> None:
    row = editor.get(table, key)
    if table in (files.FULL_DOCS, files.DOC_STATUS) and row is None:
        for listing in _LISTS.values():
            editor.delete(listing, key)
        for chunk in _listed(before, "chunks_list"):  # it may have got them from another forgotten document
            if (stored := editor.get(files.TEXT_CHUNKS, chunk)) and stored.get("full_doc_id") == key:
                _pass_on(editor, chunk, stored)
    elif table == files.TEXT_CHUNKS and row and before.get("full_doc_id") and not row.get("full_doc_id"):
        _pass_on(editor, key, before)
    elif table in _TRACKING.values() and row and not row.get("chunk_ids"):
        editor.delete(table, key)
    elif table in rows.COUNTED and row:
        field, count = rows.COUNTED[table]
        if row.get(field) != before.get(field):
            listed = row.get(field) or []
            editor.update(table, key, {field: listed} | ({count: len(listed)} if count in row else {}))
    elif row is None and table in _VECTORS.values():  # of an item that the graph had lost
        names = vector_handle(table, key, before)
        if isinstance(names, tuple):
            _relist(editor, names, None)


def item_in_row(table: str, key: str, row: CompanionRow) -> Item | None:
    return Item((rows.CHUNK,), row | {"id": key}) if table == files.TEXT_CHUNKS else None


def lost_rows(read: RowReader, items: Iterable[Item]) -> Iterator[tuple[str, str, Lost]]:
    places = [place for item in items if (place := vector_place(item))]
    tracked = {
        (len(place.handle), SEPARATOR.join(place.handle)) for place in places if type(place.handle) is tuple
    }
    for count, table in _TRACKING.items():
        for key, row in read(table).items():
            if (count, key) not in tracked:
                names = tuple(key.split(SEPARATOR, count - 1))
                yield table, key, Lost(names, [("chunk", chunk) for chunk in _listed(row)])
    handles = {(place.table, handle) for place in places for handle in (place.handle, place.key)}
    for table in VECTOR_TABLES:
        for key, row in read(table).items():
            handle = vector_handle(table, key, row)
            if (table, handle) not in handles:
                yield table, key, _lost(table, handle if isinstance(handle, tuple) else (), row)


def _lost(table: str, names: ItemKey, row: CompanionRow) -> Lost:
    text = row.get("content")
    if table == files.CHUNK_VECTORS:
        return Lost((), [("document", row["full_doc_id"])] if row.get("full_doc_id") else [], bool(text))
    sources = [("chunk", chunk) for chunk in _cited(row)]
    if not (names and isinstance(text, str)):
        return Lost(names, sources, bool(text))
    copied = {name: row[name] for name in _COPIED if isinstance(row.get(name), str)}
    copied |= {"created_at": row["__created_at__"]} if type(row.get("__created_at__")) is int else {}
    if len(names) == 1:
        own = {"entity_id": names[0], "entity_type": "UNKNOWN"}
        description = text.removeprefix(names[0]).removeprefix("\n")
        return Lost(names, sources, True, Item((), own | {"description": description} | copied))
    for start, end in names, names[::-1]:
        keywords, found, description = text.partition(f"\t{start}\n{end}\n")
        if found:
            properties = {"weight": 1.0, "description": description, "keywords": keywords} | copied
            return Lost(names, sources, True, Item((rows.FACT,), properties))
    return Lost(names, sources, True)


def _track(editor: RowEditor, names: ItemKey, old: dict[ItemKey, Item]) -> None:
    """The full list of an item's chunks takes in those of the items that are merged into it."""
    table, key = _TRACKING[len(names)], SEPARATOR.join(names)
    stored = {other: editor.get(table, SEPARATOR.join(other)) for other in (names, *old)}
    if not (old.keys() - {names} and any(stored.values())):
        return
    # A full list wins over the short one, so it must not lack the ids of a side that had none.
    lists = (_listed(stored[other] or {}) or _cited(item.properties) for other, item in old.items())
    chunks = list(dict.fromkeys([*_listed(stored[names] or {}), *(chunk for own in lists for chunk in own)]))
    if (row := stored[names]) is None:
        editor.put(table, key, {"chunk_ids": chunks, "count": len(chunks)})
    elif set(chunks) != set(_listed(row)):
        editor.update(table, key, {"chunk_ids": chunks} | ({"count": len(chunks)} if "count" in row else {}))


def _divide(editor: RowEditor, whole: tuple[ItemKey, Item], part: Item) -> None:
    """A split has moved some of an item's chunks to a new one."""
    (old, item), new, moved = whole, names_of(part), _cited(part.properties)
    tracking, listing = _TRACKING[len(old)], _LISTS[len(old)]
    row = editor.get(tracking, SEPARATOR.join(old))
    kept = [chunk for chunk in _listed(row or {}) or _cited(item.properties) if chunk not in moved]
    if row:
        editor.update(
            tracking,
            SEPARATOR.join(old),
            {"chunk_ids": kept} | ({"count": len(kept)} if "count" in row else {}),
        )
        editor.put(tracking, SEPARATOR.join(new), {"chunk_ids": moved, "count": len(moved)})
    theirs, ours = (
        {(editor.get(files.TEXT_CHUNKS, c) or {}).get("full_doc_id") for c in own} for own in (moved, kept)
    )
    field, count = rows.COUNTED[listing]
    for document in filter(theirs.__contains__, editor.find(listing, _listed_names, old)):
        editor.replace_entry(listing, document, field, None, new[0] if len(new) == 1 else list(new), count)
        for spelling in _spellings(old) if document not in ours else ():
            editor.replace_entry(listing, document, field, spelling, None, count)


def _spellings(names: ItemKey) -> list[object]:
    """As a document's list may have an entity or a fact."""
    return [names[0]] if len(names) == 1 else [list(names), list(names[::-1])]


def _relist(editor: RowEditor, old: ItemKey, new: ItemKey | None) -> None:
    """In the lists by which LightRAG knows what to rebuild when it deletes a document."""
    table = _LISTS[len(old)]
    field, count = rows.COUNTED[table]
    for document in editor.find(table, _listed_names, old):
        listed = (editor.get(table, document) or {}).get(field) or []
        is_listed = new is None or (len(new) == 2 and list(new[::-1]) in listed)
        entry = None if new is None or is_listed else new[0] if len(new) == 1 else list(new)
        for spelling in _spellings(old):
            editor.replace_entry(table, document, field, spelling, entry, count)


def _pass_on(editor: RowEditor, chunk: str, before: CompanionRow) -> None:
    """A shared chunk whose document is forgotten passes to the first other document that lists it."""
    for document in editor.find(files.DOC_STATUS, _listed_chunks, chunk):
        if document != before["full_doc_id"]:
            path = (editor.get(files.DOC_STATUS, document) or {}).get("file_path", "unknown_source")
            own_path = {"file_path": path} if "file_path" in before else {}
            for table in files.TEXT_CHUNKS, files.CHUNK_VECTORS:
                editor.update(table, chunk, {"full_doc_id": document} | own_path)
            return


def _cited(values: CompanionRow) -> list[str]:
    joined = values.get("source_id")
    return [chunk for chunk in joined.split(SEPARATOR) if chunk] if isinstance(joined, str) else []


def _listed(row: CompanionRow, field: str = "chunk_ids") -> list[str]:
    return listed if rows.is_texts(listed := row.get(field)) else []


def _listed_chunks(table: str, key: str, row: CompanionRow) -> Iterable[Hashable]:
    return _listed(row, "chunks_list")


def _listed_names(table: str, key: str, row: CompanionRow) -> Iterable[Hashable]:
    listed = row.get(rows.COUNTED[table][0])
    return map(rows.names_in, listed) if isinstance(listed, list) else ()


def _names_and_chunks(table: str, key: str, row: CompanionRow) -> Iterable[Hashable]:
    handle = vector_handle(table, key, row)
    return [*(handle if isinstance(handle, tuple) else ()), *(("chunk", chunk) for chunk in _cited(row))]
