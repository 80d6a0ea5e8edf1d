"""Steps of a forget that set properties, in the graph or in the rows of a source outside it."""

from collections.abc import Collection, Iterable, Mapping

from kgwork._frameworks.companions.changes import RowChange, UpdateRow
from kgwork._graph.changes import Change, UpdateNode, UpdateRelationship
from kgwork._graph.model import Projection, Relationship, Subgraph
from kgwork._graph.values import Properties, same
from kgwork._plan.conditions import Condition, Unprotected
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import FORGET
from kgwork._plan.repair import Repair
from kgwork._provenance.checksums import rechecked
from kgwork._snapshot.columns import relationships_of
from kgwork._snapshot.requests import Asking, ReadElements
from kgwork._snapshot.snapshot import Element, GraphSnapshot

RELATIONSHIPS = "fact", "link"  # a link is any relationship that is no fact


def read_properties(
    elements: Collection[Element], names: Collection[str] | None
) -> Asking[dict[Element, Properties]]:
    """What the snapshot lacks. A fact comes with all its properties, and so does a node without `names`."""
    nodes = {number: role for role, number in elements if role not in RELATIONSHIPS}
    facts = {number: role for role, number in elements if role in RELATIONSHIPS}
    wanted = None if names is None else Projection(frozenset(names))
    found: Subgraph = yield ReadElements(list(nodes), wanted, list(facts))
    of_nodes = {(nodes[node.id], node.id): node.properties for node in found.nodes}
    return of_nodes | {(facts[fact.id], fact.id): fact.properties for fact in found.relationships}


def edited_element(snapshot: GraphSnapshot, change: Change) -> Element | None:
    """The node or the fact whose properties it sets."""
    if isinstance(change, UpdateNode):
        return snapshot.element(change.node)
    if isinstance(change, UpdateRelationship) and change.edge.id in snapshot.fact:
        assert change.edge.id is not None
        return "fact", change.edge.id
    return None


def is_protected(snapshot: GraphSnapshot, element: Element) -> bool:
    return element[0] not in RELATIONSHIPS and element[1] in snapshot.protected


class Edits:
    """Each step starts from the values that the draft's earlier repairs leave."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self._seen = 0
        # By what is edited, each value with the repair that sets it.
        self._set: dict[object, dict[str, tuple[object, int]]] = {}

    def current(self, element: Element, stored: Properties) -> Properties:
        return self._current(_handle(element), stored)

    def current_row(self, table: str, key: str, stored: Properties) -> Properties:
        return self._current((table, key), stored)

    def add(
        self,
        element: Element,
        reason: str,
        before: Properties,
        after: Properties,
        rows: Mapping[str, tuple[Properties, Properties]] = {},
    ) -> Repair | None:
        """`rows` has a before and an after for each table. None if nothing would change."""
        draft, (role, number) = self.draft, element
        before, after = _differing(before, after | rechecked(before, after))
        needs = self._setters(_handle(element), after)
        changes: list[Change] = []
        conditions: list[Condition] = []
        updates: list[RowChange] = []
        if role in RELATIONSHIPS:
            fact = self.relationship(element)
            changes += [UpdateRelationship(draft.edge(fact), before, after)] if after else []
            number = fact.start
        elif after:
            changes.append(UpdateNode(number, before, after))
            conditions.append(Unprotected(number))
        for table, sides in rows.items():
            key, (old, new) = str(draft.snapshot.keys[number]), _differing(*sides)
            updates += [UpdateRow(table, key, old, new)] if new else []
            needs |= self._setters((table, key), new)
        if not (changes or updates):
            return None
        subject = (
            draft.snapshot.fact_name(fact.start, fact.end, {})
            if role == "link"
            else draft.snapshot.name(element)
        )
        details = {"subject": subject, "conditions": conditions, "needs": sorted(needs)}
        step = draft.add(FORGET, number, reason, changes, rows=updates, **details)
        draft.about[step.id] = draft.snapshot.element(number) if role == "link" else element
        return step

    def relationship(self, element: Element) -> Relationship:
        snapshot, number = self.draft.snapshot, element[1]
        return snapshot.fact.get(number) or relationships_of(snapshot.relationships.loc[[number]])[0]

    def editable(self, elements: Iterable[Element]) -> list[Element]:
        """Those that are not protected, and that the forget does not delete. A link goes with either end.

        What another repair deletes is edited all the same, since that one may not be approved.
        """
        snapshot, removed = self.draft.snapshot, self.draft.removed(FORGET)

        def stays(element: Element) -> bool:
            if element[0] != "link":
                return element not in removed and not is_protected(snapshot, element)
            link = self.relationship(element)
            return removed.isdisjoint([("fact", link.id), *map(snapshot.element, (link.start, link.end))])

        return sorted(filter(stays, elements))

    def read_again(self) -> None:
        """After a value of an earlier step was changed in place."""
        self._seen = 0

    def _current(self, handle: object, stored: Properties) -> Properties:
        values = stored | {name: value for name, (value, _) in self._earlier(handle).items()}
        return {name: value for name, value in values.items() if value is not None}

    def _setters(self, handle: object, names: Collection[str]) -> set[int]:
        return {repair for name, (_, repair) in self._earlier(handle).items() if name in names}

    def _earlier(self, handle: object) -> dict[str, tuple[object, int]]:
        for repair in self.draft.repairs[self._seen :]:
            for change in (*repair.changes, *repair.rows):
                if isinstance(change, UpdateNode | UpdateRelationship | UpdateRow):
                    own = self._set.setdefault(_edited_by(change), {})
                    own |= {name: (value, repair.id) for name, value in change.after.items()}
        self._seen = len(self.draft.repairs)
        return self._set.get(handle, {})


def _handle(element: Element) -> object:
    return ("fact", element[1]) if element[0] in RELATIONSHIPS else element[1]


def _edited_by(change: UpdateNode | UpdateRelationship | UpdateRow) -> object:
    if isinstance(change, UpdateRow):
        return change.table, change.key
    return change.node if isinstance(change, UpdateNode) else ("fact", change.edge.id)


def _differing(before: Properties, after: Properties) -> tuple[Properties, Properties]:
    names = [name for name in after if not same(before.get(name), after[name])]
    return {name: before.get(name) for name in names}, {name: after[name] for name in names}
