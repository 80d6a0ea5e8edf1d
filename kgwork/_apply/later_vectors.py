"""A vector follows its text, so one that was computed since does not stand in the way of a forget's undo."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import structs

from kgwork._apply.changing import Changer
from kgwork._apply.working_set import DriftError, WorkingSet
from kgwork._frameworks.companions.changes import RowChanged, compared
from kgwork._frameworks.companions.editor import RowEditor
from kgwork._graph.changes import Change, UpdateNode, UpdateRelationship
from kgwork._graph.model import Relationship, edited
from kgwork._graph.values import Properties, same
from kgwork._profiles.embedded import stand_in_mark
from kgwork._provenance.checksums import CHECKSUMS, rechecked


def take_back_change(changer: Changer, working: WorkingSet, change: Change) -> None:
    """`change` is the inverse of what a forget did to the graph."""
    if not isinstance(change, UpdateNode | UpdateRelationship):
        changer.make(change)
        return
    left = change.before
    vectors = {
        n: left[n] for name in left if stand_in_mark(name) in left for n in (name, stand_in_mark(name))
    }
    if vectors and left.keys() <= {*vectors, CHECKSUMS}:
        with suppress(DriftError):  # it changed no text, so a later vector is the better one
            changer.make(change)
    elif isinstance(change, UpdateNode):
        changer.require_values(change.node, _with(vectors, working.node(change.node).properties), left)
        changer.make(structs.replace(change, before={}))
    else:
        found = _relationship(working, change, vectors)
        changer.require_values(change.edge, _with(vectors, found.properties), left)
        working.graph.update_relationship(found, change.after, change.edge)


def _with(vectors: Properties, found: Properties) -> Properties:
    return edited(found, vectors | rechecked(found, vectors))


def _relationship(working: WorkingSet, change: UpdateRelationship, vectors: Properties) -> Relationship:
    """One without a key is known by its content, of which its vector is a part."""
    edge = change.edge
    if not (edge.key or working.equal_to(edge)):
        there = working.between(edge)
        for found in there:
            if len(there) == 1 or working.naming.digest(_with(vectors, found.properties)) == edge.digest:
                return found
    return working.relationship(edge)


def take_back_vector(editor: RowEditor, changes: Sequence[RowChanged]) -> None:
    """`changes` are the inverse of what one step of a forget did to one row, which is not as it left it.

    The step's other changes have shown that the text can go back. A field that it left alone stays as it is.
    """
    table, key = changes[0].table, changes[0].key
    left = changes[0].before if changes[0].after is None else None
    old = changes[-1].after if changes[-1].before is None else None
    if not (left and old):
        for change in changes:
            if change.after is None:
                editor.delete(table, key)
            elif change.before is None:
                editor.put(table, key, change.after)
            else:
                editor.update(table, key, dict.fromkeys(change.before) | change.after)
        return
    row = editor.get(table, key) or {}
    untouched = (name for name, value in compared(left).items() if same(old.get(name), value))
    editor.put(table, key, old | {name: row[name] for name in untouched if name in row})
