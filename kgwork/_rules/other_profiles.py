"""Where several profiles fit one database: what the audit's profile must leave to the others."""

from collections.abc import Iterable

from kgwork._rules.engines import rules_for
from kgwork._rules.protocol import SourceReference
from kgwork._rules.tracing import reachable
from kgwork._snapshot.columns import ids
from kgwork._snapshot.snapshot import GraphSnapshot, Shares


def shares_of(others: Iterable[GraphSnapshot], own: GraphSnapshot) -> Shares:
    """Another profile counts only by the references that the audit's own does not read.

    So a profile that describes the same graph in other words is free to repair it.
    """
    shares, own_references = Shares(), list(rules_for(own).source_references())
    known = {reference[:3] for reference in own_references}
    cited_in = {rule.property for rule in own.profile.references} | {own.profile.attribute_prefix}
    own_nodes = {node for reference in own_references for node in _nodes_of(reference, own)}
    for other in others:
        name = other.profile.name
        references = [
            reference
            for reference in rules_for(other).source_references()
            if reference[:3] not in known and reference.source not in cited_in
        ]
        for reference in (reference for reference in references if reference.supports):
            if reference.is_fact:
                shares.facts[reference.holder] = name
            shares.nodes |= dict.fromkeys(_holders(reference, other), name)
        theirs = {node for reference in references for node in _nodes_of(reference, other)}
        theirs |= _unlisted_ends(other, theirs, own_nodes)
        # Such as an empty document, which a profile without a label for entities takes for one.
        no_entities = other.nodes[other.nodes["role"].notna() & (other.nodes["role"] != "entity")]
        theirs |= (ids(no_entities) | other.protected) & ids(own.in_any_tenant("entity"))
        shares.left_out |= dict.fromkeys(theirs - own_nodes - own.protected, name)
    return shares


def _holders(reference: SourceReference, snapshot: GraphSnapshot) -> tuple[int, ...]:
    """A fact's source supports both its ends."""
    if reference.is_fact:
        return snapshot.fact[reference.holder].start, snapshot.fact[reference.holder].end
    return (reference.holder,)


def _nodes_of(reference: SourceReference, snapshot: GraphSnapshot) -> tuple[int, ...]:
    return (
        *_holders(reference, snapshot),
        *([reference.source] if isinstance(reference.source, int) else []),
    )


def _unlisted_ends(other: GraphSnapshot, theirs: set[int], own_nodes: set[int]) -> set[int]:
    """Some writers give no source to an entity that only a fact names. Facts lead to it from their others."""
    if not (other.profile.sourceless_by_design or other.profile.incomplete):
        return set()
    ends = [(fact.start, fact.end) for fact in other.fact.values()]
    edges = (edge for pair in ends for edge in (pair, pair[::-1]) if edge[1] not in own_nodes)
    return reachable(edges, theirs) - theirs
