"""Where several profiles fit one database: what the audit's profile must leave to the others."""

from collections.abc import Iterable
from typing import TypeAlias

from kgwork._rules.engines import rules_for
from kgwork._rules.protocol import Tie
from kgwork._rules.tracing import reachable
from kgwork._snapshot.snapshot import GraphSnapshot, Shares, ids

_Way: TypeAlias = tuple[int, bool, int | str]


def shares_of(others: Iterable[GraphSnapshot], own: GraphSnapshot) -> Shares:
    """Another profile counts only by the ties that the audit's own does not read.

    So a profile that describes the same graph in other words is free to repair it.
    """
    shares, own_ties = Shares(), list(rules_for(own).ties())
    known: set[_Way] = {tie[:3] for tie in own_ties}
    cited_in = {rule.property for rule in own.profile.references} | {own.profile.attribute_prefix}
    own_nodes = {node for tie in own_ties for node in _nodes_of(tie, own)}
    for other in others:
        name = other.profile.name
        ties = [tie for tie in rules_for(other).ties() if tie[:3] not in known and tie.source not in cited_in]
        for tie in (tie for tie in ties if tie.supports):
            if tie.is_fact:
                shares.facts[tie.holder] = name
            shares.nodes |= dict.fromkeys(_holders(tie, other), name)
        theirs = {node for tie in ties for node in _nodes_of(tie, other)}
        theirs |= _unlisted_ends(other, theirs, own_nodes)
        # Such as an empty document, which a profile without a label for entities takes for one.
        no_entities = other.nodes[other.nodes["role"].notna() & (other.nodes["role"] != "entity")]
        theirs |= (ids(no_entities) | other.protected) & ids(own.in_any_tenant("entity"))
        shares.left_out |= dict.fromkeys(theirs - own_nodes - own.protected, name)
    return shares


def _holders(tie: Tie, snapshot: GraphSnapshot) -> tuple[int, ...]:
    """A fact's source supports both its ends."""
    if tie.is_fact:
        return snapshot.fact[tie.holder].start, snapshot.fact[tie.holder].end
    return (tie.holder,)


def _nodes_of(tie: Tie, snapshot: GraphSnapshot) -> tuple[int, ...]:
    return (*_holders(tie, snapshot), *([tie.source] if isinstance(tie.source, int) else []))


def _unlisted_ends(other: GraphSnapshot, theirs: set[int], own_nodes: set[int]) -> set[int]:
    """Some writers give no source to an entity that only a fact names. Facts lead to it from their others."""
    if not (other.profile.sourceless_by_design or other.profile.incomplete):
        return set()
    ends = [(fact.start, fact.end) for fact in other.fact.values()]
    edges = (edge for pair in ends for edge in (pair, pair[::-1]) if edge[1] not in own_nodes)
    return reachable(edges, theirs) - theirs
