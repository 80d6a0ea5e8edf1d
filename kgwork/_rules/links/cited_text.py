"""Under the `links` rules: the chunks that entities and facts cite."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from kgwork._base.arrays import (
    Lists,
    Numbers,
    among,
    distinct,
    followed,
    joined,
    joined_lists,
    lists_by,
    lists_of,
    numbers,
    pages,
    paired,
    unpaired,
)
from kgwork._graph.model import Subgraph
from kgwork._graph.values import Properties
from kgwork._provenance.contributions import FURTHER_CITATIONS, citations_in
from kgwork._provenance.uris import chapter_id, parse_reference_uri
from kgwork._rules.links.evidence import LinkEvidence
from kgwork._snapshot.citations import ByRole, Citations, with_ends
from kgwork._snapshot.columns import having, rows
from kgwork._snapshot.requests import Asking, ReadElements

_FACTS_AT_ONCE = 1_000  # each may hold an embedding


class CitedText:
    def __init__(self, evidence: LinkEvidence, chunks_by_document: Mapping[int, list[int]]) -> None:
        self._evidence, self._snapshot = evidence, evidence.snapshot
        documents = self._snapshot.in_any_tenant("document").index.tolist()
        self._documents_of = lists_of(evidence.documents_of)
        self._parts = lists_of({document: [document] for document in documents} | dict(chunks_by_document))
        self._chunks, self._documents = np.sort(numbers(evidence.documents_of)), np.sort(numbers(documents))

    def citations(self, elements: ByRole) -> Asking[Citations]:
        facts, owners = elements.get("fact", numbers(())), self._evidence.fact_owners
        is_committed = np.fromiter(map(owners.__contains__, facts.tolist() if owners else ()), bool)
        sourceless = facts[~is_committed] if owners else facts
        asked = with_ends(self._snapshot, elements, sourceless)
        own = {role: self._of_nodes(nodes) for role, nodes in asked.items() if role != "fact"}
        return Citations(
            self._snapshot, own | {"fact": (yield from self._of_facts(asked["fact"]))}, sourceless
        )

    def _of_nodes(self, nodes: Numbers) -> Lists:
        cited, named = self._evidence.cited, self._named_chunks
        parts = ((own := nodes[page], cited.items(own), named.items(own)) for page in pages(len(nodes)))
        return joined_lists(self._cited_parts(*part) for part in parts)

    def _of_facts(self, facts: Numbers) -> Asking[Lists]:
        """An audit's scan leaves out which chunks a committed fact cites, so it asks for those facts."""
        evidence, found = self._evidence, []
        for page in (facts[part].tolist() for part in pages(len(facts), _FACTS_AT_ONCE)):
            read: Subgraph = yield ReadElements(relationships=page)
            stated = {
                fact.id: self._chunks_called(_chunk_keys(fact.properties))
                for fact in read.relationships
                # Or else its id was used again.
                if fact.properties.get("id") == self._snapshot.fact[fact.id].properties["id"]
            }
            documents = lists_of({fact: evidence.documents_with(evidence.fact_owners[fact]) for fact in page})
            own = numbers(page)
            found.append(self._cited_parts(own, documents.items(own), lists_of(stated).items(own)))
        return joined_lists(found)

    def _cited_parts(
        self, holders: Numbers, cited: tuple[Numbers, Numbers], named: tuple[Numbers, Numbers]
    ) -> Lists:
        """Of each document, the chunks that are named or linked to, with their paragraphs; or else all of it.

        `cited` has nodes and `named` has chunks, each after the place of its holder.
        """
        linked = paired(*cited)[among(cited[1], self._chunks)]
        whole = paired(*cited)[among(cited[1], self._documents)]
        documents = distinct(joined([whole, followed(linked, self._documents_of)]))
        places, chunks = unpaired(joined([paired(*named), followed(linked, self._namesakes)]))
        at, owners = self._documents_of.items(chunks)
        # A key counts only in a document that the holder cites.
        counts = among(owned := paired(places[at], owners), documents)
        undivided = documents[~np.isin(documents, owned)]
        parts = [linked, paired(places[at], chunks[at])[counts], followed(undivided, self._parts)]
        places, sources = unpaired(distinct(joined(parts)))
        return lists_by(holders[places], sources.astype(np.int32))

    @cached_property
    def _by_key(self) -> dict[str, list[int]]:
        """A chapter's key cites its paragraphs too."""
        chunks = defaultdict(list)
        for chunk, key in rows(self._snapshot.in_any_tenant("chunk"), "key"):
            for cited_as in {str(key), chapter_id(str(key))}:
                chunks[cited_as].append(chunk)
        return dict(chunks)

    def _chunks_called(self, keys: Iterable[str]) -> list[int]:
        return [chunk for key in keys for chunk in self._by_key.get(key, ())]

    @cached_property
    def _namesakes(self) -> Lists:
        """By chunk, those that its key cites."""
        every = rows(self._snapshot.in_any_tenant("chunk"), "key")
        return lists_of({chunk: self._by_key[str(key)] for chunk, key in every})

    @cached_property
    def _named_chunks(self) -> Lists:
        """By node, the chunks whose keys are in its references, or on its links."""
        evidence, table = self._evidence, self._evidence.table
        keys = (
            (parse_reference_uri(text) or ("", text))[1]
            for page in pages(len(table.texts) if self._by_key else 0)
            for text in table.texts[page].to_pylist()
        )
        naming = {reference: self._by_key[key] for reference, key in enumerate(keys) if key in self._by_key}
        at, chunks = lists_of(naming).items(table.references.astype(np.int64))
        holders, on_links = array("q"), array("q")
        links = having(evidence.links(), "chunk_id", FURTHER_CITATIONS)
        for _, start, end, properties in rows(links, "start", "end", "properties"):
            called = self._chunks_called(_chunk_keys(properties))
            for holder in (start,) if evidence.is_entity(start) else (start, end):
                holders.extend([holder] * len(called))
                on_links.extend(called)
        return lists_by(joined([table.holders[at], numbers(holders)]), joined([chunks, numbers(on_links)]))


def _chunk_keys(link_or_fact: Properties) -> set[str]:
    return {str(citation["chunk_id"]) for citation in citations_in(link_or_fact) if "chunk_id" in citation}
