"""Under the `support` rules: plan the repairs of communities and their reports."""

from kgwork._base.errors import listing
from kgwork._graph.changes import DeleteNode
from kgwork._graph.values import Value
from kgwork._plan.conditions import Unprotected
from kgwork._plan.draft import mark_unconfirmed
from kgwork._plan.repair import Repair
from kgwork._rules.support import communities
from kgwork._rules.support.steps import Steps
from kgwork._snapshot.snapshot import Element


def delete_empty_communities(steps: Steps) -> None:
    """Each goes with its reports, and its parent no longer lists it."""
    reports, removed = communities.reports_by_community(steps.snapshot), []
    empty = communities.empty_communities(steps.evidence, steps.impact.gone)
    orphans = [report for report in reports.get(None, ()) if ("report", report) not in steps.untouchable]
    steps.draft.prepare_deletions({*empty, *orphans})
    for node, members in empty.items():
        own = [("community", node), *(("report", report) for report in reports.get(node, ()))]
        if steps.untouchable.isdisjoint(own) and _delete_community(steps, own, members):
            removed.append(node)
    for report in orphans:
        reason = "Its community is gone, and a search still reads it. This is the only copy of its text."
        steps.note_deleted([("report", report)], steps.draft.delete("discard", report, reason))
    for parent, lost in communities.parents_of(steps.snapshot, removed):
        if parent in steps.impact.gone or parent in steps.untouchable:
            continue
        deletions = {
            child: steps.draft.repairs[steps.deleted_by["community", n] - 1] for child, n in lost.items()
        }
        # Those of the forget come first, so that it waits for no other repair.
        for child in sorted(deletions, key=lambda child: deletions[child].kind != "forget"):
            _unlist_child(steps, parent, child, deletions[child])


def put_back_members(steps: Steps, community: Element) -> None:
    lost, after = communities.lost_members(
        steps.evidence, community, steps.properties(community), steps.impact.gone
    )
    if lost:
        names = listing(steps.snapshot.names[entity] for entity in lost)
        reason = f"It lists a member that is gone, and its facts name {names}, which it lacks."
        present = [steps.conditions.still_there(("entity", entity)) for entity in lost]
        steps.edit(community, "link", reason, after, {"conditions": present, "needs": []})


def _delete_community(steps: Steps, elements: list[Element], members: set[Element]) -> Repair | None:
    """Delete the first of these. The others are its reports."""
    listed = steps.evidence.back_references.get(elements[0], [])
    forgotten = members & steps.impact.forgotten
    is_unclear = any(source.state == "unknown" and source.to != "chunk" for source in listed)
    if is_unclear or forgotten not in (set(), members):  # a forget waits for no other repair
        return None
    details = steps.conditions.of_dead(source for source in listed if source.state == "dead")
    # A saga's members are documents, which a forget removes last.
    details["needs"] = sorted({steps.deleted_by[member] for member in members & steps.deleted_by.keys()})
    reason = "All its members go." if members else "It has no member."
    reason += " Its report goes with it." if elements[1:] else ""
    repair = steps.draft.delete("forget" if forgotten else "delete", elements[0][1], reason, **details)
    for _, report in elements[1:]:
        repair.changes.insert(0, DeleteNode(report))
        repair.conditions.append(Unprotected(report))
    if not (members or (listed and all(map(steps.impact.is_dead, listed)))):
        mark_unconfirmed(repair, "its sources are not seen to be gone, so it may only have lost its list")
    steps.note_deleted(elements, repair)
    return repair


def _unlist_child(steps: Steps, parent: Element, child: Value, deletion: Repair) -> None:
    assert steps.snapshot.profile.hierarchy
    name = steps.snapshot.profile.hierarchy.children
    after = {name: [other for other in steps.properties(parent)[name] if other != child]}
    kind = "forget" if deletion.kind == "forget" else "prune"
    reason = f"This {parent[0]} still lists {deletion.subject} as a part of it, and that goes."
    steps.edit(parent, kind, reason, after, {"conditions": [], "needs": [deletion.id]})
