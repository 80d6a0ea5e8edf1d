"""Which nodes an edit can touch, whichever of the repairs before it are approved."""

from collections import defaultdict
from collections.abc import Iterable

from kgwork._graph.changes import CreateRelationship
from kgwork._plan.draft import Draft
from kgwork._plan.edit import Edit
from kgwork._planners.edit.reading import Read
from kgwork._planners.merge.planner import keys_beginning_with
from kgwork._rules.protocol import Rules


class Reach:
    """It is told the edits in their order."""

    def __init__(self, rules: Rules, read: Read, draft: Draft | None = None) -> None:
        """The `draft` has the repairs that come before the edits."""
        self._roles, self._keys = rules.snapshot.roles, rules.keys_in_text()
        self._key_of = rules.snapshot.keys
        self._near, self._becomes = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
        self._listed_by = defaultdict(set, {node: set(own) for node, own in read.listed_by.items()})
        self._named_by = defaultdict(set, {node: set(own) for node, own in read.named_by.items()})
        self._cited = defaultdict[int, set[str]](set)
        changes = (change for repair in draft.repairs for change in repair.changes) if draft else ()
        created = (change.edge for change in changes if isinstance(change, CreateRelationship))
        for relationship in read.relationships.values():
            self._join(relationship.start, relationship.end)
        for edge in created:
            self._join(edge.start, edge.end)
        for group in draft.groups if draft else ():
            self._becomes |= {member: set(group.checksums) for member in group.checksums}

    def fill_in(self, edit: Edit, *, is_whole: bool) -> None:
        """`is_whole` if it moves or deletes the relationships of its entities, or changes a key."""
        if edit.action == "remove" and edit.facts:
            pairs = (self._listed_by[fact.start] & self._listed_by[fact.end] for fact in edit.facts)
            edit.holders = sorted(set().union(*pairs))
        if not is_whole:
            return
        holders = self._all(self._named_by, edit.entities)
        claims = [node for node in holders if self._roles.get(node) == "claim" and edit.action == "remove"]
        edit.whole = [*edit.entities, *sorted(claims)]
        holders |= self._all(self._listed_by, edit.whole) if edit.action != "rename" else set()
        near = self._all(self._near, edit.whole) - {*edit.whole}
        edit.neighbours = sorted(node for node in near if self._roles.get(node, "entity") == "entity")
        edit.others, edit.holders = sorted(near.difference(edit.neighbours)), sorted(holders)
        own = (keys_beginning_with(self._keys, self._key_of.get(node)) for node in edit.entities)
        edit.cited = sorted(self._all_cited(edit).union(*own))

    def note(self, edit: Edit) -> None:
        if edit.action == "add":
            self._join(edit.facts[0].start, edit.facts[0].end)
        if edit.action in ("rename", "merge") and self._keys:
            self._cited[edit.entities[0]].update(edit.cited, keys_beginning_with(self._keys, edit.to))
        for node in edit.entities if edit.action in ("merge", "split") else ():
            heir = edit.division.new if edit.division else edit.entities[0]
            self._becomes[node].add(heir)
            for table in self._near, self._listed_by, self._named_by:
                table[heir] |= table[node]

    def _join(self, start: int, end: int) -> None:
        self._near[start].add(end)
        self._near[end].add(start)

    def _all(self, table: dict[int, set[int]], nodes: Iterable[int]) -> set[int]:
        """With each node that may have taken the place of one."""
        found = set[int]().union(*(table[node] for node in nodes))
        waiting = list(found & self._becomes.keys())
        while waiting:
            new = self._becomes.get(waiting.pop(), set()) - found
            found |= new
            waiting += new
        return found

    def _all_cited(self, edit: Edit) -> set[str]:
        return set[str]().union(*(self._cited[node] for node in edit.entities))
