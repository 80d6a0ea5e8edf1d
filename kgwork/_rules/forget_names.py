"""What the names given to `--forget` mean."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from kgwork._base.errors import KgworkError, counted, listing
from kgwork._base.text import fold_for_search
from kgwork._provenance.id_lists import read_ids
from kgwork._snapshot.columns import rows
from kgwork._snapshot.markers import markers_in
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element, GraphSnapshot
from kgwork._snapshot.source_values import read_dates, shown_date

T = TypeVar("T")


@dataclass
class Forgetting:
    documents: set[int] = field(default_factory=set)
    chunks: set[int] = field(default_factory=set)  # named directly, having no document to go with
    elements: dict[Element, str] = field(default_factory=dict)  # what goes with an entity, and why

    def __bool__(self) -> bool:
        return bool(self.documents or self.chunks or self.elements)


def resolve_names(
    snapshot: GraphSnapshot, names: Sequence[str], loose_chunks: Collection[int] = ()
) -> Asking[Forgetting]:
    """A key wins over a name, and a name over the last part of a path.

    `loose_chunks` are those that no document holds in place. They answer to their key and their file's name.
    """
    forgetting = Forgetting()
    if not names:
        return forgetting
    examined = [node for node, held in rows(snapshot.nodes, "examined") if held]
    documents = [node for node in examined if snapshot.roles[node] == "document"]
    by_key = _index((handle(snapshot, node), node) for node in documents)
    by_name = _index((name, node) for node in documents for name in names_of(snapshot, node))
    chunks = _index(
        (name, node)
        for node in examined
        if node in loose_chunks
        for name in {handle(snapshot, node), *names_of(snapshot, node), *_cited_documents(snapshot, node)}
    )
    markers = markers_in(snapshot)
    known = {*by_key, *by_name, *chunks}
    paths = _index((_composed(_last_part(name)), name) for name in {*by_name, *chunks})
    paths |= _index((_composed(name), name) for name in known)
    for given in names:
        if given not in known and _composed(given) not in paths and _is_an_entity(snapshot, given):
            raise KgworkError(f"{given!r} is an entity, and no document. To erase it, use --forget-entity.")
        name = given if given in known else _one_of(given, paths)
        _require_one_file(snapshot, name, chunks.get(name, []))
        found = by_key.get(name) or [node for node in by_name.get(name, []) if node not in markers]
        if not (found or name in chunks):
            forgetting.documents.update(_markers_alone(snapshot, given, by_name[name], markers, by_key))
        if len(found) > 1:
            dates = yield from read_dates(snapshot, found)
            found = sorted(found, key=lambda document: dates.get(document, ""))
            raise KgworkError(
                f"{given!r} names {counted(len(found), 'document')}, with the keys "
                f"{', '.join(_told_apart(snapshot, document, name, dates) for document in found)}. "
                "Name one by a key that is its alone."
            )
        if not snapshot.protected.isdisjoint([*found, *chunks.get(name, [])]):
            raise KgworkError(f"The document {given!r} is protected. Take it out of `protect` to forget it.")
        forgetting.documents.update(found)
        forgetting.chunks.update(chunks.get(name, []))
    forgetting.documents.update(_markers_of(snapshot, forgetting.documents, markers, by_name))
    forgetting.documents -= snapshot.protected
    return forgetting


def _is_an_entity(snapshot: GraphSnapshot, name: str) -> bool:
    return fold_for_search(name) in map(fold_for_search, snapshot.of_role("entity")["name"].tolist())


def _markers_alone(
    snapshot: GraphSnapshot,
    given: str,
    found: list[int],
    markers: Mapping[int, str | None],
    by_key: Mapping[str, list[int]],
) -> list[int]:
    """If a file was refused as a duplicate, its text is in the graph under another name."""
    if originals := [node for marker in found for node in by_key.get(markers[marker] or "", [])]:
        raise KgworkError(
            f"{given!r} was never indexed, since it repeats {snapshot.names[originals[0]]!r}. "
            "To remove its text, forget that. "
            f"To remove only the record of the upload, forget {handle(snapshot, found[0])}."
        )
    return found


def _markers_of(
    snapshot: GraphSnapshot,
    documents: set[int],
    markers: Mapping[int, str | None],
    by_name: Mapping[str, list[int]],
) -> list[int]:
    """Those that name one of these documents, or that have a name which no other document keeps."""
    real = documents - markers.keys()
    keys = {handle(snapshot, document) for document in real}
    namesakes = (by_name[name] for document in real for name in names_of(snapshot, document))
    return [
        *(marker for marker, original in markers.items() if original in keys),
        *(node for nodes in namesakes if set(nodes) - real <= markers.keys() for node in nodes),
    ]


def handle(snapshot: GraphSnapshot, node: int) -> str:
    """Its key or, where it has none of its own, its element id."""
    key = snapshot.keys[node]
    return f"#{node}" if key is None else key


def names_of(snapshot: GraphSnapshot, node: int) -> set[str]:
    """A document's names, or the names that a chunk records of its file."""
    profile, role, properties = snapshot.profile, snapshot.roles[node], snapshot.properties[node]
    own = profile.nodes["document"].name if role == "document" else ()
    values = [properties.get(name) for name in own]
    for rule in profile.file_names:
        for name in rule.properties if role in rule.on else ():
            values += read_ids(properties.get(name), rule.separator)
    return {str(value) for value in values if isinstance(value, str | int)}


