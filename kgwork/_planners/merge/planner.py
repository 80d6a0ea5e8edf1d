"""Find the duplicates in a snapshot, and plan a merge for each pair that holds a group together."""

import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import structs

from kgwork._base.errors import counted, listing
from kgwork._base.progress import progress
from kgwork._graph.changes import Change, CreateRelationship, DeleteNode, DeleteRelationship, UpdateNode
from kgwork._graph.model import Node, Relationship, Subgraph
from kgwork._graph.values import byte_size, is_key
from kgwork._matching.ambiguity import doubt_the_ambiguous
from kgwork._matching.decisions import with_decisions
from kgwork._matching.grouping import group
from kgwork._matching.records import Match, Matching, Record
from kgwork._matching.resolver import find_matches
from kgwork._matching.verdicts import Verdict, VerdictIndex, known_as, pair_of
from kgwork._plan.checksums import checksum
from kgwork._plan.draft import Draft
from kgwork._plan.repair import Compared, Group, Merge, Side
from kgwork._plan.seal import abridged
from kgwork._planners.merge.changes import MergeOutcome, Scene, merge_changes
from kgwork._planners.merge.records import (
    lasting_names,
    neighbours_of,
    read_digests,
    read_records,
    with_affinity_by_name,
)
from kgwork._planners.merge.survivor_order import fittest_first
from kgwork._provenance.contributions import SOURCES
from kgwork._provenance.entity_records import provenance_of
from kgwork._rules.protocol import Rules
from kgwork._snapshot.columns import have, ids
from kgwork._snapshot.requests import Asking, ReadElements
from kgwork._snapshot.snapshot import GraphSnapshot

_SHOWN = 12  # of an entity's sources, and of its neighbours
_TREES_AT_ONCE = 200


class _Candidates(NamedTuple):
    """The candidates in the order of their fitness to survive, and what is known of them."""

    nodes: list[int]
    records: list[Record]
    origins: Mapping[int, Collection[int]]
    neighbours: Mapping[int, Collection[int]]
    keys: list[str]  # that a reference in a text can name, sorted


def plan_merges(draft: Draft, rules: Rules, settings: Matching, verdicts: Sequence[Verdict]) -> Asking[None]:
    snapshot = draft.snapshot
    origins, neighbours = rules.origins(), neighbours_of(snapshot)
    lasting = lasting_names(snapshot, set().union(*origins.values()))
    sources = {entity: [lasting[holder] for holder in own] for entity, own in origins.items()}
    holders = yield from _holders(rules)
    digests: dict[str, str] = {}  # the records share it. It gets only those that a decision has, or may have.
    by_node = yield from read_records(snapshot, _candidates(draft, holders), sources, neighbours, digests)
    index = VerdictIndex(verdicts)
    digests |= yield from read_digests(rules, lasting, index.documents(by_node.values()))
    nodes = fittest_first(snapshot, by_node, index)
    records = [by_node[node] for node in nodes]
    found = _Candidates(nodes, records, origins, neighbours, rules.keys_in_text())

    settings = with_affinity_by_name(settings, ((name, snapshot.names[n]) for n, name in lasting.items()))
    matches = doubt_the_ambiguous(list(_matches(snapshot, found, settings)), records, settings)
    matches, rejected = with_decisions(matches, records, index, settings)
    trees, left_over = group(records, matches, rejected, settings)
    shown = {name for tree in trees for pair in tree for place in pair[:2] for name in records[place].sources}
    digests |= yield from read_digests(rules, lasting, shown - digests.keys())
    gaining = _gaining(draft)
    with progress("Planning merges", sum(map(len, trees)), "pairs") as bar:
        for first in range(0, len(trees), _TREES_AT_ONCE):
            some = trees[first : first + _TREES_AT_ONCE]
            members = {nodes[place] for tree in some for pair in tree for place in pair[:2]}
            referring = (holders.get(member, set()) for member in members)
            read = _Surroundings(
                (yield ReadElements(members.union(*referring), relationships_at=members)), holders
            )
            for tree in some:
                _plan_group(draft, found, tree, read, gaining)
                bar.update(len(tree))
    for pair in left_over:
        names = f"{records[pair.left].name} and {records[pair.right].name}"
        why = f"Score {pair.score:.0f}. {' '.join(pair.reasons)}"
        draft.note("possible_duplicates", ("entity", nodes[pair.left]), why, subject=names)


