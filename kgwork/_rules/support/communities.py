"""Under the `support` rules: which communities are empty, what goes with them, and whom one has lost."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from kgwork._base.deferred import nx
from kgwork._graph.values import Properties, Value
from kgwork._profiles.schema import Citation
from kgwork._provenance.id_lists import with_ids
from kgwork._rules.support.evidence import SupportEvidence
from kgwork._rules.tracing import reachable
from kgwork._snapshot.columns import rows
from kgwork._snapshot.snapshot import Element, GraphSnapshot


def empty_communities(evidence: SupportEvidence, gone: Collection[Element] = ()) -> dict[int, set[Element]]:
    """Each with the members that it had, directly or below it, and that are among those `gone`."""
    memberships = list(evidence.memberships())
    members = [member for member, _ in memberships if member[0] != "community"]
    filled = reachable(memberships, (member for member in members if member not in gone))
    communities = [("community", node) for node in evidence.snapshot.of_role("community").index.tolist()]
    if not (empty := [community for community in communities if community not in filled]):
        return {}
    graph: nx.DiGraph[Element] = nx.DiGraph(memberships)
    graph.add_nodes_from(empty)
    return {
        community[1]: {member for member in nx.ancestors(graph, community) if member[0] != "community"}
        for community in empty
    }


def reports_by_community(snapshot: GraphSnapshot) -> dict[int | None, list[int]]:
    """Under None are the reports whose community is not there."""
    reports = defaultdict(list)
    for report in snapshot.of_role("report").index.tolist() if snapshot.community_numbered else ():
        reports[snapshot.community_numbered.get(snapshot.community_number(report))].append(report)
    return dict(reports)


def parents_of(
    snapshot: GraphSnapshot, removed: Collection[int]
) -> Iterator[tuple[Element, dict[Value, int]]]:
    """The communities and reports that list some of these as their children, and by which entries."""
    hierarchy = snapshot.profile.hierarchy
    numbers = {snapshot.community_number(node): node for node in removed}
    for role in ("community", "report") if hierarchy and removed else ():
        for node, properties in rows(snapshot.of_role(role), "properties"):
            listed = properties.get(hierarchy.children) if hierarchy else None
            children = listed if isinstance(listed, list) else ()
            if lost := {child: numbers[str(child)] for child in children if str(child) in numbers}:
                yield (role, node), lost


def lost_members(
    evidence: SupportEvidence, community: Element, properties: Properties, gone: Collection[Element]
) -> tuple[list[int], Properties]:
    """Where a member's id is dead: the ends of its facts that it lacks, and the edit that adds them."""
    snapshot, listed = evidence.snapshot, evidence.back_references.get(community, [])
    rule = next((source.rule for source in listed if (source.to, source.state) == ("entity", "dead")), None)
    if not isinstance(rule, Citation):
        return [], {}
    reached = [element for source in listed for element in source.reaches()]
    facts = [
        snapshot.fact[number] for role, number in reached if role == "fact" and (role, number) not in gone
    ]
    ends = dict.fromkeys(end for fact in facts for end in (fact.start, fact.end))
    members = {number for role, number in reached if role == "entity"}
    lost = [end for end in ends if end not in members and rule.by in snapshot.properties[end]]
    keys = [snapshot.properties[end][rule.by] for end in lost]
    return lost, {rule.property: with_ids(properties.get(rule.property), keys, rule.separator)}
