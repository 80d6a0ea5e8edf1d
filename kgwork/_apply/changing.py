"""Make a planned change on the working set, if what it changes is as the plan saw it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import assert_never

from msgspec import structs

from kgwork._apply.keys import KeysInUse, following, keys_held
from kgwork._apply.working_set import DriftError, WorkingSet
from kgwork._base.sentences import without_sentences
from kgwork._frameworks.lightrag.rows import ROWS
from kgwork._frameworks.lightrag.transfer.carried_text import without_item, without_sentence
from kgwork._graph.changes import (
    ALWAYS,
    Change,
    CreateNode,
    CreateRelationship,
    DeleteNode,
    DeleteRelationship,
    Edge,
    RelabelNode,
    RetypeRelationship,
    UpdateNode,
    UpdateRelationship,
)
from kgwork._graph.model import Lookup, Node, Relationship, edited
from kgwork._graph.values import Key, Properties, Value, is_key, same
from kgwork._plan.key_search import ScopedKey
from kgwork._plan.repair import Renamed
from kgwork._plan.signatures import UNSIGNED, content_digest
from kgwork._provenance.checksums import rechecked
from kgwork._provenance.id_lists import renamed_ids, without_ids


class Changer:
    def __init__(
        self,
        working: WorkingSet,
        keys: KeysInUse,
        deleted_twins: Mapping[tuple[str | None, Key | None], int] | None,
    ) -> None:
        """`deleted_twins` counts the run's deleted nodes that shared a key. Only an undo has it."""
        self._working, self._graph = working, working.graph
        self._keys, self._deleted_twins = keys, deleted_twins

    def make(self, change: Change) -> None:
        match change:
            case DeleteRelationship():
                if change.edge.id not in self._working.effects.deleted_edges:  # with its other end
                    found, beside = self._unchanged(change.edge)
                    self._graph.delete_relationship(found, beside, change.edge)
            case DeleteNode():
                self._delete_node(change)
            case UpdateNode():
                self._update_node(change)
            case CreateRelationship():
                self._create_relationship(change)
            case CreateNode():
                self._create_node(change)
            case UpdateRelationship():
                found = self._working.relationship(change.edge)
                self.require_values(change.edge, found.properties, change.before)
                self._graph.update_relationship(found, change.after, change.edge)
            case RelabelNode():
                self._relabel_node(change)
            case RetypeRelationship():
                self._retype_relationship(change)
            case _:
                assert_never(change)

    def joining(self, change: Change, renames: Sequence[Renamed]) -> Change:
        """A change of a join. The fact that stays must still say the same, and a list may have changed."""
        if isinstance(change, UpdateRelationship):
            self._unchanged(change.edge)
        if not isinstance(change, UpdateNode):
            return change
        before = {name: self._working.node(change.node).properties.get(name) for name in change.after}
        after = dict(before)
        for renamed in (renamed for renamed in renames if renamed.property in after):
            listed = after[renamed.property]
            if renamed.property == ROWS:
                after[ROWS] = without_item(str(listed), str(renamed.old))
            elif renamed.new is None:
                after[renamed.property] = without_ids(listed, [renamed.old], renamed.separator)
            else:
                after[renamed.property] = renamed_ids(listed, {renamed.old: renamed.new}, renamed.separator)
        return UpdateNode(change.node, before, after)

    def is_in_use(self, change: Change) -> bool:
        """Of a retraction: a stub goes with its last fact, unless it has become an entity."""
        if not isinstance(change, DeleteNode):
            return False
        node = self._working.node(change.node)
        is_same = content_digest(node.labels, node.properties, self._working.naming) == change.digest
        return bool(self._graph.at(node.id)) or not is_same

    def cutting(self, change: Change, renames: Sequence[Renamed]) -> Change:
        """A change of a cut. The forget and other cuts have changed the same things before it."""
        if isinstance(change, DeleteNode):  # the cut's conditions see to it that it has no new source
            node = self._working.node(change.node)
            return structs.replace(
                change, digest=content_digest(node.labels, node.properties, self._working.naming)
            )
        if not isinstance(change, UpdateNode):
            return change
        if [] in change.after.values():  # of a list, where a sentence leaves an empty text
            return self.joining(change, renames)
        return UpdateNode(change.node, *after_cut(self._working.node(change.node).properties, change.before))

    def _create_node(self, change: CreateNode) -> None:
        identity = self._working.identities[change.node]
        if self._deleted_twins is not None:
            # The twins that it had at the audit, and that the run did not delete, are not in its way.
            deleted = self._deleted_twins.get((identity.property, identity.key), 0)
            allowed = max(identity.twins - deleted, 0) if identity.twins > 1 else 0
            holders = self._keys.holders(keys_held(identity, (), self._working.naming))
            if sum(node >= 0 for node in holders) > allowed:
                raise DriftError(f"The key {identity.key} is in use again.")
        elif self._keys.holders(keys_held(identity, (), self._working.naming)):
            raise DriftError(f"Another node has the {identity.property} {identity.key!r} by now.")
        node = self._working.create_node(change.node, change.labels, change.properties)
        self._keys.note(node, identity.property)

    def _delete_node(self, change: DeleteNode) -> None:
        node, shown = self._working.node(change.node), self._working.shown(change.node)
        naming = self._working.naming
        expected = change.digest or content_digest(change.labels, change.properties, naming)
        if content_digest(node.labels, node.properties, naming) != expected:
            raise DriftError(f"The labels or properties of {shown} have changed.")
        if late := self._graph.at(node.id):
            raise DriftError(f"{shown} has gained a relationship ({late[0].type}).")
        self._graph.delete_node(node.id)

    def _update_node(self, change: UpdateNode) -> None:
        node, key_property = self._working.node(change.node), self._working.identities[change.node].property
        self.require_values(change.node, node.properties, change.before)
        becomes = Node(node.id, node.labels, edited(node.properties, change.after))
        beside = self._move_key(change, node, becomes) if key_property in change.after else 0
        self._graph.update_node(node.id, change.after, beside)
        self._keys.note(becomes, key_property)

    def _relabel_node(self, change: RelabelNode) -> None:
        node = self._working.node(change.node)
        if set(node.labels) != set(change.before):
            raise DriftError(f"The labels of {self._working.shown(change.node)} have changed.")
        becomes = Node(node.id, tuple(sorted(set(change.after))), node.properties)
        self._graph.relabel_node(node.id, becomes.labels, self._move_key(change, node, becomes))
        self._keys.note(becomes, self._working.identities[change.node].property)

    def _move_key(self, change: UpdateNode | RelabelNode, node: Node, becomes: Node) -> int:
        """The node is to be found by its new key and label. Returns how many others have what it gives up."""
        naming, old = self._working.naming, self._working.identities[change.node]
        if not old.twins:  # it has no key, and gets a new signature when the batch is written
            return 0
        new = following(old, becomes, naming)
        if not is_key(new.key):
            raise DriftError(
                f"{old.name} would have no key: its {old.property} must be a text or a whole number."
            )
        held, wanted = keys_held(old, node.labels, naming), keys_held(new, becomes.labels, naming)
        if len(self._keys.holders(wanted - held) - {node.id}) > change.beside:
            raise DriftError(
                f"Another node has the {new.property} {new.key!r}, so {old.name} cannot have it."
            )
        if (new.label, new.key) != (old.label, old.key):
            new.twins = len(self._keys.holders(keys_held(new, (), naming)) | {node.id})
            new.signature = new.signature or (UNSIGNED if new.twins > 1 else None)
            self._working.know_as(change.node, new)
        return len(self._keys.holders(held - wanted) - {node.id})

    def _create_relationship(self, change: CreateRelationship) -> None:
        edge = change.edge
        if self._deleted_twins is not None and edge.key and self._keys.in_store(_key_of(edge, edge.key)):
            raise DriftError(f"The key {edge.properties[edge.key]} is in use again.")
        there = self._working.between(edge)
        if change.unless == "equal" and len(there) > change.beside:
            digest = self._working.naming.digest
            expected = digest(edge.properties)
            there = [found for found in there if digest(found.properties) == expected]
        if len(there) <= change.beside:
            start, end = self._working.node(edge.start).id, self._working.node(edge.end).id
            self._graph.create_relationship(Relationship(0, edge.type, start, end, edge.properties), edge)

    def _retype_relationship(self, change: RetypeRelationship) -> None:
        """No store changes a type in place, so another relationship takes the place of this one."""
        found, _ = self._unchanged(change.edge)
        # Under its name, a later repair that is to delete it would take it for deleted.
        unnamed = structs.replace(change.edge, id=None)
        self._graph.delete_relationship(found, ALWAYS, unnamed)
        self._graph.create_relationship(structs.replace(found, type=change.after), unnamed)

    def _unchanged(self, edge: Edge) -> tuple[Relationship, int]:
        """The relationship, and how many equal ones are beside it."""
        equal = self._working.equal_to(edge)
        if not equal:
            raise DriftError(f"{self._working.shown(edge)} has changed or is gone.")
        return equal[0], len(equal) - 1

    def require_values(self, element: int | Edge, found: Properties, expected: Properties) -> None:
        for name, value in self._working.naming.content(expected).items():
            if not same(found.get(name), value):
                raise DriftError(f"{name} of {self._working.shown(element)} has changed.")