def _matches(snapshot: GraphSnapshot, found: _Candidates, settings: Matching) -> Iterator[Match]:
    last = len(found.nodes) - 1
    # Reversed, so that a reason names the survivor second.
    for pair in find_matches(found.records[::-1], settings, across_types=True):
        match = pair._replace(left=last - pair.left, right=last - pair.right)
        one, other = (found.records[place] for place in match[:2])
        are_committed = all(SOURCES in snapshot.properties[found.nodes[place]] for place in match[:2])
        if (
            match.confident
            and are_committed
            and one.sources & other.sources
            and one.name == other.name
            and one.type == other.type
        ):
            reasons = [*match.reasons, "One source tells the two apart."]
            match = match._replace(
                score=min(match.score, max(settings.confident - 1, 0)), confident=False, reasons=reasons
            )
        yield match


def _candidates(draft: Draft, holders: Mapping[int, set[int]]) -> list[int]:
    """Not what is protected or a protected node refers to, is being written, or is to go or be edited."""
    snapshot = draft.snapshot
    to_delete = {c.node for repair in draft.repairs for c in repair.changes if isinstance(c, DeleteNode)}
    held = {node for node, own in holders.items() if not snapshot.protected.isdisjoint(own)}
    entities = snapshot.of_role("entity")
    finished = entities.index[~have(entities, snapshot.profile.unfinished)]
    return sorted(set(finished.tolist()) - to_delete - snapshot.protected - draft.edited - held)


def _holders(rules: Rules) -> Asking[dict[int, set[int]]]:
    """For each entity, the nodes whose properties refer to it or to a fact of it."""
    snapshot, holders = rules.snapshot, defaultdict(set)
    for entity, holder in rules.referrers():
        holders[entity].add(holder)
    mentions = [mention for mention in snapshot.profile.merge.mentions if mention.on != "fact"]
    by_key = {snapshot.keys[node]: node for node in ids(snapshot.of_role("entity"))} if mentions else {}
    for mention in mentions:
        read: Subgraph = yield ReadElements(ids(snapshot.of_role(mention.on)))
        for mentioning in read.nodes:
            for key in filter(is_key, map(mentioning.properties.get, mention.properties)):
                holders[by_key.get(str(key), -1)].add(mentioning.id)
    return {entity: {holder for holder in own if holder >= 0} for entity, own in holders.items()}


def _gaining(draft: Draft) -> dict[int, set[int]]:
    """The nodes that the plan's other repairs link each node to."""
    gaining = defaultdict(set)
    for change in (change for repair in draft.repairs for change in repair.changes):
        if isinstance(change, CreateRelationship):
            gaining[change.edge.start].add(change.edge.end)
            gaining[change.edge.end].add(change.edge.start)
    return gaining


class _Surroundings:
    """Some entities, whole, with their relationships and what refers to them."""

    def __init__(self, read: Subgraph, holders: Mapping[int, set[int]]) -> None:
        self.nodes = {node.id: node for node in read.nodes}
        self.holders = {node: holders.get(node, set()) for node in self.nodes}
        self.at: dict[int, dict[int, Relationship]] = defaultdict(dict)
        for relationship in read.relationships:
            self.at[relationship.start][relationship.id] = self.at[relationship.end][relationship.id] = (
                relationship
            )


