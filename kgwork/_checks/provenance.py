"""Checks on references, and on what they leave unattached."""

from __future__ import annotations

from kgwork._base.errors import listing
from kgwork._checks.check import Examined, check
from kgwork._rules.tracing import ON_LOST_CHUNKS
from kgwork._snapshot.columns import have, rows
from kgwork._snapshot.findings import Checked, rows_about
from kgwork._snapshot.markers import markers_in


@check(
    "Dead references", "References to something that is confirmed missing.", among="references", fails=True
)
def dead_references(graph: Examined) -> Checked:
    return graph.rules.faults.dead_references


@check("Missing links", "Sources that an entity cites and is not linked to.", among="references", fails=True)
def missing_links(graph: Examined) -> Checked:
    return graph.rules.faults.missing_links


@check(
    "Links to chunks",
    "Links that stop at a chapter or paragraph, short of its document.",
    among="links",
    fails=True,
)
def links_to_chunks(graph: Examined) -> Checked:
    return graph.rules.faults.links_to_chunks


@check(
    "Entities without a source",
    "Entities with no source of their own, or only dead ones. Their facts may still have one.",
    among="entities",
    fails=True,
)
def entities_without_source(graph: Examined) -> Checked:
    return graph.rules.faults.entities_without_source


@check(
    "Entities that cite only each other",
    "Groups of entities that keep each other alive, and reach no document.",
    among="entities that cite entities",
    fails=True,
)
def closed_groups(graph: Examined) -> Checked:
    return graph.rules.faults.closed_groups


@check(
    "Entities whose chunks have no document",
    "Entities that reach a chunk, but no document. They are left alone.",
    among="entities that cite chunks",
    fails=True,
)
def entities_on_lost_chunks(graph: Examined) -> Checked:
    tracing = graph.rules.tracing
    lost = [graph.snapshot.row(entity) for entity, why in tracing.entities.items() if why == ON_LOST_CHUNKS]
    return Checked(tracing.on_chunks, lost)


@check("Facts with dead sources", "Facts whose every source is gone.", among="facts with sources", fails=True)
def facts_with_dead_sources(graph: Examined) -> Checked:
    return graph.rules.faults.facts_with_dead_sources


@check(
    "Relationships that name a missing entity",
    "Facts that end at a stub, which stands in for the missing entity.",
    among="facts that name their ends",
    fails=True,
)
def facts_with_missing_end(graph: Examined) -> Checked:
    snapshot = graph.snapshot
    spec = snapshot.profile.nodes["entity"]
    if not spec.stub_lacks:
        return Checked()
    entities, facts = snapshot.of_role("entity"), snapshot.facts
    stubs = set(entities.index[~have(entities, *spec.stub_lacks)].tolist())
    at_stubs = rows(facts[facts["start"].isin(stubs) | facts["end"].isin(stubs)], "start", "end")
    details = {
        fact: f"missing: {listing(snapshot.names[node] for node in ends if node in stubs)}"
        for fact, *ends in at_stubs
    }
    found = rows_about(snapshot, "fact", details)
    return Checked(len(snapshot.facts), found)


@check(
    "Chunks without a document",
    "Chunks that belong to no document. What rests on them cannot be confirmed.",
    among="chunks",
    fails=True,
)
def chunks_without_document(graph: Examined) -> Checked:
    return graph.rules.faults.chunks_without_document


@check(
    "Empty communities",
    "Communities with no member, directly or below them.",
    among="communities",
    fails=True,
)
def empty_communities(graph: Examined) -> Checked:
    return graph.rules.faults.empty_communities


@check(
    "Unknown references",
    "References that are neither live nor confirmed dead. What holds one is never deleted.",
    among="references",
    fails=True,
)
def unknown_references(graph: Examined) -> Checked:
    return graph.rules.faults.unknown_references


@check(
    "Unreadable attributes",
    "Attributes that are not a JSON array of entries. Their entities are never deleted.",
    among="attributes",
    fails=True,
)
def unreadable_attributes(graph: Examined) -> Checked:
    return graph.rules.faults.unreadable_attributes


@check(
    "Entities that trace to no live source",
    "The entities that the share of intact references leaves out.",
    among="entities",
)
def untraced_entities(graph: Examined) -> Checked:
    found = rows_about(graph.snapshot, "entity", graph.rules.tracing.entities)
    return Checked(len(graph.snapshot.of_role("entity")), found)


@check(
    "Facts that trace to no live source",
    "The facts that the share of intact references leaves out.",
    among="facts",
)
def untraced_facts(graph: Examined) -> Checked:
    return Checked(len(graph.snapshot.facts), rows_about(graph.snapshot, "fact", graph.rules.tracing.facts))


@check(
    "Dead references on protected nodes",
    "Dead references that stay, since protected nodes are never pruned.",
    among="protected nodes",
)
def protected_dead_references(graph: Examined) -> Checked:
    return graph.rules.faults.protected_dead_references


@check(
    "Entities without facts",
    "Entities that are related to no other. That is no reason to delete.",
    among="entities",
)
def entities_without_facts(graph: Examined) -> Checked:
    entities, facts = graph.snapshot.of_role("entity").index, graph.snapshot.facts
    related = entities.isin(facts["start"]) | entities.isin(facts["end"])
    return Checked(
        len(entities), rows_about(graph.snapshot, "entity", dict.fromkeys(entities[~related].tolist(), ""))
    )


@check(
    "Documents without entities",
    "Documents that no entity or fact came from; or chunks, where the graph has no documents.",
    among="documents",
)
def documents_without_entities(graph: Examined) -> Checked:
    snapshot, used = graph.snapshot, graph.rules.tracing.used
    sources = snapshot.of_role("document").drop(list(markers_in(snapshot)))
    if not (len(sources) and snapshot.profile.chunks_need_documents):
        sources = snapshot.of_role("chunk")
    unused = [snapshot.row(source, role) for source, role in rows(sources, "role") if source not in used]
    return Checked(len(sources), unused)
