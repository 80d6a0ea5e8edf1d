"""One batch of repairs inside one transaction: lock, re-check, change. Apply and undo both use it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from functools import cached_property

from msgspec import structs

from kgwork._apply.journal import Action, Entry, Journal
from kgwork._apply.locate import DriftError, lock_and_read
from kgwork._apply.merging import Merger, Merges, add_reach
from kgwork._base.errors import listing
from kgwork._graph.changes import (
    Change,
    CreateNode,
    CreateRelationship,
    DeleteNode,
    DeleteRelationship,
    Edge,
    NodeChange,
    UpdateNode,
    UpdateRelationship,
)
from kgwork._graph.model import Lookup, Node, Relationship, edited
from kgwork._graph.store import Transaction
from kgwork._graph.values import Key, Properties, digest, same, unwritable
from kgwork._plan.conditions import (
    CompanionUnchanged,
    Condition,
    Linked,
    Missing,
    NoNewFact,
    NoNewMention,
    OtherSourcesUnchanged,
    Present,
    PropertyUnchanged,
    Unprotected,
)
from kgwork._plan.footprint import footprint_of
from kgwork._plan.repair import Identity, Naming, Repair
from kgwork._plan.signatures import content_digest, describe, find_keys
from kgwork._profiles.schema import Selector
from kgwork._provenance.contributions import contributions_in, facts_stated, others_digest
from kgwork._provenance.outside_sources import OutsideSources
from kgwork._snapshot.requests import SoughtNames


@dataclass(frozen=True)
class Context:
    action: Action
    nodes: Mapping[int, Identity]
    naming: Naming
    lookups: Sequence[Lookup] = ()
    protect: Sequence[Selector] = ()
    outside: OutsideSources | None = None
    text_matches: Mapping[SoughtNames, Sized] = field(default_factory=dict)  # by a second look, taken again
    merges: Merges | None = None


class BatchRun:
    def __init__(
        self, transaction: Transaction, repairs: Sequence[Repair], context: Context, journal: Journal
    ):
        effects = journal.effects
        self._transaction = transaction
        self._repairs = repairs = [
            structs.replace(repair, changes=[]) if repair.merge else repair for repair in repairs
        ]
        self._context = context
        self._effects = effects.copy()  # the transaction may yet be rolled back
        self._deleted_before = effects.deleted_nodes
        footprint = footprint_of(repairs)
        footprint.properties.update(name for selector in context.protect for name in selector.properties)
        if context.merges:
            add_reach(footprint, context.merges, repairs, effects)
        # The journal's identities come first, since the run's own changes alter a signature.
        self._identities = {name: journal.nodes.get(name) or context.nodes[name] for name in footprint.nodes}
        # A deleted node is not looked for: whatever has its key now is another node.
        present = {
            name: identity for name, identity in self._identities.items() if name not in effects.deleted_nodes
        }
        self._located, self._graph = lock_and_read(transaction, footprint, present, context.naming)
        self._keys_in_use = find_keys(transaction, self._keys_that_must_be_free())

    def check(self) -> list[Entry]:
        """Try each repair on the working set, all or nothing."""
        entries, merger = [], self._merger()
        for repair in self._repairs:
            entries.append(entry := self._try(repair, merger))
            self._effects.absorb(self._context.action, entry)
        return entries

    def write(self) -> dict[int, Identity]:
        """Write what `check` accepted, and return the identities of the nodes as they now are."""
        new_ids = self._graph.write(self._transaction)
        keyless = {
            name: new_ids.get(found[0], found[0])
            for name, found in self._located.items()
            if self._identities[name].signature and len(found) == 1 and found[0] in self._graph.nodes
        }
        known = {node: self._identities[name] for name, node in keyless.items()}
        described = describe(self._transaction, known, self._context.naming)
        return self._identities | {name: described[node] for name, node in keyless.items()}

    def _merger(self) -> Merger | None:
        """It is not kept: it refers back, and the cycle would keep each batch in memory to the run's end."""
        merges = self._context.merges
        if not merges or not any(repair.merge for repair in self._repairs):
            return None
        return Merger(
            merges, self._graph, self._effects, self._located, self._identities, self._node, self._name
        )

    def _keys_that_must_be_free(self) -> set[tuple[Lookup | None, Key | None]]:
        keys: set[tuple[Lookup | None, Key | None]] = set()
        for repair in self._repairs:
            for condition in repair.conditions:
                if isinstance(condition, Missing):
                    keys.update((self._context.lookups[condition.lookup], key) for key in condition.keys)
            for change in repair.changes if self._context.action == "undo" else ():
                keys.update(self._keys_taken_by(change))
        return keys

    def _keys_taken_by(self, change: Change) -> Iterator[tuple[Lookup | None, Key | None]]:
        if isinstance(change, CreateNode):
            identity = self._identities[change.node]
            yield from ((lookup, identity.key) for lookup in self._context.naming.rivals(identity))
        elif isinstance(change, CreateRelationship) and (edge := change.edge).key:
            yield Lookup(edge.type, edge.key, relationships=True), edge.properties[edge.key]

    def _require_key_free(self, change: CreateNode | CreateRelationship) -> None:
        """The twins that a node had at the audit, and that the run did not delete, are not in its way."""
        keys = list(self._keys_taken_by(change))
        users = {user for key in keys for user in self._keys_in_use.get(key, ())}
        if isinstance(change, CreateNode):  # a merge's survivor may just have given the key back
            known, identity = self._graph.nodes, self._identities[change.node]
            users = {
                n
                for n in users
                if n not in known or known[n].properties.get(identity.property or "") == identity.key
            }
        allowed = 0
        if isinstance(change, CreateNode) and (identity := self._identities[change.node]).twins > 1:
            allowed = identity.twins - self._deleted_twins[identity.property, identity.key]
        if len(users) > max(allowed, 0):
            raise DriftError(f"The key {keys[0][1]} is in use again.")

    @cached_property
    def _deleted_twins(self) -> Counter[tuple[str | None, Key | None]]:
        deleted = (self._context.nodes[name] for name in self._deleted_before)
        return Counter((identity.property, identity.key) for identity in deleted if identity.twins > 1)

    def _try(self, repair: Repair, merger: Merger | None) -> Entry:
        entry = Entry(repair.id, repair.kind, repair.subject, needs=repair.needs, stage=repair.stage)
        applying = self._context.action == "apply"
        if unmet := [needed for needed in repair.needs if (needed in self._effects.applied) != applying]:
            which = (
                "It needs repair {}, which was not applied." if applying else "Repair {} still rests on it."
            )
            return structs.replace(entry, skipped=which.format(unmet[0]), waiting=True)
        if any(stage < repair.stage for stage in self._effects.skipped_stages):
            return structs.replace(entry, skipped="An earlier step of the forget was skipped.")
        self._graph.savepoint()
        try:
            for condition in repair.conditions:
                self._confirm(condition)
            merged, changes, to_undo = None, repair.changes, []
            if repair.merge and merger:
                merged = merger.sides(repair.id, repair.merge)
                changes = merger.changes(repair.merge, *merged)
                to_undo = merger.to_undo(*merged)
                for node in {*merged, *(change.node for change in changes if isinstance(change, UpdateNode))}:
                    self._confirm(Unprotected(node))
            entry.changes = [made for change in changes if (made := self._make(change))]
            entry.merged, entry.to_undo = merged, to_undo
        except DriftError as drift:
            self._graph.roll_back()
            entry.skipped = re.sub("^the ", "The ", str(drift))
        return entry

    def _confirm(self, condition: Condition) -> None:
        match condition:
            case Missing():
                for key in condition.keys:
                    if (self._context.lookups[condition.lookup], key) in self._keys_in_use:
                        raise DriftError(f"{key} was missing at the audit, and exists now.")
            case Present():
                self._node(condition.node)
            case Unprotected():
                node = self._node(condition.node)
                if any(selector.matches(node.labels, node.properties) for selector in self._context.protect):
                    raise DriftError(f"{self._name(condition.node)} is protected now.")
            case PropertyUnchanged(element=element):
                found = self._node(element) if isinstance(element, int) else self._relationship(element)
                if digest(found.properties.get(condition.property)) not in condition.digests:
                    raise DriftError(f"{condition.property} of {self._name(element)} has changed.")
            case Linked():
                if not self._between(condition.edge):
                    raise DriftError(f"{self._name(condition.edge)} is gone.")
            case OtherSourcesUnchanged():
                node = self._node(condition.node)
                given = contributions_in(link for link in self._graph.at(node.id) if link.start == node.id)
                if others_digest(node.properties.get("id"), given, condition.sources) != condition.digest:
                    raise DriftError(f"What other sources say of {self._name(condition.node)} has changed.")
            case NoNewFact():
                stated = facts_stated(self._graph.at(self._node(condition.node).id), condition.sources)
                if new := stated.keys() - condition.facts:
                    raise DriftError(
                        f"{stated[min(new)]} was committed again and gave {self._name(condition.node)} "
                        "a new fact. Undo that commit first; or reject the pair, and commit the source again."
                    )
            case NoNewMention(names=names):
                if len(self._context.text_matches[names]) > condition.chunks:
                    raise DriftError(f"A text that came after the audit names {' and '.join(names)}.")
            case CompanionUnchanged(file, keys, field, expected, inverse):
                outside = self._context.outside
                if not outside or outside.digest(file, keys, field, inverse=inverse) != expected:
                    raise DriftError(f"What {file} says of {listing(keys)} has changed.")

    def _make(self, change: Change) -> Change | None:
        """Make a change, and return it with its whole before-image. None if there was nothing to do."""
        if self._keys_in_use and isinstance(change, (CreateNode, CreateRelationship)):
            self._require_key_free(change)
        return (
            self._change_node(change) if isinstance(change, NodeChange) else self._change_relationship(change)
        )

    def _change_node(self, change: NodeChange) -> Change:
        if isinstance(change, CreateNode):
            self._located[change.node] = [self._graph.new_id()]
            self._graph.put(Node(self._located[change.node][0], change.labels, change.properties))
            return change
        node = self._node(change.node)
        if isinstance(change, UpdateNode):
            self._graph.put(structs.replace(node, properties=self._updated(change.node, node, change)))
            return change
        expected = change.digest or content_digest(change.labels, change.properties)
        if content_digest(node.labels, node.properties) != expected:
            raise DriftError(f"The labels or properties of {self._name(change.node)} have changed.")
        if late := self._graph.at(node.id):
            raise DriftError(f"{self._name(change.node)} has gained a relationship ({late[0].type}).")
        self._graph.remove(node)
        return DeleteNode(change.node, node.labels, _restorable(node.properties))

    def _change_relationship(
        self, change: CreateRelationship | DeleteRelationship | UpdateRelationship
    ) -> Change | None:
        edge = change.edge
        if isinstance(change, CreateRelationship):
            there = (
                self._between(edge) if change.unless == "any" else self._equal(edge, digest(edge.properties))
            )
            if len(there) > change.beside:
                return None
            start, end = self._node(edge.start).id, self._node(edge.end).id
            self._graph.put(Relationship(self._graph.new_id(), edge.type, start, end, edge.properties))
            return change
        if isinstance(change, UpdateRelationship):
            found = self._relationship(edge)
            properties = self._updated(edge, found, change)
            self._graph.put(structs.replace(found, properties=properties))
            return structs.replace(change, edge=structs.replace(edge, digest=digest(properties)))
        if edge.id in self._effects.deleted_edges:
            return None  # it went with its other end
        equal = self._equal(edge, self._expected_digest(edge))
        if not equal:
            raise DriftError(f"{self._name(edge)} has changed or is gone.")
        self._graph.remove(equal[0])
        whole = structs.replace(edge, properties=_restorable(equal[0].properties), digest=None)
        return DeleteRelationship(whole, beside=len(equal) - 1)

    def _updated(
        self, name: int | Edge, found: Node | Relationship, change: UpdateNode | UpdateRelationship
    ) -> Properties:
        for property_name, before in change.before.items():
            if not same(found.properties.get(property_name), before):
                raise DriftError(f"{property_name} of {self._name(name)} has changed.")
        return edited(found.properties, change.after)

    def _node(self, name: int) -> Node:
        found = self._located.get(name, [])
        if len(found) == 1 and found[0] in self._graph.nodes:
            return self._graph.nodes[found[0]]
        identity = self._identities[name]
        if name in self._effects.deleted_nodes:
            why = "was deleted by this run, and is not restored"
        elif identity.signature:
            why = "cannot be told from another node" if len(found) > 1 else "has changed or is gone"
        elif len(found) > 1:
            why = f"cannot be told from another node with the {identity.property} {identity.key!r}"
        else:
            why = f"is gone: no {identity.label or 'node'} has the {identity.property} {identity.key!r}"
        raise DriftError(f"{self._name(name)} {why}.")

    def _between(self, edge: Edge) -> list[Relationship]:
        return self._graph.between(self._node(edge.start).id, edge.type, self._node(edge.end).id)

    def _equal(self, edge: Edge, expected: str) -> list[Relationship]:
        return [
            relationship
            for relationship in self._between(edge)
            if digest(relationship.properties) == expected
        ]

    def _expected_digest(self, edge: Edge) -> str:
        own = None if edge.id is None else self._effects.edge_digests.get(edge.id)
        return own or edge.digest or digest(edge.properties)

    def _relationship(self, edge: Edge) -> Relationship:
        """By its key, or else by its content. Among equal ones it makes no difference which."""
        if key := edge.key:
            found = [
                relationship
                for relationship in self._between(edge)
                if same(relationship.properties.get(key), edge.properties[key])
            ]
        else:
            found = self._equal(edge, self._expected_digest(edge))[:1]
        if len(found) != 1:
            why = "cannot be told from another relationship" if found else "has changed or is gone"
            raise DriftError(f"{self._name(edge)} {why}.")
        return found[0]

    def _name(self, element: int | Edge) -> str:
        if isinstance(element, int):
            return self._identities[element].name
        return f"the relationship {self._name(element.start)} -{element.type}→ {self._name(element.end)}"


def _restorable(properties: Properties) -> Properties:
    if name := unwritable(properties):
        raise DriftError(f"{name} holds a type of value that kgwork could not write back.")
    return properties
