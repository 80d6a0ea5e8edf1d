"""Count again what a community records of its members, such as the chunks that name them."""

from kgwork._planners.forget.edits import Edits, is_protected, read_properties
from kgwork._planners.forget.rebuilding.reports import members_of
from kgwork._rules.protocol import Rules
from kgwork._snapshot.requests import Asking


def count_again(edits: Edits, rules: Rules) -> Asking[None]:
    draft, snapshot = edits.draft, edits.draft.snapshot
    spec = snapshot.profile.nodes.get("community")
    if not (spec and spec.counts):
        return
    removed = draft.removed()
    members = {
        ("community", node): [member for member in own - removed if member[0] == "entity"]
        for node, own in members_of(snapshot, rules.memberships()).items()
        if not (removed.isdisjoint(own) and draft.losing.isdisjoint(own))
    }
    members = {e: own for e, own in members.items() if e not in removed and not is_protected(snapshot, e)}
    cites = yield from rules.sources_of({member for own in members.values() for member in own})
    for element, stored in (yield from read_properties(members, spec.counts)).items():
        chunks = {chunk for member in members[element] for chunk in cites[member]} - draft.forgotten_chunks
        documents = {node for node, own in rules.chunks_by_document().items() if not chunks.isdisjoint(own)}
        sizes = {"chunk": len(chunks), "document": len(documents - draft.forgotten_documents)}
        after = {name: sizes[role] for name, role in spec.counts.items() if name in stored}
        edits.add(element, "Its members have lost sources.", edits.current(element, stored), after)
