"""Close the gap that a forgotten source leaves in a chain of sources, such as the episodes of a saga."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from kgwork._graph.changes import CreateRelationship, Edge
from kgwork._graph.model import Relationship
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import FORGET
from kgwork._planners.forget.edits import Edits, is_protected, read_properties
from kgwork._profiles.schema import Chain
from kgwork._snapshot.columns import relationships_of
from kgwork._snapshot.requests import Asking, ReadElements

Way = Mapping[int, list[tuple[int, Relationship]]]  # for a source, the next ones, and what leads to each


def mend_chains(edits: Edits) -> Asking[None]:
    draft = edits.draft
    gone, frame = draft.forgotten_documents | draft.forgotten_chunks, draft.snapshot.relationships
    for chain in draft.snapshot.profile.chains:
        onward, back = defaultdict(list), defaultdict(list)
        at_gaps = frame[(frame["type"] == chain.type) & (frame["start"].isin(gone) | frame["end"].isin(gone))]
        for link in relationships_of(at_gaps):
            onward[link.start].append((link.end, link))
            back[link.end].append((link.start, link))
        bridges = {
            (start, end): last.id
            for start in sorted(onward.keys() - gone)
            for end, last in _beyond(start, onward, gone)
            if end != start
        }
        yield from _bridge(draft, chain, bridges)
        for name, way in (chain.first, onward), (chain.last, back):
            if name:
                yield from _move_end(edits, name, way, gone)


def _beyond(start: int, way: Way, gone: Collection[int]) -> Iterator[tuple[int, Relationship]]:
    """The nearest sources that stay, each with the last step to it."""
    waiting, seen = [start], {start}
    while waiting:
        for node, link in way.get(waiting.pop(), ()):
            if node not in gone:
                yield node, link
            elif node not in seen:
                seen.add(node)
                waiting.append(node)


def _bridge(draft: Draft, chain: Chain, bridges: Mapping[tuple[int, int], int]) -> Asking[None]:
    """A new relationship takes the properties of the one that led to its end."""
    snapshot = draft.snapshot
    read = yield ReadElements(relationships=set(bridges.values()))
    stored = {link.id: link.properties for link in read.relationships}
    for (start, end), last in bridges.items():
        name = f"{snapshot.keys[start]} {chain.type} {snapshot.keys[end]}"
        key = {chain.key: str(uuid.uuid5(uuid.NAMESPACE_URL, name))} if chain.key else {}
        edge = Edge(None, start, chain.type, end, stored.get(last, {}) | key)
        reason = f"What came after it is forgotten, so {snapshot.names[end]} comes next."
        draft.add(FORGET, start, reason, [CreateRelationship(edge, unless="any")])


def _move_end(edits: Edits, name: str, way: Way, gone: Collection[int]) -> Asking[None]:
    snapshot, removed = edits.draft.snapshot, edits.draft.removed(FORGET)
    heirs = {snapshot.keys[node]: heir for node in gone for heir, _ in _beyond(node, way, gone)}
    communities = [("community", node) for node in snapshot.of_role("community").index.tolist() if heirs]
    for element, stored in (yield from read_properties(communities, [name])).items():
        heir = heirs.get(str(stored.get(name)))
        if heir is not None and element not in removed and not is_protected(snapshot, element):
            reason = f"Its {name} named what is forgotten, and now names {snapshot.names[heir]}."
            edits.add(element, reason, edits.current(element, stored), {name: snapshot.keys[heir]})
