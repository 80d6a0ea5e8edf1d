"""Plan the repairs that bring a graph and its companion back into step."""

from kgwork._base.errors import counted
from kgwork._frameworks.companions.changes import EmbedRow
from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._frameworks.companions.protocol import VectorPlace
from kgwork._frameworks.companions.vectors import vector_name
from kgwork._graph.changes import Change, CreateNode, CreateRelationship, Edge, UpdateNode
from kgwork._graph.model import Lookup
from kgwork._graph.values import Properties
from kgwork._plan.conditions import CompanionUnchanged, Condition, Unlinked, Unprotected
from kgwork._plan.draft import Draft, mark_unconfirmed
from kgwork._plan.kinds import FORGET
from kgwork._plan.repair import Repair
from kgwork._planners.embeddings import OLD_STAND_IN
from kgwork._snapshot.columns import rows
from kgwork._snapshot.comparison import Comparison, LostItem, is_stub
from kgwork._snapshot.snapshot import Element, is_outside


def plan_companions(draft: Draft, comparison: Comparison, *, can_embed: bool) -> None:
    """It comes after the deletions, which take their own rows along."""
    if not draft.snapshot.beside:
        return
    removed = draft.removed()
    planner = _LostItems(draft, removed)
    for item in sorted(comparison.lost, key=lambda item: (len(item.lost.names), item.name)):
        planner.plan(item)
    how = (
        "The embedding service computes it."
        if can_embed
        else "With no [embedding_service] in kgwork.toml, it gets a stand-in: the mean of related vectors."
    )
    for element, place in comparison.missing.items():
        if element not in removed:
            _embed(draft, element, place, f"It has no vector, so no search finds it. {how}")
    stand_ins = {element: place for element, place in comparison.stand_ins.items() if element not in removed}
    if draft.forgotten:
        draft.forgotten.old_vectors = sorted(_old_vectors(draft, draft.forgotten, comparison))
    if draft.forgotten and stand_ins:
        renewed = [_embedding(draft, element, place) for element, place in stand_ins.items()]
        draft.add(
            FORGET, None, OLD_STAND_IN, [], subject=counted(len(renewed), "stand-in vector"), rows=renewed
        )
    for element, place in stand_ins.items() if can_embed and not draft.forgotten else ():
        _embed(draft, element, place, f"Its vector is a stand-in. {how}")


def note_stand_ins(draft: Draft) -> None:
    """Say, before they are approved, which repairs write a text that no service will embed."""
    beside = draft.snapshot.beside
    if not beside or beside.companion.tables().isdisjoint(beside.framework.VECTOR_TABLES):
        return
    for repair in draft.repairs:
        changed = (change.node for change in repair.changes if isinstance(change, UpdateNode))
        if repair.merge or (repair.kind == "link" and any(is_stub(draft.snapshot, node) for node in changed)):
            repair.notes.append(
                "With no [embedding_service] in kgwork.toml, a new or changed text gets a stand-in for its "
                "vector, with which a search may miss it."
            )


def _old_vectors(draft: Draft, forgotten: Forgotten, comparison: Comparison) -> set[str]:
    replaced, cut = draft.removed(FORGET) | draft.rebuilt, {source.key for source in forgotten.sources}
    return {
        vector_name(place.table, place.handle)
        for element, place in comparison.places.items()
        if element in replaced or (element[0] == "chunk" and place.key in cut)
    }


def _embed(draft: Draft, element: Element, place: VectorPlace, reason: str) -> None:
    snapshot, (role, number) = draft.snapshot, element
    node = snapshot.fact[number].start if role == "fact" else number
    draft.add(
        "embed", node, reason, [], subject=snapshot.name(element), rows=[_embedding(draft, element, place)]
    )


def _embedding(draft: Draft, element: Element, place: VectorPlace) -> EmbedRow:
    snapshot, (role, node) = draft.snapshot, element
    of: int | Edge | str = node
    if role == "fact":
        fact = snapshot.fact[node]
        of = Edge(None, fact.start, fact.type, fact.end)
    elif is_outside(node):
        of = snapshot.profile.nodes[snapshot.profile.source_role].files[0]
    return EmbedRow(place.table, place.key, of)


