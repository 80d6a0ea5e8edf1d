"""What an audit can find. The names are the keys of `findings` in summary.json."""

from typing import NamedTuple


class Check(NamedTuple):
    title: str
    looks_for: str
    among: str = ""  # what it examines; empty for a note on the plan
    fails: bool = False  # makes `--check` fail


CHECKS = {
    "dead_references": Check(
        "Dead references", "References to something that is confirmed missing.", "references", fails=True
    ),
    "missing_links": Check(
        "Missing links", "Sources that an entity cites and is not linked to.", "references", fails=True
    ),
    "links_to_chunks": Check(
        "Links to chunks", "Links that stop at a chapter or paragraph, short of its document.", "links", True
    ),
    "entities_without_source": Check(
        "Entities without a source",
        "Entities with no source of their own, or only dead ones. Their facts may still have one.",
        "entities",
        True,
    ),
    "closed_groups": Check(
        "Entities that cite only each other",
        "Groups of entities that keep each other alive, and reach no document.",
        "entities that cite entities",
        fails=True,
    ),
    "entities_on_lost_chunks": Check(
        "Entities whose chunks have no document",
        "Entities that reach a chunk, but no document. They are left alone.",
        "entities that cite chunks",
        fails=True,
    ),
    "facts_with_dead_sources": Check(
        "Facts with dead sources", "Facts whose every source is gone.", "facts with sources", fails=True
    ),
    "facts_with_missing_end": Check(
        "Relationships that name a missing entity",
        "Facts that end at a stub, which stands in for the missing entity.",
        "facts that name their ends",
        fails=True,
    ),
    "chunks_without_document": Check(
        "Chunks without a document",
        "Chunks that belong to no document. What rests on them cannot be confirmed.",
        "chunks",
        fails=True,
    ),
    "empty_communities": Check(
        "Empty communities", "Communities with no member, directly or below them.", "communities", fails=True
    ),
    "unknown_references": Check(
        "Unknown references",
        "References that are neither live nor confirmed dead. What holds one is never deleted.",
        "references",
        fails=True,
    ),
    "unreadable_attributes": Check(
        "Unreadable attributes",
        "Attributes that are not a JSON array of entries. Their entities are never deleted.",
        "attributes",
        fails=True,
    ),
    "repeated_keys": Check(
        "Repeated keys",
        "Keys that several nodes or facts have. No such entity is deleted.",
        "keys",
        fails=True,
    ),
    "mixed_embeddings": Check(
        "Embeddings of mixed length",
        "Embeddings whose length is not the usual one.",
        "embeddings",
        fails=True,
    ),
    "stale_outside_rows": Check(
        "Stale rows outside the graph",
        "Rows of a source list under --sources whose entity or fact is not in the graph.",
        "rows",
        fails=True,
    ),
    "untraced_entities": Check(
        "Entities that trace to no live source",
        "The entities that the headline share leaves out.",
        "entities",
    ),
    "untraced_facts": Check(
        "Facts that trace to no live source", "The facts that the headline share leaves out.", "facts"
    ),
    "protected_dead_references": Check(
        "Dead references on protected nodes",
        "Dead references that stay, since protected nodes are never pruned.",
        "protected nodes",
    ),
    "entities_without_facts": Check(
        "Entities without facts",
        "Entities that are related to no other. That is no reason to delete.",
        "entities",
    ),
    "documents_without_entities": Check(
        "Documents without entities",
        "Documents that no entity or fact came from; or chunks, where the graph has no documents.",
        "documents",
    ),
    "repeated_relationships": Check(
        "Repeated relationships", "Two nodes joined more than once in the same way.", "relationships"
    ),
    "self_loops": Check("Self-loops", "Facts that relate an entity to itself.", "facts"),
    "missing_embeddings": Check(
        "Missing embeddings",
        "Nodes and facts that lack an embedding which their like have.",
        "nodes and facts",
    ),
    "type_spellings": Check(
        "Types that differ only in spelling",
        "Entities and facts whose type is a rarer spelling of another, as in case, spaces or a plural.",
        "types",
    ),
    "label_clashes": Check(
        "Labels that clash",
        "Nodes that have a source's label and are none. They never count as one.",
        "nodes",
    ),
    "hubs": Check("Hubs", "Entities with 20 neighbours or more, and ten times the mean.", "related entities"),
    "islands": Check(
        "Islands", "Entities whose facts do not reach the largest connected component.", "related entities"
    ),
    "found_in_text": Check(
        "Found by the second look",
        "Their recorded sources are gone, but not every source is recorded and a surviving text names them.",
    ),
    "possible_duplicates": Check(
        "Further possible duplicates",
        "These match too, but the others in their groups do not. Audit again once the merges are decided.",
    ),
    "forget_survivors": Check(
        "What stays", "The forgotten document touches these, and another supports them."
    ),
    "forget_leftovers": Check(
        "What forgetting cannot remove", "These stay, and may still hold or repeat the document's text."
    ),
    "needs_regeneration": Check(
        "To be generated again", "A model wrote these from sources that are gone, or go with this plan."
    ),
    "not_updated": Check(
        "What kgwork cannot update",
        "Stores beside the graph that this plan leaves out of step, and the keys.",
    ),
}
