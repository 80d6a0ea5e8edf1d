"""Checks on provenance, under the `links` rules."""

import numpy as np

from kgwork._base.arrays import (
    PAGE,
    Mask,
    Numbers,
    among,
    distinct,
    lists_of,
    numbers,
    pages,
    paired,
    run_starts,
)
from kgwork._base.errors import listing
from kgwork._rules.links.evidence import LinkEvidence
from kgwork._rules.protocol import Faults
from kgwork._rules.tracing import ON_LOST_CHUNKS, Tracing
from kgwork._snapshot.columns import as_texts, ends_of
from kgwork._snapshot.findings import Checked, Row, Rows, rows_about
from kgwork._snapshot.network import components, network_between


def check_links(evidence: LinkEvidence, tracing: Tracing) -> Faults:
    snapshot, table = evidence.snapshot, evidence.table
    citing, cited = evidence.citations_by_entities()
    untraced = numbers(tracing.entities)
    lone = untraced[~(np.isin(untraced, citing) | np.isin(untraced, cited))].tolist()
    unsourced = {n: tracing.entities[n] for n in lone if ("entity", n) not in snapshot.by_hand}
    unreadable = [snapshot.row(entity, name) for entity, names in table.unreadable.items() for name in names]
    orphans = [snapshot.row(chunk) for chunk, documents in evidence.documents_of.items() if not documents]
    gone = evidence.facts_without(set())
    unstated = rows_about(snapshot, "fact", {n: gone[n] for n in gone if ("fact", n) not in snapshot.by_hand})
    to_entities = evidence.are_entities(cited)
    return Faults(
        **_references(evidence),
        entities_without_source=Checked(len(evidence.entities), rows_about(snapshot, "entity", unsourced)),
        facts_with_dead_sources=Checked(len(evidence.fact_owners), unstated),
        chunks_without_document=Checked(len(evidence.documents_of), orphans),
        links_to_chunks=_links_to_chunks(evidence),
        closed_groups=_closed_groups(evidence, citing[to_entities], cited[to_entities], tracing),
        unreadable_attributes=Checked(table.attribute_count, unreadable),
    )


def _references(evidence: LinkEvidence) -> dict[str, Checked]:
    snapshot, table = evidence.snapshot, evidence.table
    is_dead, is_protected = table.are("dead"), np.isin(table.holders, list(snapshot.protected))

    def found(at: Numbers, before: str = "") -> Rows:
        return Rows(snapshot, "entity", table.holders[at], (table.described(at, before),))

    total = len(table.holders)
    return {
        "dead_references": Checked(total, found(np.flatnonzero(is_dead & ~is_protected))),
        "unknown_references": Checked(total, found(np.flatnonzero(table.are("unknown")))),
        "missing_links": Checked(total, found(_unlinked(evidence, ~is_protected), "cites ")),
        "protected_dead_references": Checked(
            len(snapshot.protected), found(np.flatnonzero(is_dead & is_protected))
        ),
    }


def _unlinked(evidence: LinkEvidence, chosen: Mask) -> Numbers:
    """The rows whose holder has no link to any node that they name; one for each holder and node."""
    table, (starts, chunks) = evidence.table, ends_of(evidence.to_chunks)
    # A link to a chunk is told by its own check.
    places, documents = lists_of({c: evidence.documents_of[c] for c in set(chunks.tolist())}).items(chunks)
    by_chunk = np.sort(paired(starts[places], documents))
    at, nodes = table.named(chosen)
    is_linked = np.zeros(len(table.holders), bool)
    for page in pages(len(at), 10 * PAGE):
        pairs = paired(table.holders[at[page]], nodes[page])
        is_linked[at[page][among(pairs, evidence.linked) | among(pairs, by_chunk)]] = True
    at, nodes = at[lacking := run_starts(at) & ~is_linked[at]], nodes[lacking]
    return numbers(dict(zip(paired(table.holders[at], nodes).tolist(), at.tolist(), strict=True)).values())


def _links_to_chunks(evidence: LinkEvidence) -> Checked:
    snapshot, (starts, chunks) = evidence.snapshot, ends_of(evidence.to_chunks)
    starts, chunks = starts[is_entity := evidence.are_entities(starts)], chunks[is_entity]
    details = [
        f"linked to {name}{'' if evidence.documents_of[chunk] else ', whose document is missing'}"
        for chunk, name in zip(chunks.tolist(), snapshot.names_of("chunk", chunks), strict=True)
    ]
    return Checked(evidence.link_count, Rows(snapshot, "entity", starts, (as_texts(details),)))


def _closed_groups(evidence: LinkEvidence, citing: Numbers, cited: Numbers, tracing: Tracing) -> Checked:
    """From the entities that cite entities."""
    snapshot = evidence.snapshot
    untraced = [entity for entity, why in tracing.entities.items() if why != ON_LOST_CHUNKS]
    closed = np.isin(citing, untraced) & np.isin(cited, untraced)
    rows: list[Row] = []
    for group in sorted(own.tolist() for own in components(network_between(citing[closed], cited[closed]))):
        detail = f"in a group of {len(group):,}: {listing(snapshot.names[member] for member in group)}"
        rows += [snapshot.row(member, detail) for member in group]
    return Checked(len(distinct(citing)), rows)
