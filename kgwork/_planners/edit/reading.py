"""Read all that the rows of an edits file may touch. A snapshot has too little of it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from kgwork._graph.model import Node, Projection, Relationship, Subgraph
from kgwork._graph.values import Key, Properties, is_key
from kgwork._planners.edit.file import EditRow
from kgwork._planners.edit.types import facts_have_types, type_of_fact, types_of
from kgwork._planners.forget.spellings import fold_unquoted
from kgwork._provenance.attributes import entities_named
from kgwork._provenance.edit_records import former_names
from kgwork._provenance.id_lists import read_ids
from kgwork._provenance.references import Resolver
from kgwork._rules.protocol import Rules
from kgwork._snapshot.columns import ids, rows
from kgwork._snapshot.requests import Asking, ReadElements
from kgwork._snapshot.snapshot import GraphSnapshot

_AT_ONCE = 2_000  # each may hold a vector


@dataclass
class Read:
    nodes: dict[int, Node] = field(default_factory=dict)  # neighbours and holders are as in the snapshot
    relationships: dict[int, Relationship] = field(default_factory=dict)
    entities: set[int] = field(default_factory=set)  # those that a row may mean
    vector_lengths: dict[str, int] = field(default_factory=dict)  # by property
    # By entity or claim: the nodes that list it or a fact of it, and those that repeat its key.
    listed_by: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    named_by: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    sources: dict[int, set[int]] = field(default_factory=dict)  # only if a row splits
    to_split: set[int] = field(default_factory=set)  # the entities that such a row may mean


def names_in(row: EditRow) -> list[str]:
    """Of entities, old and new."""
    new = [row.to] if row.action in ("rename", "merge", "split") else []
    return list(filter(None, [row.entity, *row.entities, *row.fact[:1], *row.fact[-1:], *new]))


def read_for(rules: Rules, edits: Sequence[EditRow]) -> Asking[Read]:
    snapshot, read = rules.snapshot, Read()
    by_name = _by_name(snapshot, {fold_unquoted(name) for row in edits for name in names_in(row)})

    def named(some: Iterator[EditRow]) -> set[int]:
        return {node for row in some for name in names_in(row) for node in by_name[fold_unquoted(name)]}

    # Setting a value of an entity needs none of its relationships.
    whole = named(row for row in edits if row.fact or row.action not in ("set", "retype"))
    retyped = (by_name[fold_unquoted(row.entity)] for row in edits if row.action == "retype")
    whole = whole.union(
        *(nodes for nodes in retyped if len(nodes) > 1)
    )  # one may have come back, to be merged
    old_types = {fold_unquoted(row.from_type) for row in edits if row.from_type}
    read.entities = named(iter(edits)) | _of_types(snapshot, old_types)
    claims = yield from _claims(snapshot, whole, read)
    vectors = {*snapshot.profile.facts.embeddings, *snapshot.profile.nodes["entity"].embeddings}
    for page in _pages(whole | claims):
        _take((yield ReadElements(page, relationships_at=page)), read, vectors)
    for page in _pages(read.entities - whole):
        wanted = Projection(prefix="", without=frozenset(vectors), noted=frozenset(vectors))
        _take((yield ReadElements(page, wanted)), read, ())
    for page in _pages(_facts_of_types(snapshot, old_types) - read.relationships.keys()):
        _take((yield ReadElements(relationships=page)), read, vectors)
    read.entities &= read.nodes.keys()
    _find_holders(rules, whole & read.entities, claims, read)
    ends = {end for found in read.relationships.values() for end in (found.start, found.end)}
    for node in ends.union(*read.listed_by.values(), *read.named_by.values()) - read.nodes.keys():
        if node in snapshot.names:
            read.nodes[node] = Node(node, snapshot.labels[node], snapshot.properties[node])
    # An end that came after the scan is met as a change when the edit is applied.
    known = (found for found in read.relationships.values() if {found.start, found.end} <= read.nodes.keys())
    read.relationships = {found.id: found for found in known}
    if any(row.action == "split" for row in edits):
        read.to_split = named(row for row in edits if row.action == "split") & read.entities
        read.sources = yield from _sources(rules, read, whole & read.entities)
    return read


def _by_name(snapshot: GraphSnapshot, sought: Collection[str]) -> dict[str, set[int]]:
    found = defaultdict(set)
    for node, name, key, properties in rows(snapshot.of_role("entity"), "name", "key", "properties"):
        for spelling in {name, key or name, *former_names(properties)}:
            if (folded := fold_unquoted(spelling)) in sought:
                found[folded].add(node)
    return found


def _of_types(snapshot: GraphSnapshot, sought: set[str]) -> set[int]:
    entities = rows(snapshot.of_role("entity"), "labels", "properties") if sought else ()
    return {
        node[0]
        for node in entities
        if not sought.isdisjoint(map(fold_unquoted, types_of(snapshot.profile, Node(*node))))
    }


def _facts_of_types(snapshot: GraphSnapshot, sought: Collection[str]) -> set[int]:
    """With the other facts between the same entities."""
    if not (sought and facts_have_types(snapshot.profile)):
        return set()
    facts = [snapshot.fact[number] for number in ids(snapshot.facts)]
    own = (fact for fact in facts if fold_unquoted(type_of_fact(snapshot.profile, fact)) in sought)
    pairs = {frozenset((fact.start, fact.end)) for fact in own}
    return {fact.id for fact in facts if frozenset((fact.start, fact.end)) in pairs}


def _claims(snapshot: GraphSnapshot, entities: Collection[int], read: Read) -> Asking[set[int]]:
    """The nodes that repeat the key of one of these."""
    by_key, found = {snapshot.keys[node]: node for node in entities}, set[int]()
    for copy in (copy for copy in snapshot.profile.merge.mentions if copy.on != "fact" and entities):
        every: Subgraph = yield ReadElements(
            ids(snapshot.of_role(copy.on)), Projection(frozenset(copy.properties))
        )
        for node in every.nodes:
            for key in by_key.keys() & map(str, filter(is_key, node.properties.values())):
                read.named_by[by_key[key]].add(node.id)
                found.add(node.id)
    return found


def _pages(numbers: Collection[int]) -> Iterator[list[int]]:
    ordered = sorted(numbers)
    return (ordered[first : first + _AT_ONCE] for first in range(0, len(ordered), _AT_ONCE))


def _take(found: Subgraph, read: Read, vectors: Collection[str]) -> None:
    """Of a vector only the first number is kept, by which a preview knows that there is one."""
    for properties in (element.properties for own in (found.nodes, found.relationships) for element in own):
        for name in vectors:
            if isinstance(vector := properties.get(name), list):
                read.vector_lengths[name], properties[name] = len(vector), vector[:1]
    read.nodes |= {node.id: node for node in found.nodes}
    read.relationships |= {relationship.id: relationship for relationship in found.relationships}


def _find_holders(rules: Rules, entities: set[int], claims: set[int], read: Read) -> None:
    snapshot, profile = rules.snapshot, rules.snapshot.profile
    listed: dict[str, list[tuple[Properties, tuple[int, ...]]]] = {
        "entity": [(read.nodes[node].properties, (node,)) for node in entities],
        "claim": [(read.nodes[node].properties, (node,)) for node in claims & read.nodes.keys()],
        "fact": [
            (r.properties, (r.start, r.end)) for r in read.relationships.values() if r.id in snapshot.fact
        ],
    }
    for rule in (*profile.references, *profile.back_references) if entities else ():
        owners: dict[Key, list[int]] = defaultdict(list)
        for properties, nodes in listed.get(rule.to, ()) if rule.on != "fact" else ():
            if is_key(key := properties.get(rule.by)):
                owners[key] += nodes
        spec = profile.nodes["entity"]
        holders = (
            read.named_by if rule.to == "entity" and rule.by in (*spec.key, *spec.name) else read.listed_by
        )
        for holder, properties in rows(snapshot.in_any_tenant(rule.on), "properties") if owners else ():
            cited = filter(is_key, read_ids(properties.get(rule.property), rule.separator))
            for key in owners.keys() & cited if holder >= 0 else ():
                for owner in owners[key]:
                    holders[owner].add(holder)
    if entities and (prefix := profile.attribute_prefix):
        by_key, resolver = (
            {snapshot.keys[node]: node for node in entities},
            Resolver((), rules.keys_in_text()),
        )
        for holder, properties in rows(snapshot.in_any_tenant("entity"), "properties"):
            for named in by_key.keys() & entities_named(properties, prefix, resolver):
                read.named_by[by_key[named]].add(holder)


def _sources(rules: Rules, read: Read, entities: set[int]) -> Asking[dict[int, set[int]]]:
    """Of each entity and claim that was read. One that may be split has those of its facts too."""
    snapshot = rules.snapshot
    elements = [own for own in map(snapshot.element, read.nodes) if own[0] in ("entity", "claim")]
    if snapshot.profile.is_own_schema:
        origins = rules.origins()
        return {node: set(origins.get(node, ())) for _, node in elements}
    facts = read.relationships.keys() & snapshot.fact.keys() if snapshot.profile.facts_cite_sources else ()
    cited = yield from rules.sources_of([*elements, *(("fact", fact) for fact in facts)])
    sources = {node: set(cited[role, node]) for role, node in elements}
    for fact in map(snapshot.fact.__getitem__, facts):
        for end in entities & {fact.start, fact.end}:
            sources[end].update(cited["fact", fact.id])
    return sources
