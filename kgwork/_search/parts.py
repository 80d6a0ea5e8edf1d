"""The part of a committed graph that one search needs, as its index of words finds it.

A part becomes a catalog as a whole graph does, so the same code matches, ranks and quotes both.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from typing import NamedTuple

from msgspec import structs

from kgwork._base.words import words_of
from kgwork._graph.model import Lookup, Node, Projection, Relationship, Subgraph
from kgwork._graph.store import Store, text_of
from kgwork._graph.values import Properties
from kgwork._graph.words import Candidates, WordIndex, is_form_of
from kgwork._profiles.schema import Profile
from kgwork._provenance.attributes import read_attribute
from kgwork._provenance.contributions import (
    DOCUMENT,
    LINK,
    OWNER,
    SOURCES,
    citations_in,
    entries_of,
    owner_of,
    sources_shown,
    without_sources,
)
from kgwork._provenance.references import Resolver
from kgwork._provenance.uris import root_document_id
from kgwork._rules.engines import rules_for
from kgwork._search.catalog import Catalog, searched_properties
from kgwork._snapshot.reader import SourceTexts
from kgwork._snapshot.scan import snapshot_of, wanted_properties
from kgwork._snapshot.snapshot import Element

_FEW = 2000  # candidates of one word
_WORDS_ASKED = 8  # of a longer query. The catalog tests them all.
_KEY = Projection(frozenset(["id"]))


class Whole(NamedTuple):
    """A graph that was scanned. Its one catalog serves for every part."""

    catalog: Catalog

    def having(self, words: Collection[str]) -> Catalog:
        return self.catalog

    def of_nodes(self, nodes: Collection[int]) -> Catalog:
        return self.catalog

    def with_sources(self, elements: Collection[Element]) -> Catalog:
        return self.catalog


class Parts:
    def __init__(self, store: Store, index: WordIndex, profile: Profile) -> None:
        self._store, self._index, self._profile = store, index, profile
        self._disabled = index.disabled()
        self._on_nodes, self._on_facts = (
            structs.replace(audited, names=audited.names | searched.names)
            for audited, searched in zip(
                wanted_properties(profile, ()), searched_properties(profile), strict=True
            )
        )

    def having(self, words: Collection[str]) -> Catalog:
        """All that may have every word, and each fact of an entity that may have them in its names."""
        nodes, facts = self._candidates(sorted(words, key=len, reverse=True)[:_WORDS_ASKED])
        if restated := self._restated(words):
            with self._store.read() as transaction:
                facts.update(fact.id for fact in transaction.relationships_at(restated, Projection()))
        return self._catalog(self._read([*nodes, *restated], facts))

    def of_nodes(self, nodes: Collection[int]) -> Catalog:
        return self._catalog(self._read(nodes, ()))

    def with_sources(self, elements: Collection[Element]) -> Catalog:
        """These, with the documents and chunks that they cite."""
        nodes = {number for role, number in elements if role != "fact"}
        with self._store.read() as transaction:
            facts = transaction.relationships([number for role, number in elements if role == "fact"])
            # A fact that no commit wrote has the sources of its ends.
            nodes.update(end for fact in facts if not owner_of(fact.properties) for end in _ends(fact))
        linking = self._index.linked_to(nodes)
        with self._store.read() as transaction:
            links = transaction.relationships_from({*nodes, *linking}, LINK)
            links = [link for link in links if not nodes.isdisjoint(_ends(link))]
            near = transaction.nodes(nodes.union(*map(_ends, links)), self._on_nodes)
        keys = {node.id: str(node.properties.get("id")) for node in near}
        links_of = defaultdict(list)
        for link in links:
            for end in _ends(link):
                links_of[end].append(link)
        hits = [node for node in near if node.id in nodes]
        cited = [own for node in hits for own in _cited(node, links_of[node.id], keys)]
        cited += [
            (owner, _chunks_named([fact.properties])[owner])
            for fact in facts
            if (owner := owner_of(fact.properties))
        ]
        part = self._read([*keys, *self._sources(cited, hits)], [fact.id for fact in facts])
        return self._catalog(Subgraph(part.nodes, part.relationships + links))

    def _candidates(self, words: Sequence[str]) -> Candidates:
        """A word that is far more common than another is not followed to its end."""
        limit, found = _FEW, None
        while words and found is None:
            for own in filter(None, (self._index.having(word, limit) for word in words)):
                found = Candidates(found.nodes & own.nodes, found.facts & own.facts) if found else own
                if len(found.nodes) + len(found.facts) < _FEW // 20:  # quicker to read than to narrow
                    break
            limit *= 16
        return found or Candidates(set(), set())

    def _restated(self, words: Collection[str]) -> list[int]:
        """In place of a disabled source's values an entity shows another's, which only its links hold."""
        shared = self._index.shared_by(self._disabled) if self._disabled and words else []
        if not shared:
            return []
        links: dict[int, list[Relationship]] = {node: [] for node in shared}
        with self._store.read() as transaction:
            nodes = transaction.nodes(shared, self._on_nodes)
            for link in transaction.relationships_from(shared, LINK):
                links[link.start].append(link)
        disabled, tests = set(self._disabled), list(map(is_form_of, words))
        edits = {node.id: without_sources(node.properties, links[node.id], disabled) for node in nodes}
        shown = {node: set(words_of(text_of(own, list(own)))) for node, own in edits.items()}
        forms = {word for word in set().union(*shown.values()) if any(test(word) for test in tests)}
        return [node for node, own in shown.items() if not forms.isdisjoint(own)]

    def _sources(self, named: Sequence[tuple[str, set[str]]], hits: Sequence[Node]) -> list[int]:
        """Of each document the chunks that are named, or else all of them, as the rules take them."""
        chunks = self._index.chunks_under(set().union(*(keys for _, keys in named)))
        keys = {document for document, _ in named}
        keys.update(str(node.properties.get(OWNER)) for node in hits)
        keys.update(root_document_id(str(node.properties.get("id"))) for node in hits)
        with self._store.read() as transaction:
            present = {chunk.properties.get("id") for chunk in transaction.nodes(chunks, _KEY)}
        documents = self._documents(keys)
        whole = {document for document, own in named if own.isdisjoint(present)}
        found = set(documents.values())
        if unusual := [node for node in hits if not self._has_plain_references(node, found)]:
            whole |= (cited := self._cited_by(unusual))
            documents |= self._documents(cited)
        return [*documents, *chunks, *self._index.chunks_under([f"{key}-c" for key in whole])]

    def _documents(self, keys: Collection[str]) -> dict[int, str]:
        numbers = [int(key) for key in keys if key.isascii() and key.isdigit() and len(key) < 19]
        with self._store.read() as transaction:
            found = transaction.find(Lookup(DOCUMENT, "id"), [*keys, *numbers])
        return {node: str(key) for key, node in found}

    def _attributes(self, node: Node) -> list[str]:
        return [name for name in node.properties if name.startswith(self._profile.attribute_prefix or "")]

    def _has_plain_references(self, node: Node, documents: set[str]) -> bool:
        """As a commit writes them."""
        shown, entries = sources_shown(node.properties), entries_of(node.properties.get(SOURCES)) or ()
        return {*self._attributes(node)} <= {SOURCES} and len(shown) == len(entries) and {*shown} <= documents

    def _cited_by(self, nodes: Iterable[Node]) -> set[str]:
        """Where an id ends in another writer's reference can be told only from all the ids."""
        with self._store.read() as transaction:
            documents = transaction.nodes(transaction.labelled(DOCUMENT), _KEY)
        resolver = Resolver((str(document.properties.get("id", "")) for document in documents), ())
        attributes = (node.properties[name] for node in nodes for name in self._attributes(node))
        entries = (entry for attribute in attributes for entry in read_attribute(attribute, resolver) or ())
        return {found.key for entry in entries for found in entry.references if found.state == "live"}

    def _read(self, nodes: Collection[int], facts: Collection[int]) -> Subgraph:
        """With the facts' ends, and with what tells whether a disabled source hides any of them."""
        with self._store.read() as transaction:
            related = transaction.relationships(facts, self._on_facts) if facts else []
            ids = set(nodes).union(*map(_ends, related))
            if self._disabled:
                related += (links := transaction.relationships_from(ids, LINK))
                ids.update(self._disabled, (link.end for link in links))
            return Subgraph(transaction.nodes(ids, self._on_nodes) if ids else [], related)

    def _catalog(self, part: Subgraph) -> Catalog:
        part = Subgraph(part.nodes, list({own.id: own for own in part.relationships}.values()))
        rules = rules_for(snapshot_of(self._store.info(counting=False), self._profile, part))
        texts = SourceTexts(rules.snapshot, rules.sources_of, lambda: nullcontext(self._store))
        return Catalog([part], rules, texts)


def _ends(relationship: Relationship) -> tuple[int, int]:
    return relationship.start, relationship.end


def _cited(node: Node, links: Sequence[Relationship], keys: Mapping[int, str]) -> list[tuple[str, set[str]]]:
    """The key of each document that it may cite, with those of the chunks that it names there."""
    linked = [keys[end] for link in links for end in _ends(link) if end != node.id and end in keys]
    named = _chunks_named([*(link.properties for link in links), *({"chunk_id": key} for key in linked)])
    documents = {*linked, *map(root_document_id, linked), *sources_shown(node.properties)}
    return [(document, named[document]) for document in documents]


def _chunks_named(said: Iterable[Properties]) -> defaultdict[str, set[str]]:
    """By the key of their document."""
    named = defaultdict(set)
    for key in (str(own["chunk_id"]) for values in said for own in citations_in(values) if "chunk_id" in own):
        if (document := root_document_id(key)) != key:
            named[document].add(key)
    return named
