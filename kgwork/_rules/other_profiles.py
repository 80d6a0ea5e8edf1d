"""Where several profiles fit one database: what the audit's profile must leave to the others."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from kgwork._profiles.schema import Citation
from kgwork._rules.links.evidence import read_link_evidence
from kgwork._rules.support.evidence import read_support_evidence
from kgwork._snapshot.snapshot import GraphSnapshot, Shares, ids


class _Tie(NamedTuple):
    """Between a node or a fact and one of its sources."""

    holder: int
    is_fact: bool
    source: int | str  # a node, or else the property that names a source which is not in the graph
    supports: bool


_Way: TypeAlias = tuple[int, bool, int | str]


def shares_of(others: Iterable[GraphSnapshot], own: GraphSnapshot) -> Shares:
    """Another profile counts only by the ties that the audit's own does not read.

    So a profile that describes the same graph in other words is free to repair it.
    """
    shares, own_ties = Shares(), list(_ties(own))
    known: set[_Way] = {tie[:3] for tie in own_ties}
    cited_in = {rule.property for rule in own.profile.references} | {own.profile.attribute_prefix}
    own_nodes = {node for tie in own_ties for node in _nodes_of(tie, own)}
    for other in others:
        name = other.profile.name
        ties = [tie for tie in _ties(other) if tie[:3] not in known and tie.source not in cited_in]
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


def _holders(tie: _Tie, snapshot: GraphSnapshot) -> tuple[int, ...]:
    """A fact's source supports both its ends."""
    if tie.is_fact:
        return snapshot.fact[tie.holder].start, snapshot.fact[tie.holder].end
    return (tie.holder,)


def _nodes_of(tie: _Tie, snapshot: GraphSnapshot) -> tuple[int, ...]:
    return (*_holders(tie, snapshot), *([tie.source] if isinstance(tie.source, int) else []))


def _unlisted_ends(other: GraphSnapshot, theirs: set[int], own_nodes: set[int]) -> set[int]:
    """Some writers give no source to an entity that only a fact names. Facts lead to it from their others."""
    if not (other.profile.sourceless_by_design or other.profile.incomplete):
        return set()
    neighbours = defaultdict(set)
    for fact in other.fact.values():
        neighbours[fact.start].add(fact.end)
        neighbours[fact.end].add(fact.start)
    reached: set[int] = set()
    layer = theirs
    while layer:
        layer = {node for start in layer for node in neighbours[start]} - theirs - own_nodes - reached
        reached |= layer
    return reached


def _ties(snapshot: GraphSnapshot) -> Iterator[_Tie]:
    return _link_ties(snapshot) if snapshot.profile.rules == "links" else _support_ties(snapshot)


def _support_ties(snapshot: GraphSnapshot) -> Iterator[_Tie]:
    for (role, number), sources in read_support_evidence(snapshot).sources.items():
        for source in sources:
            named_in = source.rule.property if isinstance(source.rule, Citation) else source.state
            for target in source.targets or (named_in,):
                yield _Tie(number, role == "fact", target, source.state != "dead")


def _link_ties(snapshot: GraphSnapshot) -> Iterator[_Tie]:
    evidence, prefix = read_link_evidence(snapshot), snapshot.profile.attribute_prefix or ""
    for start, end in evidence.linked:
        for entity, source in (start, end), (end, start):
            if entity in evidence.entities:
                yield _Tie(entity, False, source, True)
    for entity in evidence.to_look_at:
        for _, reference in evidence.references(entity):
            for target in evidence.nodes_named(reference) or (prefix,):
                yield _Tie(entity, False, target, reference.state in ("live", "unknown"))
    for entity in evidence.unreadable:
        yield _Tie(entity, False, prefix, True)
    for chunk, documents in evidence.documents_of.items():
        yield from (_Tie(chunk, False, document, True) for document in documents)
    for fact, owner in evidence.fact_owners.items():
        yield from (_Tie(fact, True, document, True) for document in evidence.documents_with(owner))
