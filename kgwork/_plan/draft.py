"""What the planners share: the growing list of repairs, and the deletion of a node."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from kgwork._base.arrays import Numbers, distinct, in_order, joined, lists_by, numbers, paired, unpaired
from kgwork._base.deferred import pd
from kgwork._base.stop import checkpoint
from kgwork._base.text import as_json
from kgwork._frameworks.companions.changes import DeleteRow, row_digest
from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._frameworks.companions.protocol import CompanionRow
from kgwork._graph.changes import Change, DeleteNode, DeleteRelationship, Edge
from kgwork._graph.model import Lookup, Relationship
from kgwork._graph.values import Key, is_key
from kgwork._plan.conditions import Missing, Unprotected
from kgwork._plan.kinds import FORGET
from kgwork._plan.packing import RepairList
from kgwork._plan.repair import Group, Identity, Repair, Totals, naming_of
from kgwork._snapshot.columns import coded, ends_of, relationship_at, values_of
from kgwork._snapshot.findings import Finding
from kgwork._snapshot.snapshot import Element, GraphSnapshot, is_outside

_NEW_NODES = 2**52  # above the id of any stored node, and still exact in a browser
NO_SIGN_OF_A_SOURCE = "there is no sign that it ever had a source, so a person may have added it"


def mark_unconfirmed(repair: Repair, why: str) -> None:
    """Only a person may approve it. `why` is a clause."""
    repair.unconfirmed = True
    repair.notes.append(f"Unconfirmed: {why[0].upper()}{why[1:]}.")


class Draft:
    def __init__(self, snapshot: GraphSnapshot, holders: Numbers, fact_references: Mapping[int, int]) -> None:
        """`holders` has each node as often as it holds a reference."""
        self.snapshot = snapshot
        self.repairs = RepairList()
        self.groups: list[Group] = []
        self.lookups: dict[Lookup, int] = {}
        self.findings: list[Finding] = []  # about the plan, and what it leaves
        self.profile_doubts: list[str] = []  # the parts of the profile that match nothing
        self.naming = naming_of(snapshot.profile, snapshot.graph.store)
        self.new_nodes: dict[int, Identity] = {}  # those that the graph lacks, and a repair names
        self.forgotten_documents: set[int] = set()
        self.forgotten_chunks: set[int] = set()  # with a document's other parts
        self.forgotten: Forgotten | None = None
        self.losing: set[Element] = set()  # the entities and facts that stay, and lose a forgotten source
        self.renamed: dict[int, tuple[str, str]] = {}  # by entity, its old name and its new one
        self.outdated: set[Element] = set()  # they stay, and their text may repeat what is forgotten
        # Those of them that only offered sentences state, each with whether its text may stay as it is.
        self.in_doubt: dict[Element, bool] = {}
        self.by_hand: set[Element] = set()  # those of them whose text no commit gave
        self.rebuilt: set[Element] = set()  # those of them that get a new one
        self.samples: list[tuple[str, str]] = []  # as in the plan
        self.about: dict[int, Element] = {}  # for repairs that may change rows alone, by their ids
        self.possibly_curated: set[int] = set()  # entities to delete that may not have been extracted
        self.edited: set[int] = set()  # the entities that a person's edits name
        self.changed_by_edits: list[tuple[str, Element]] = []  # each with "delete" or "rewrite"
        self._holders = in_order(holders)
        self._fact_references = fact_references
        self._tenants = snapshot.tenants
        self._own_tenant = snapshot.tenant or next(iter(snapshot.tenants.values()), "")
        self._facts = snapshot.fact if snapshot.tenant is None else snapshot.facts.index
        self._keyed_facts = _facts_with_own_key(snapshot)
        self._relationships_at: dict[int, Numbers] = {}  # their places in the frame
        self._relationship = relationship_at(snapshot.relationships)

    def add(self, kind: str, node: int | None, reason: str, changes: list[Change], **details: Any) -> Repair:
        """Add a repair of this node, or of a fact that starts at it. With None it needs a `subject`."""
        checkpoint()
        subject = (
            details.pop("subject") if "subject" in details or node is None else self.snapshot.names[node]
        )
        tenant = self._own_tenant if node is None else self._tenants[node]
        repair = Repair(len(self.repairs) + 1, kind, subject, reason, changes, tenant=tenant, **details)
        if node is not None:
            is_fact = "→" in subject and "→" in subject.removeprefix(self.snapshot.names[node])
            repair.role = "fact" if is_fact else self.snapshot.roles[node] or ""
        self.repairs.append(repair)
        return repair

    def new_node(self, key: str, label: str, key_property: str) -> int:
        """A number for a node that does not exist."""
        node = _NEW_NODES + len(self.new_nodes)
        self.new_nodes[node] = Identity(key, node, label, key_property, key)
        return node

    def row_deletion(self, table: str, key: str) -> DeleteRow:
        assert self.snapshot.beside
        row = self.snapshot.beside.rows(table)[key]
        # A row may hold maps, which a property's value would take for tags.
        shown = {name: as_json(value) if _has_map(value) else value for name, value in row.items()}
        return DeleteRow(table, key, shown, row_digest(row))

    def rows_of(self, node: int) -> dict[str, CompanionRow]:
        """Of an outside source, by table."""
        snapshot, key = self.snapshot, str(self.snapshot.keys[node])
        files = next(
            spec.files for role, spec in snapshot.profile.nodes.items() if role == snapshot.roles[node]
        )
        return {
            file: found[key]
            for file in files
            if snapshot.outside and key in (found := snapshot.outside.rows(file))
        }

    def prepare_deletions(self, nodes: Collection[int]) -> None:
        """Gather the relationships of these nodes in one pass."""
        wanted, (starts, ends) = numbers(nodes), ends_of(self.snapshot.relationships)
        places = np.flatnonzero(np.isin(starts, wanted) | np.isin(ends, wanted))
        pairs = distinct(joined(paired(side[places], places) for side in (starts, ends)))
        by_node = lists_by(*unpaired(pairs))
        self._relationships_at |= {node: by_node.of(node) for node in nodes}

    def relationships_at(self, node: int) -> list[Relationship]:
        """Of a node whose deletion is prepared."""
        return list(map(self._relationship, self._relationships_at[node].tolist()))

    def neighbours(self, node: int) -> set[int]:
        """Of a node whose deletion is prepared. A node with a self-loop is its own."""
        return {
            relationship.end if relationship.start == node else relationship.start
            for relationship in self.relationships_at(node)
        }

    def delete(self, kind: str, node: int, reason: str, **details: Any) -> Repair:
        relationships = self.relationships_at(node)
        changes: list[Change] = [
            DeleteRelationship(self.edge(relationship)) for relationship in relationships
        ]
        repair = self.add(kind, node, reason, [*changes, DeleteNode(node)], **details)
        repair.conditions.append(Unprotected(node))
        repair.entities = int(self.snapshot.roles[node] == "entity")
        holders = self._holders.data
        repair.references = bisect_right(holders, node) - bisect_left(holders, node)
        repair.facts = self.facts_among(relationship.id for relationship in relationships)
        return repair

    @property
    def forgotten_outside(self) -> list[int]:
        return sorted(filter(is_outside, self.forgotten_chunks | self.forgotten_documents))

    def delete_fact(self, kind: str, number: int, reason: str, **details: Any) -> Repair:
        fact, subject = self.snapshot.fact[number], self.snapshot.name(("fact", number))
        changes: list[Change] = [DeleteRelationship(self.edge(fact))]
        return self.add(
            kind, fact.start, reason, changes, subject=subject, facts=self.facts_among([number]), **details
        )

    def forget_elements(self, reasons: Mapping[Element, str]) -> None:
        """Delete those of these nodes and facts that no repair deletes yet."""
        nodes = {element for element in reasons.keys() - self.removed() if element[0] != "fact"}
        self.prepare_deletions({node for _, node in nodes})
        for element in sorted(nodes):
            self.delete(FORGET, element[1], reasons[element])
        for element in sorted(reasons.keys() - self.removed()):
            self.delete_fact(FORGET, element[1], reasons[element])

    def remove_forgotten_sources(self) -> None:
        """The last steps of a forget. Whatever fails before them, the document is there to try again."""
        chunks, documents = self.forgotten_chunks, self.forgotten_documents
        self.prepare_deletions({*chunks, *documents})
        reasons = "It is part of a forgotten document, and of no other.", "This document is to be forgotten."
        for stage, nodes in enumerate([chunks, documents], 1):
            for node in sorted(nodes):
                if not is_outside(node):
                    self.delete(FORGET, node, reasons[stage - 1], stage=stage)
                elif self.snapshot.beside:
                    key = str(self.snapshot.keys[node])
                    deletions = [self.row_deletion(table, key) for table in self.rows_of(node)]
                    step = self.add(FORGET, node, reasons[stage - 1], [], stage=stage, rows=deletions)
                    self.about[step.id] = self.snapshot.element(node)

    def removed(self, kind: str | None = None) -> set[Element]:
        """The forgotten sources, and what the repairs so far delete, or those of one kind. No edit counts."""
        chosen = (repair for repair in self.repairs.read() if kind in (None, repair.kind) and not repair.edit)
        found = set(map(self.snapshot.element, self.forgotten_documents | self.forgotten_chunks))
        for change in (change for repair in chosen for change in repair.changes):
            if isinstance(change, DeleteNode):
                found.add(self.snapshot.element(change.node))
            elif isinstance(change, DeleteRelationship) and change.edge.id is not None:
                found.add(("fact", change.edge.id))
        return found

    def note(self, check: str, element: Element, detail: str, *, subject: str | None = None) -> None:
        subject = self.snapshot.subject(element) if subject is None else subject
        self.findings.append(Finding(check, subject, detail, element))

    def edge(self, relationship: Relationship) -> Edge:
        key = self.snapshot.profile.facts.key if relationship.id in self._keyed_facts else None
        return Edge(relationship.id, relationship.start, relationship.type, relationship.end, key=key)

    def facts_among(self, relationships: Iterable[int]) -> dict[int, int]:
        return {
            relationship: self._fact_references.get(relationship, 0)
            for relationship in relationships
            if relationship in self._facts
        }

    def missing(self, lookups: Iterable[Lookup], keys: Iterable[Key]) -> list[Missing]:
        keys = tuple(dict.fromkeys(keys))
        return [
            Missing(self.lookups.setdefault(lookup, len(self.lookups)), keys) for lookup in lookups if keys
        ]

    def totals(self) -> dict[str, Totals]:
        nodes, facts = self.snapshot.nodes, self.snapshot.facts
        tenants, places = coded(nodes["tenant"])
        is_counted = nodes["examined"].to_numpy() & (nodes.index >= 0)

        def by_tenant(holders: Any, weights: Any = None) -> list[int]:
            at = self.snapshot.places.of(np.asarray(holders))
            own = is_counted[at] if weights is None else is_counted[at] * weights
            return list(np.bincount(places[at], own, len(tenants)).astype(int).tolist())

        of_facts = facts.index.map(self._fact_references).fillna(0).to_numpy() if self._fact_references else 0
        columns = (
            by_tenant(self.snapshot.of_role("entity").index),
            by_tenant(facts["start"]),
            np.add(by_tenant(self._holders), by_tenant(facts["start"], of_facts)).tolist(),
        )
        return {
            tenants[place]: Totals(*(column[place] for column in columns))
            for place in pd.unique(places[is_counted]).tolist()
        }


def _has_map(value: object) -> bool:
    return any(map(_has_map, value)) if isinstance(value, list) else isinstance(value, dict)


def _facts_with_own_key(snapshot: GraphSnapshot) -> set[int]:
    name = snapshot.profile.facts.key
    if name is None:
        return set()
    keys = {fact: key for fact, key in values_of(snapshot.in_any_tenant("fact"), name) if is_key(key)}
    uses = Counter(keys.values())
    return {fact for fact, key in keys.items() if uses[key] == 1}
