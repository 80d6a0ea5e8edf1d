"""Which communities hold what."""

from __future__ import annotations

from kgwork._base.deferred import nx
from kgwork._rules.support.evidence import SupportEvidence
from kgwork._snapshot.snapshot import Element, ids, rows


def membership(evidence: SupportEvidence) -> nx.DiGraph[Element]:
    """Every community, with an edge from each of its members, which may be communities themselves."""
    snapshot = evidence.snapshot
    members: nx.DiGraph[Element] = nx.DiGraph()
    members.add_nodes_from(("community", community) for community in ids(snapshot.in_any_tenant("community")))
    frame = snapshot.relationships
    for rule in snapshot.profile.members:
        for _, start, end in rows(frame[frame["type"] == rule.type], "start", "end"):
            member, community = (end, start) if rule.from_community else (start, end)
            if snapshot.roles[community] == "community":
                members.add_edge((str(snapshot.roles[member]), member), ("community", community))
    for holder, listed in evidence.back_references.items():
        if holder[0] == "community":
            members.add_edges_from(
                (member, holder) for s in listed if s.to != "chunk" for member in s.reaches()
            )
    return members
