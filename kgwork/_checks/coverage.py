"""Checks on what extraction has passed over, and on labels that it has used only once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np

from kgwork._base.deferred import pd
from kgwork._checks.check import Examined, check
from kgwork._provenance.contributions import (
    FORMER_LINK,
    FURTHER_CITATIONS,
    MOST_CITATIONS,
    citations_in,
    was_removed,
)
from kgwork._provenance.uris import chapter_id
from kgwork._snapshot.columns import coded, having, rows
from kgwork._snapshot.findings import Checked, Row, rows_about
from kgwork._snapshot.markers import markers_in
from kgwork._snapshot.snapshot import GraphSnapshot

_FEWEST_NODES = 50  # in a smaller graph, a label that is used once is no sign of anything


@check(
    "Chunks without entities",
    "Chunks that no entity or fact cites, unless that holds for their whole document.",
    among="chunks",
)
def chunks_without_entities(graph: Examined) -> Checked:
    snapshot, chunks = graph.snapshot, graph.snapshot.of_role("chunk").index
    has_documents = len(snapshot.of_role("document")) > len(markers_in(snapshot))
    if not (has_documents and snapshot.profile.chunks_need_documents):
        return Checked()  # `documents_without_entities` examines the chunks
    unused = dict.fromkeys(chunks[~chunks.isin(graph.cited)].tolist(), "in no document")
    used = graph.rules.tracing.used - (_with_citations_cut(snapshot) if unused else set())
    for document, own in graph.rules.chunks_by_document().items() if unused else ():
        for chunk in unused.keys() & own:
            # An unused document is listed whole, and what cites a whole one may be from any of its chunks.
            if document not in used or document in graph.cited:
                del unused[chunk]
            else:
                unused[chunk] = f"in {snapshot.names[document]}"
    if unused and snapshot.profile.is_own_schema:
        cited = snapshot.nodes["key"][snapshot.nodes.index.isin(graph.cited)].dropna()
        chapters = set(map(chapter_id, cited.tolist()))  # of the paragraphs that are cited
        unused = {
            chunk: detail
            for chunk, detail in unused.items()
            if snapshot.keys[chunk] not in chapters and not was_removed(snapshot.properties[chunk])
        }
    return Checked(len(chunks), [snapshot.row(chunk, detail) for chunk, detail in unused.items()])


def _with_citations_cut(snapshot: GraphSnapshot) -> set[int]:
    """The documents in which an entity has as many citations as an ingest keeps. Any chunk may name it."""
    links = rows(having(snapshot.relationships, FURTHER_CITATIONS), "end", "properties")
    return {document for _, document, values in links if len(citations_in(values)) >= MOST_CITATIONS}


@check(
    "Labels used once",
    "Labels that only one node has, and types that only one relationship has, if no other check lists them.",
    among="nodes and relationships",
    besides=("type_spellings", "rare_types"),
)
def labels_used_once(graph: Examined) -> Checked:
    snapshot = graph.snapshot
    nodes, relationships = snapshot.nodes, snapshot.relationships
    nodes = nodes.loc[nodes["examined"] & ~nodes.index.isin(snapshot.left_out), ["labels"]]
    if len(nodes) < _FEWEST_NODES:
        return Checked()
    types = (
        relationships["type"] if snapshot.tenant is None else relationships["type"][relationships["examined"]]
    )
    return Checked(len(nodes) + len(types), [*_labels(snapshot, nodes), *_types(snapshot, types)])


def _labels(snapshot: GraphSnapshot, nodes: pd.DataFrame) -> Iterator[Row]:
    profile = snapshot.profile
    known = {selector.label for selector in snapshot.protect}
    known |= {
        label for spec in profile.nodes.values() for label in (*spec.labels, *spec.without, spec.marker)
    }
    combinations, places = coded(nodes["labels"])
    counts, uses = np.bincount(places), Counter[str]()
    for labels, count in zip(combinations, counts.tolist(), strict=False):
        uses.update(dict.fromkeys(labels, count))
    for node, labels in rows(nodes[counts[places] == 1], "labels"):
        for label in labels:
            is_tenant = profile.tenant_is_label and label == snapshot.tenants[node]
            if uses[label] == 1 and label not in known and not is_tenant and not _is_internal(label):
                element = snapshot.element(node)
                yield snapshot.subject(element), f"No other node has the label {label}.", element


def _types(snapshot: GraphSnapshot, types: pd.Series[str]) -> Iterator[Row]:
    profile, uses = snapshot.profile, types.value_counts()
    known = {FORMER_LINK, *(rule.type for rule in profile.links), *(rule.type for rule in profile.members)}
    once = [name for name in uses.index[uses == 1] if name not in known and not _is_internal(name)]
    single = snapshot.relationships[
        snapshot.relationships["type"].isin(once) & snapshot.relationships["examined"]
    ]
    # Where a framework gives all its facts one type, a graph with one fact uses that once.
    typed = rows(single[single["fact"]], "type") if len(snapshot.facts) > 1 else ()
    facts = {fact: f"No other fact has the type {name}." for fact, name in typed}
    yield from ((f"fact {name}", detail, fact) for name, detail, fact in rows_about(snapshot, "fact", facts))
    for _, name, *ends in rows(single[~single["fact"]], "type", "start", "end"):
        # Between its sources and communities a framework has types of its own, such as NEXT_CHUNK.
        if {snapshot.roles[end] for end in ends} & {"entity", None} and not any(
            _is_bookkeeping(snapshot, end) for end in ends
        ):
            element = snapshot.element(ends[0])
            detail = f"No other relationship has the type of its {name} to {snapshot.names[ends[1]]}."
            yield snapshot.subject(element), detail, element


def _is_bookkeeping(snapshot: GraphSnapshot, node: int) -> bool:
    """Of a framework or of kgwork, or else a node that is left to another profile."""
    has_no_role = snapshot.roles[node] is None
    return node in snapshot.left_out or (has_no_role and any(map(_is_internal, snapshot.labels[node])))


def _is_internal(name: str) -> bool:
    return name.startswith("__")