def _index(pairs: Iterable[tuple[str, T]]) -> dict[str, list[T]]:
    index = defaultdict(list)
    for name, value in pairs:
        index[name].append(value)
    return dict(index)


def _cited_documents(snapshot: GraphSnapshot, chunk: int) -> list[str]:
    """A document that was half deleted can still be named by the key that its chunks remember."""
    rules = [rule for rule in snapshot.profile.references if (rule.on, rule.to) == ("chunk", "document")]
    values = snapshot.properties[chunk]
    return [str(key) for rule in rules for key in read_ids(values.get(rule.property), rule.separator)]


def _last_part(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


def _composed(name: str) -> str:
    """Some file systems list an accent apart from its letter."""
    return unicodedata.normalize("NFC", name)


def _one_of(given: str, paths: Mapping[str, list[str]]) -> str:
    found = sorted(paths.get(_composed(given), []))
    if not found:
        folded = {fold_for_search(name): name for name in paths}
        near = [repr(folded[key]) for key in difflib.get_close_matches(fold_for_search(given), folded)]
        way_out = (
            f"The nearest: {', '.join(near)}"
            if near
            else "Check its spelling and letter case, and that it is not forgotten already"
        )
        raise KgworkError(f"No document has the key or name {given!r}. {way_out}.")
    if len(found) > 1:
        raise _several_files(given, found)
    return found[0]


def _require_one_file(snapshot: GraphSnapshot, name: str, chunks: Iterable[int]) -> None:
    """Chunks may record a bare file name beside paths that differ."""
    paths = {
        min(own)
        for chunk in chunks
        if (own := [other for other in names_of(snapshot, chunk) - {name} if _last_part(other) == name])
    }
    if len(paths) > 1:
        raise _several_files(name, sorted(paths))


def _several_files(name: str, paths: Iterable[str]) -> KgworkError:
    return KgworkError(f"{name!r} is the name of several files: {listing(paths)}. Give the whole path.")


def _told_apart(snapshot: GraphSnapshot, document: int, name: str, dates: Mapping[int, str]) -> str:
    others = sorted(names_of(snapshot, document) - {name})
    if document in dates:  # which some profiles count among its names
        others = [dates[document], *(other for other in others if shown_date(other) != dates[document])]
    return handle(snapshot, document) + (f" ({listing(others)})" if others else "")
