"""What the names given to `--forget` mean."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from kgwork._audit.snapshot import Snapshot, rows
from kgwork._errors import KgworkError, counted, listing
from kgwork._provenance.id_lists import read_ids

T = TypeVar("T")


@dataclass
class Forgetting:
    documents: set[int] = field(default_factory=set)
    chunks: set[int] = field(default_factory=set)  # named directly, having no document to go with

    def __bool__(self) -> bool:
        return bool(self.documents or self.chunks)


def resolve_names(snapshot: Snapshot, names: Sequence[str], loose_chunks: Collection[int] = ()) -> Forgetting:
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
        for name in {handle(snapshot, node), *names_of(snapshot, node)}
    )
    paths = _index((re.split(r"[/\\]", name)[-1], name) for name in {*by_name, *chunks})
    for given in names:
        name = given if given in by_key or given in by_name or given in chunks else _path_of(given, paths)
        found = by_key.get(name) or by_name.get(name, [])
        if len(found) > 1:
            raise KgworkError(
                f"{given!r} names {counted(len(found), 'document')}, with the keys "
                f"{', '.join(_told_apart(snapshot, each, name) for each in found)}. "
                "Name one by a key that is its alone."
            )
        if not snapshot.protected.isdisjoint([*found, *chunks.get(name, [])]):
            raise KgworkError(f"The document {given!r} is protected. Take it out of `protect` to forget it.")
        forgetting.documents.update(found)
        forgetting.chunks.update(chunks.get(name, []))
    return forgetting


def handle(snapshot: Snapshot, node: int) -> str:
    """Its key or, where it has none of its own, its element id."""
    key = snapshot.keys[node]
    return f"#{node}" if key is None else key


def names_of(snapshot: Snapshot, node: int) -> set[str]:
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


def _path_of(given: str, paths: Mapping[str, list[str]]) -> str:
    found = sorted(paths.get(given, []))
    if not found:
        raise KgworkError(f"No document has the key or name {given!r}. Check its spelling and letter case.")
    if len(found) > 1:
        raise KgworkError(f"{given!r} is the name of several files: {listing(found)}. Give the whole path.")
    return found[0]


def _told_apart(snapshot: Snapshot, document: int, name: str) -> str:
    others = sorted(names_of(snapshot, document) - {name})
    return handle(snapshot, document) + (f" ({listing(others)})" if others else "")