def after_cut(values: Properties, sentences: Properties) -> tuple[Properties, Properties]:
    """A cut is planned as its sentence alone, so that those of one text can be approved apart."""
    after = {
        name: _cut(name, values[name], sentence) for name, sentence in sentences.items() if name in values
    }
    after |= rechecked(values, after)
    return {name: values[name] for name in after}, after


def _cut(name: str, value: Value, sentence: str) -> Value:
    """An imported element's rows are cut row by row. In a list, each sentence keeps its place."""
    if isinstance(value, list):
        return [_cut(name, item, sentence) for item in value]
    if not isinstance(value, str):
        return value
    return without_sentence(value, sentence) if name == ROWS else without_sentences(value, [sentence])


def keys_asked_for(working: WorkingSet, changes: Sequence[Change], *, undoing: bool) -> Iterator[ScopedKey]:
    """What making these changes will look up, so that it can be done in bulk."""
    naming, identities = working.naming, working.identities
    moved: dict[int, Node] = {}
    for change in changes:
        if undoing and type(change) is CreateRelationship and change.edge.key:
            yield _key_of(change.edge, change.edge.key)
        elif type(change) is CreateNode:
            moved[change.node] = Node(0, change.labels, change.properties)
            yield from keys_held(identities[change.node], (), naming)
        elif type(change) is RelabelNode or (
            type(change) is UpdateNode and identities[change.node].property in change.after
        ):
            identity, node = identities[change.node], moved.get(change.node) or working.find(change.node)
            if not node:
                continue
            if isinstance(change, RelabelNode):
                moved[change.node] = Node(0, change.after, node.properties)
            else:
                moved[change.node] = Node(0, node.labels, edited(node.properties, change.after))
            before, after = (
                keys_held(following(identity, state, naming), state.labels, naming)
                for state in (node, moved[change.node])
            )
            yield from before | after if before != after else ()


def _key_of(edge: Edge, name: str) -> ScopedKey:
    return Lookup(edge.type, name, relationships=True), edge.properties[name]
