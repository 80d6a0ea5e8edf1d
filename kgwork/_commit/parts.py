"""The properties of a document, a chunk or a template: its new version's, with what is someone else's."""

from kgwork._commit.edits import (
    Kept,
    by_hand,
    is_as_written,
    overruled,
    persons_work,
    shown,
    with_checksums,
)
from kgwork._commit.input.version import OWN_NAMES
from kgwork._graph.model import Node
from kgwork._graph.values import Properties, same
from kgwork._provenance.checksums import CHECKSUMS
from kgwork._provenance.contributions import CODE, ENTITY, OF_AN_INGEST, OWNER, REMOVED_FROM

# What another writer may have stored too, on a document or a chunk. Its value then holds.
_YIELDING = (
    "name",
    "type",
    "metadata",
    "sentences",
    "section",
    "script",
    "embedding",
    "description",
    "properties",
    # Of an ingest. They go when a plain commit takes the source over.
    *OF_AN_INGEST,
    "title",
    "address",
    "extractor",
    "mentions",
    CODE,
)
_ON_PARTS = ("id", OWNER, "chunk_index", "status", "text", "kind")  # of chunks and templates


def rewritten(node: Node, row: Properties, kept: Kept) -> Properties:
    """The edits that give a document, chunk or template its new version."""
    wanted = in_place_of(node.properties, row)
    held = by_hand(node.properties, wanted) if CHECKSUMS in node.properties else {}
    kept.note_edits(shown(node), held, wanted)
    if any(same(value, wanted.get(name)) for name, value in held.items()):
        # A rescore reads an edit back from the graph, and it is still the person's.
        given = with_checksums({n: v for n, v in wanted.items() if n not in held and n != CHECKSUMS})
        both = f"{node.properties[CHECKSUMS]} {given[CHECKSUMS]}"
        wanted[CHECKSUMS] = " ".join(dict.fromkeys(both.split()))
    if "text" in overruled(held, wanted) and not is_as_written(node.properties, "text", wanted["text"]):
        # The correction is of a text that has gone, and must not hide the one that is cited.
        _set_aside(held, "text")
    return differences(node, wanted | held)


def in_place_of(stored: Properties, row: Properties) -> Properties:
    """The properties to set on a document, chunk or template. Only what a commit wrote is replaced."""
    ours = stored.get(OWN_NAMES, [])
    given = {n: value for n, value in row.items() if n not in _YIELDING or n in ours or n not in stored}
    own = [name for name in given if name in _YIELDING]
    return dict.fromkeys(ours) | with_checksums(given) | ({OWN_NAMES: own or None} if own or ours else {})


def is_edited_part(node: Node) -> bool:
    return ENTITY not in node.labels and (
        len(node.labels) > 1 or bool(persons_work(node.properties, _ON_PARTS))
    )


def emptied(part: Node, source: str) -> Properties:
    """The edits that leave of a chunk or a template only what tells which it was, and a person's work."""
    stored, held = part.properties, persons_work(part.properties, _ON_PARTS)
    for name in held.keys() & {"text", "sentences"}:  # corrected, and still the words that have gone
        _set_aside(held, name)
    row: Properties = {name: stored[name] for name in ("id", "chunk_index", "name", "kind") if name in stored}
    row |= {OWNER: REMOVED_FROM + source} | ({"status": "removed"} if "status" in stored else {})
    given = {name: value for name, value in row.items() if name not in held}
    return differences(part, dict.fromkeys(stored) | in_place_of({}, given) | held)


def differences(node: Node, wanted: Properties) -> Properties:
    return {name: value for name, value in wanted.items() if not same(node.properties.get(name), value)}


def _set_aside(held: Properties, name: str) -> None:
    """Move a person's version of a text to where it is neither searched nor cited."""
    earlier, value = held.get(f"edited_{name}"), held.pop(name)
    held[f"edited_{name}"] = f"{earlier}\n\n{value}" if earlier else value
