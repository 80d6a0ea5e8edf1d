"""Read what a snapshot leaves in the store: answers to a planner's requests, and the text of sources."""

import contextlib
import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from kgwork._base.errors import counted
from kgwork._base.stop import checkpoint
from kgwork._frameworks.lightrag.rows import DOCUMENT, ROWS
from kgwork._frameworks.lightrag.transfer.carried_text import TEXT, text_in
from kgwork._graph.model import Node, Projection, Subgraph
from kgwork._graph.store import Store, whole_pages
from kgwork._graph.values import Properties
from kgwork._profiles.schema import Nodes
from kgwork._snapshot.requests import Asking, FindNames, FindValues, ReadTexts, Request
from kgwork._snapshot.roles import first_key
from kgwork._snapshot.snapshot import Element, GraphSnapshot, is_outside
from kgwork._snapshot.source_text import text_matches, texts_of, values_with

T = TypeVar("T")


def answer(store: Store, snapshot: GraphSnapshot, asking: Asking[T]) -> T:
    """Read what a pure function asks for, until it has its result."""
    reply: object = None
    with contextlib.closing(asking):
        while True:
            try:
                request = asking.send(reply)
            except StopIteration as done:
                result: T = done.value
                return result
            checkpoint()
            reply = _reply(store, snapshot, request)


def _reply(store: Store, snapshot: GraphSnapshot, request: Request) -> object:
    if isinstance(request, ReadTexts):
        return dict(_texts(store, snapshot, request.sources))
    if isinstance(request, FindValues):
        return values_with(store, snapshot.profile, request.has)
    if isinstance(request, FindNames):
        texts = texts_of(snapshot.profile)
        return text_matches(store, snapshot.outside, texts, request.names, whole_words=request.whole_words)
    nodes, wanted, relationships, around = request
    with store.read() as transaction:
        found = Subgraph(transaction.nodes(nodes, wanted) if nodes else [], [])
        found.relationships += transaction.relationships(relationships) if relationships else []
        found.relationships += transaction.relationships_at(around) if around else []
    return found


class SourceText(NamedTuple):
    """The text of a chunk or a document, with the ids of those that cite it, among those asked about."""

    id: int
    role: str  # "chunk" or "document"
    name: str
    text: str
    entities: list[int]
    facts: list[int]
    claims: list[int]


@dataclass(frozen=True)
class SourceTexts:
    """It reads a page of sources at a time, and keeps none."""

    snapshot: GraphSnapshot
    sources_of: Callable[[Collection[Element]], Asking[Mapping[Element, Collection[int]]]]
    open_store: Callable[[], AbstractContextManager[Store]]
    hidden: Collection[int] = frozenset()

    def __call__(self, *elements: Element) -> Iterator[SourceText]:
        """Each source that one of these cites, once."""
        with self.open_store() as store:
            citers = defaultdict(list)
            for element, sources in answer(store, self.snapshot, self.sources_of(elements)).items():
                for source in sources:
                    citers[source].append(element)
            for source, text in _texts(store, self.snapshot, sorted(citers.keys() - self.hidden)):
                by_role = (
                    [number for role, number in citers[source] if role == wanted]
                    for wanted in ("entity", "fact", "claim")
                )
                role, name = str(self.snapshot.roles[source]), self.snapshot.names[source]
                yield SourceText(source, role, name, text, *by_role)

    def sources(self, elements: Collection[Element]) -> Mapping[Element, Collection[int]]:
        """What each cites, with or without text."""
        with self.open_store() as store:
            return answer(store, self.snapshot, self.sources_of(elements))

    def of_sources(self, sources: Sequence[int]) -> Iterator[tuple[int, str]]:
        with self.open_store() as store:
            yield from _texts(store, self.snapshot, sources)

    def text_of(self, source: int) -> str:
        return dict(self.of_sources([source])).get(source, "")


def _texts(store: Store, snapshot: GraphSnapshot, sources: Sequence[int]) -> Iterator[tuple[int, str]]:
    specs = {str(role): spec for role, spec in snapshot.profile.nodes.items() if spec.text}
    spec_of = {node: specs[role] for node in sources if (role := snapshot.roles[node]) in specs}
    names = {name for spec in specs.values() for name in (*spec.key, *spec.name, spec.text) if name}
    changed = 0
    for page in whole_pages(list(spec_of)):
        checkpoint()
        with store.read() as transaction:
            inside = [node for node in page if not is_outside(node)]
            stored = {node.id: node for node in transaction.nodes(inside, Projection(frozenset(names)))}
            imported = [node.id for node in stored.values() if DOCUMENT in node.labels]
            for document in transaction.nodes(imported, Projection(frozenset([ROWS]))) if imported else ():
                stored[document.id].properties.setdefault(TEXT, text_in(document.properties))
        for source in page:
            spec, node = spec_of[source], stored.get(source)
            if is_outside(source):
                found = _outside_rows(snapshot, source, spec.files)
            elif node and _is_same(snapshot, node, spec):
                found = [node.properties]
            else:
                found = []
            changed += not found
            texts = (properties.get(spec.text or "") for properties in found)
            if text := next((text for text in texts if isinstance(text, str)), None):
                yield source, text
    if changed:
        logging.getLogger("kgwork").warning(
            "The graph has changed since it was read, so the text of %s is left out.",
            counted(changed, "source"),
        )


def _is_same(snapshot: GraphSnapshot, node: Node, spec: Nodes) -> bool:
    """Both stores give the id of a deleted node to a later one."""
    names, before = (*spec.key, *spec.name), snapshot.properties[node.id]
    return node.labels == snapshot.labels[node.id] and first_key(node.properties, names) == first_key(
        before, names
    )


def _outside_rows(snapshot: GraphSnapshot, source: int, files: Iterable[str]) -> list[Properties]:
    outside, key = snapshot.outside, str(snapshot.keys[source])
    return [rows[key] for file in files if outside and key in (rows := outside.rows(file))]
