"""Checks on provenance, under the `links` rules."""

from kgwork._base.deferred import nx
from kgwork._base.errors import listing
from kgwork._rules.links.evidence import LinkEvidence
from kgwork._rules.links.tracing import Citations
from kgwork._rules.protocol import Faults
from kgwork._rules.tracing import ON_LOST_CHUNKS, Tracing
from kgwork._snapshot.findings import Checked, Row


def check_links(evidence: LinkEvidence, citations: Citations, tracing: Tracing) -> Faults:
    snapshot, sourced = evidence.snapshot, citations.citing | citations.cited_by.keys()
    sourced |= {number for role, number in snapshot.by_hand if role == "entity"}
    unsourced = [
        snapshot.row(entity, why) for entity, why in tracing.entities.items() if entity not in sourced
    ]
    unreadable = [
        snapshot.row(entity, name) for entity, names in evidence.unreadable.items() for name in names
    ]
    orphans = [snapshot.row(chunk) for chunk, documents in evidence.documents_of.items() if not documents]
    gone = evidence.facts_without(set())
    unstated = snapshot.fact_rows({n: gone[n] for n in gone if ("fact", n) not in snapshot.by_hand})
    return Faults(
        **_references(evidence),
        entities_without_source=Checked(len(evidence.entities), unsourced),
        facts_with_dead_sources=Checked(len(evidence.fact_owners), unstated),
        chunks_without_document=Checked(len(evidence.documents_of), orphans),
        links_to_chunks=_links_to_chunks(evidence),
        closed_groups=_closed_groups(evidence, citations, tracing),
        unreadable_attributes=Checked(sum(evidence.attribute_counts), unreadable),
    )


def _references(evidence: LinkEvidence) -> dict[str, Checked]:
    row, protected = evidence.snapshot.row, evidence.snapshot.protected
    # A link to a chunk is told by its own check.
    to_chunks = {
        (link.start, document)
        for link in evidence.to_chunks
        for document in evidence.documents_of.get(link.end, ())
    }
    dead: list[Row] = []
    kept: list[Row] = []
    unknown: list[Row] = []
    unlinked: dict[tuple[int, int], Row] = {}
    for entity in evidence.suspects:
        for name, reference in evidence.references(entity):
            if reference.state in ("dead", "unknown"):
                rows = unknown if reference.state == "unknown" else kept if entity in protected else dead
                rows.append(row(entity, f"{reference.text} in {name}"))
            elif entity not in protected:
                wanted = [(entity, target) for target in evidence.nodes_named(reference)]
                if wanted and evidence.linked.isdisjoint(wanted) and to_chunks.isdisjoint(wanted):
                    unlinked[wanted[0]] = row(entity, f"cites {reference.text} in {name}")
    total = sum(evidence.counts.values())
    return {
        "dead_references": Checked(total, dead),
        "unknown_references": Checked(total, unknown),
        "missing_links": Checked(total, list(unlinked.values())),
        "protected_dead_references": Checked(len(protected), kept),
    }


def _links_to_chunks(evidence: LinkEvidence) -> Checked:
    names, documents_of = evidence.snapshot.names, evidence.documents_of
    rows = [
        evidence.snapshot.row(
            link.start,
            f"linked to {names[link.end]}{'' if documents_of[link.end] else ', whose document is missing'}",
        )
        for link in evidence.to_chunks
        if link.start in evidence.entities
    ]
    return Checked(evidence.link_count, rows)


def _closed_groups(evidence: LinkEvidence, citations: Citations, tracing: Tracing) -> Checked:
    names = evidence.snapshot.names
    among_entities = [
        (entity, node)
        for node, citing in citations.cited_by.items()
        if node in evidence.entities
        for entity in citing
    ]
    untraced = {entity for entity, why in tracing.entities.items() if why != ON_LOST_CHUNKS}
    graph: nx.Graph[int] = nx.Graph(sorted(pair for pair in among_entities if untraced.issuperset(pair)))
    rows: list[Row] = []
    for group in map(sorted, nx.connected_components(graph)):
        detail = f"in a group of {len(group):,}: {listing(names[member] for member in group)}"
        rows += [evidence.snapshot.row(member, detail) for member in group]
    return Checked(len({entity for entity, _ in among_entities}), rows)
