"""What an audit can find. The names are the keys of `findings` in summary.json."""

from typing import NamedTuple

from msgspec import Struct


class Finding(Struct, array_like=True, gc=False):
    check: str
    subject: str
    detail: str = ""


class Check(NamedTuple):
    title: str
    meaning: str
    fails: bool = True  # makes `--check` fail


CHECKS = {
    "dead_references": Check("Dead references", "They name something that is confirmed missing."),
    "missing_links": Check("Missing links", "An entity cites a source that it is not linked to."),
    "links_to_chunks": Check(
        "Links to chunks", "A link stops at a chapter or paragraph, short of its document."
    ),
    "entities_without_source": Check("Entities without a source", "Nothing says where they came from."),
    "facts_with_dead_sources": Check("Facts with dead sources", "Every source that they cite is gone."),
    "facts_with_missing_end": Check(
        "Relationships that name a missing entity", "They are kept, on a stub that stands in for it."
    ),
    "chunks_without_document": Check(
        "Chunks without a document", "What rests on them cannot be confirmed, so it is left alone."
    ),
    "unknown_references": Check(
        "Unknown references", "They are neither live nor confirmed dead. What holds one is never deleted."
    ),
    "unreadable_attributes": Check(
        "Unreadable attributes", "They are not a JSON array of entries. Their entities are never deleted."
    ),
    "repeated_keys": Check(
        "Repeated keys", "Several nodes have one key. None is linked to, and no such entity is deleted."
    ),
    "protected_dead_references": Check(
        "Dead references on protected nodes",
        "They stay, since protected nodes are never pruned.",
        fails=False,
    ),
    "entities_without_facts": Check(
        "Entities without facts",
        "They are related to no other entity. That is no reason to delete.",
        fails=False,
    ),
    "forget_leftovers": Check(
        "What forgetting leaves", "These stay, and may still hold or repeat the document's text.", fails=False
    ),
}