def _plan_group(
    draft: Draft,
    found: _Candidates,
    tree: list[Match],
    read: _Surroundings,
    gaining: Mapping[int, set[int]],
) -> None:
    snapshot = draft.snapshot
    members = sorted({found.nodes[place] for pair in tree for place in pair[:2]})
    around = {
        end
        for node in members
        for relationship in read.at[node].values()
        for end in (relationship.start, relationship.end)
    }
    if not (read.nodes.keys() >= set(members) and snapshot.names.keys() >= around):
        return  # another writer is at work on them
    around = around.union(*(gaining.get(node, ()) for node in members))
    holders = set().union(*(read.holders[node] for node in members)) & read.nodes.keys()
    cited = {key for node in members for key in keys_beginning_with(found.keys, snapshot.keys[node])}
    known = {found.nodes[place]: known_as(found.records[place]) for pair in tree for place in pair[:2]}
    size = sum(byte_size(read.nodes[node].properties) for node in members)
    checksums = {node: checksum(read.nodes[node], read.at[node].values(), draft.naming) for node in members}
    entities = sorted(other for other in {*around, *members} if snapshot.roles[other] == "entity")
    draft.groups.append(
        Group(checksums, entities, sorted(around - set(entities)), sorted(holders), sorted(cited), known)
    )

    for match in tree:
        duplicate, survivor = (read.nodes[found.nodes[place]] for place in match[:2])
        others = sorted((read.holders[duplicate.id] & read.nodes.keys()) - {duplicate.id, survivor.id})
        relationships = (read.at[duplicate.id] | read.at[survivor.id]).values()
        scene = Scene(
            survivor,
            duplicate,
            relationships,
            [read.nodes[other] for other in others],
            cited,
            int,
            lambda node: snapshot.roles[node] == "entity",
        )
        outcome = merge_changes(snapshot.profile, scene)
        one, other = found.records[match.left], found.records[match.right]
        merge = Merge(
            duplicate.id,
            survivor.id,
            len(draft.groups) - 1,
            round(match.score, 1),
            [*match.reasons, *_consequences(outcome)],
            pair_of(one, other),
            (
                _side(snapshot, found, duplicate.id, survivor.id, one),
                _side(snapshot, found, survivor.id, duplicate.id, other),
            ),
            list(_compared(duplicate, survivor, outcome, provenance_of(snapshot.profile))),
        )
        conflicts = [name for name, how in outcome.how.items() if how == "conflict"]
        notes = [f"They conflict in {listing(conflicts)}. The value that loses stays on record."] * bool(
            conflicts
        )
        if len(members) > 2:
            listed = listing(snapshot.names[member] for member in members)
            notes.append(f"They belong to a group of {len(members):,} possible duplicates: {listed}.")
        names = [side.name for side in merge.sides]
        if one.name == other.name and one.sources == other.sources and one.type != other.type:
            names = [f"{side.name} ({side.type or 'no type'})" for side in merge.sides]
        elif one.name == other.name:
            names = [f"{side.name} ({listing(side.sources) or 'no source'})" for side in merge.sides]
        draft.add(
            "merge",
            duplicate.id,
            "The graph has both {} and {}. Are they the same?".format(names[0], names[1].removesuffix(".")),
            [_shortened(change) for change in outcome.changes],
            subject=" and ".join(names),
            notes=notes,
            unconfirmed=not match.confident,
            kilobytes=size // 1024,  # the survivor may come to hold it all
            merge=merge,
        )


def keys_beginning_with(keys: list[str], start: str | None) -> list[str]:
    """`kg://AC/DC` is no reference to `AC` if an entity has the longer id."""
    if not start:
        return []
    return keys[bisect_left(keys, start) : bisect_left(keys, start + chr(sys.maxunicode))]


def _consequences(outcome: MergeOutcome) -> Iterator[str]:
    if outcome.joined:
        yield f"They have {counted(outcome.joined, 'connection')} in common, which the survivor gets once."
    if outcome.parallel:
        yield f"They have {counted(outcome.parallel, 'connection')} whose details differ, so both stay."
    if outcome.dropped:
        yield f"Merging removes {counted(outcome.dropped, 'fact')} between the two."


def _side(snapshot: GraphSnapshot, found: _Candidates, node: int, other: int, record: Record) -> Side:
    """The neighbours that both have come first."""
    shared = {snapshot.names[neighbour] for neighbour in found.neighbours.get(other, ())}
    neighbours = sorted(
        {snapshot.names[neighbour] for neighbour in found.neighbours.get(node, ())},
        key=lambda name: (name not in shared, name),
    )
    sources = sorted(snapshot.names[origin] for origin in found.origins.get(node, ()))
    return Side(
        record.name, record.type, sources[:_SHOWN], len(sources), neighbours[:_SHOWN], len(neighbours)
    )


def _compared(
    duplicate: Node, survivor: Node, outcome: MergeOutcome, provenance: set[str]
) -> Iterator[Compared]:
    """Their sources are shown by name, so the properties that hold those are left out."""
    left, right = abridged(duplicate.properties), abridged(survivor.properties)
    if duplicate.labels != survivor.labels:
        yield Compared("labels", ", ".join(duplicate.labels), ", ".join(survivor.labels), "conflict")
    for name in sorted((left | right).keys() - provenance):
        yield Compared(name, left.get(name), right.get(name), outcome.how.get(name, "filled"))


def _shortened(change: Change) -> Change:
    """Enough for a reviewer. Apply works the changes out again."""
    if isinstance(change, CreateRelationship | DeleteRelationship):
        return structs.replace(
            change, edge=structs.replace(change.edge, properties=abridged(change.edge.properties))
        )
    if isinstance(change, UpdateNode):
        return UpdateNode(change.node, abridged(change.before), abridged(change.after))
    return change