class _LostItems:
    def __init__(self, draft: Draft, removed: set[Element]) -> None:
        self._draft, self._snapshot, self._removed = draft, draft.snapshot, removed
        entities, profile = draft.snapshot.of_role("entity"), draft.snapshot.profile
        self._nodes: dict[str, int] = {key: node for node, key in rows(entities, "key")}
        assert draft.snapshot.beside
        self._framework = draft.snapshot.beside.framework
        self._restored: dict[str, int] = {}  # by an entity's name, the repair
        labels = (*entities["label"][:1].dropna(), draft.snapshot.tenant, profile.default_tenant)
        self._lookup = Lookup(next(filter(None, labels), None), profile.nodes["entity"].key[0])

    def plan(self, item: LostItem) -> None:
        forgotten = [source for source in item.sources if source in self._removed]
        if forgotten and len(forgotten) == len(item.sources):
            self._drop(
                FORGET, item, "It is not in the graph, and its rows rest on a forgotten document alone."
            )
        elif forgotten and item.is_last_copy:
            why = "It is lost from the graph, and its rows also rest on other documents. Restore it first."
            self._draft.note("forget_leftovers", forgotten[0], why, subject=item.name)
        elif not item.is_last_copy:
            self._drop(
                "drop",
                item,
                f"It is not in the graph, but has left {counted(len(item.rows), 'row')} in other stores.",
            )
        else:
            restore = self._restore(item)
            other = f" Approve either this, or repair {restore.id}, which puts it back." if restore else ""
            self._drop("discard", item, f"It is not in the graph, so this may be its last copy.{other}")

    def _drop(self, kind: str, item: LostItem, reason: str) -> None:
        deletions = [self._draft.row_deletion(table, key) for table, key in item.rows]
        self._draft.add(
            kind, None, reason, [], subject=item.name, rows=deletions, conditions=self._absent(item)
        )

    def _restore(self, item: LostItem) -> Repair | None:
        names, was = item.lost.names, item.lost.item
        # The rows of an apply that was cut off are about to go.
        if was is None or self._snapshot.is_half_applied:
            return None
        conditions = [*self._absent(item), *self._same_text(item)]
        if len(names) == 1:
            change: Change = CreateNode(self._node(names[0]), (str(self._lookup.label),), was.properties)
        elif all(map(self._can_gain_a_fact, names)):
            change = CreateRelationship(self._fact(item, was.properties))
            conditions += [Unprotected(self._node(name)) for name in names]
        else:
            return None
        lacks = "type" if len(names) == 1 else "weight"
        repair = self._draft.add(
            "restore",
            None,
            f"It is missing from the graph, and is put back from a copy. That does not record its {lacks}.",
            [change],
            subject=item.name,
            conditions=conditions,
            needs=sorted({self._restored[name] for name in names if name in self._restored}),
        )
        mark_unconfirmed(repair, "someone may have removed it on purpose")
        self._restored |= {names[0]: repair.id} if len(names) == 1 else {}
        return repair

    def _can_gain_a_fact(self, name: str) -> bool:
        node = self._node(name)
        is_there = node not in self._draft.new_nodes and ("entity", node) not in self._removed
        return name in self._restored or (is_there and node not in self._snapshot.protected)

    def _absent(self, item: LostItem) -> list[Condition]:
        """That the graph still lacks it."""
        names, key, outside = item.lost.names, item.rows[0][1], self._snapshot.outside
        if len(names) == 2:
            return [Unlinked(self._fact(item, {}))]
        if names or not outside:
            return [*self._draft.missing([self._lookup if names else Lookup(None, "id")], names or [key])]
        files = self._snapshot.profile.nodes[self._snapshot.profile.source_role].files
        return [CompanionUnchanged(file, (key,), None, outside.digest(file, [key], None)) for file in files]

    def _same_text(self, item: LostItem) -> list[Condition]:
        outside = self._snapshot.outside
        return [
            CompanionUnchanged(table, (key,), "content", outside.digest(table, [key], "content"))
            for table, key in item.rows
            if outside and "content" in outside.rows(table).get(key, ())
        ]

    def _fact(self, item: LostItem, properties: Properties) -> Edge:
        start, end = map(self._node, item.lost.names)
        return Edge(None, start, self._framework.FACT_TYPE, end, properties)

    def _node(self, name: str) -> int:
        if name not in self._nodes:
            self._nodes[name] = self._draft.new_node(name, str(self._lookup.label), self._lookup.property)
        return self._nodes[name]
