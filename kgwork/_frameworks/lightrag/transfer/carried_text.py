"""The text in the rows that an imported graph carries, and those rows once a forget has changed it."""

from collections.abc import Callable, Iterator, Mapping

from msgspec import structs

from kgwork._base.sentences import without_sentences
from kgwork._base.text import as_json
from kgwork._frameworks.companions.forgotten import Names
from kgwork._frameworks.companions.protocol import Item
from kgwork._frameworks.lightrag import files, rows
from kgwork._frameworks.lightrag.companions import vector_place, vector_row
from kgwork._frameworks.lightrag.rows import Carried
from kgwork._graph.values import Properties, Value, digest

TEXT = "content"
_SOURCES = files.FULL_DOCS, files.DOC_STATUS, files.TEXT_CHUNKS


def text_in(document: Properties) -> str | None:
    """A document has no property for it."""
    texts = (own.row.get(TEXT) for own in rows.carried_by(document) if own.file in _SOURCES)
    return next((text for text in texts if isinstance(text, str)), None)


def cleaned(carried: list[Carried], clean: Callable[[Properties], Properties]) -> list[Carried]:
    """With the edits that the rows would get in the folder. A vector goes if its text would get any."""

    def edited(own: Carried) -> Carried:
        if own.file in files.VECTOR_STORES and not own.unowned:
            texts = {name: value for name, value in own.row.items() if name != files.SECOND_COPY}
            return own if texts | clean(texts) == texts else Carried(own.file, own.position)
        return structs.replace(own, row=own.row | clean(own.row)) if own.file in _SOURCES else own

    return list(map(edited, carried))


def without_sentence(packed: str, sentence: str) -> str:
    def cut(row: Properties) -> Properties:
        return {
            name: without_sentences(text, [sentence]) for name, text in row.items() if isinstance(text, str)
        }

    return rows.packed(cleaned(rows.carried_by({rows.ROWS: packed}), cut))


def without_item(packed: str, joined_names: str) -> str:
    """A document's rows, without one entity or fact in their lists."""
    carried = rows.carried_by({rows.ROWS: packed})
    return rows.packed(without_names(carried, lambda names: rows.SEPARATOR.join(names) == joined_names))


def following(carried: list[Carried], before: Item, after: Item) -> list[Carried]:
    """Of a vector whose text has changed only the place is left, for which the export makes a new one."""
    place, followed = vector_place(after), []
    for own in carried:
        if place and own.file == place.table and not own.unowned and _is_outdated(own, before, after):
            followed.append(Carried(own.file, own.position))
            continue
        # A field that was out of step follows its property from the first change on.
        changed = [name for name, old in own.differing.items() if digest(after.properties.get(name)) != old]
        row, copies = own.row | dict.fromkeys(changed), own.copies | {name: name for name in changed}
        differing = {name: old for name, old in own.differing.items() if name not in changed}
        followed.append(structs.replace(own, row=row, copies=copies, differing=differing))
    return followed


def _is_outdated(vector: Carried, before: Item, after: Item) -> bool:
    """An earlier merge has left the row as it was, so it may have a text that the graph no longer shows."""
    embedded, text = vector.row.get(TEXT), after.properties.get("description")
    is_other = isinstance(embedded, str) and isinstance(text, str) and not embedded.endswith(text)
    return is_other or vector_row(before)[0] != vector_row(after)[0]


def renamed(carried: list[Carried], names: Mapping[str, str]) -> list[Carried]:
    """With the new names of some entities. A vector that was made under an old one leaves only its place."""

    def anew(item: Value) -> Value:
        return (
            sorted(map(anew, item))
            if rows.is_texts(item)
            else names.get(item, item)
            if isinstance(item, str)
            else item
        )

    def edited(own: Carried) -> Carried:
        if own.file in files.VECTOR_STORES and own.vector and not own.unowned:
            is_old = not names.keys().isdisjoint(rows.vector_handle(own.file, own.row))
            return Carried(own.file, own.position) if is_old else own
        if own.file in (files.ENTITY_CHUNKS, files.RELATION_CHUNKS):
            key = rows.SEPARATOR.join(anew(own.key.split(rows.SEPARATOR)))
            return structs.replace(own, key=key, row=own.row | ({"_id": key} if "_id" in own.row else {}))
        if own.file in (files.FULL_ENTITIES, files.FULL_RELATIONS):
            field = rows.COUNTED[own.file][0]
            listed = map(anew, own.row.get(field) or [])
            return structs.replace(
                own, row=own.row | {field: list({str(item): item for item in listed}.values())}
            )
        return own

    spelt = [as_json(name)[1:-1] for name in names]
    return [edited(own) if any(name in rows.packed([own]) for name in spelt) else own for own in carried]


def without_names(carried: list[Carried], goes: Callable[[Names], bool]) -> list[Carried]:
    """A document's lists of its entities and facts."""

    def kept(entries: list[object]) -> list[object]:
        return [entry for entry in entries if not goes(rows.names_in(entry) or ())]

    def edited(own: Carried) -> Carried:
        field = rows.COUNTED[own.file][0]
        return structs.replace(
            own, row=own.row | {field: kept(own.row[field])}, unmatched=kept(own.unmatched)
        )

    lists = files.FULL_ENTITIES, files.FULL_RELATIONS
    return [edited(own) if own.file in lists and own.length else own for own in carried]


def changed_fields(before: Properties, after: Properties) -> Iterator[tuple[str, Value, Value]]:
    """For a reviewer, each with its old and its new value."""
    new = {(own.file, own.position): own.row for own in rows.carried_by(after)}
    for own in rows.carried_by(before):
        row = new.get((own.file, own.position), {})
        for name, value in own.row.items():
            if name != files.SECOND_COPY and not rows.is_hidden(name) and value != row.get(name):
                yield f"{name} in {own.file}", _shown(value), _shown(row.get(name))


def _shown(value: object) -> Value:
    return value if value is None or isinstance(value, str) else as_json(value)
