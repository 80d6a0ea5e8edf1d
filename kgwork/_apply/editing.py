"""An edit inside a batch: check that what it reads is as it was reviewed, and work out its changes."""

from collections.abc import Container, Iterable, Iterator, Mapping

from kgwork._apply.new_vectors import NewVectors
from kgwork._apply.working_set import DriftError, WorkingSet
from kgwork._graph.changes import Change
from kgwork._graph.model import Node
from kgwork._plan.checksums import MODULUS
from kgwork._plan.edit import Edit
from kgwork._plan.footprint import Footprint
from kgwork._plan.part_checksums import nodes_of
from kgwork._plan.repair import Plan
from kgwork._planners.edit.changes import edit_changes, sides_of, with_values
from kgwork._planners.edit.file import RowError
from kgwork._planners.edit.region import Region
from kgwork._profiles.embedded import filled, stand_in_mark, templates_of
from kgwork._profiles.schema import Profile


def add_holders(footprint: Footprint, profile: Profile, edits: Iterable[Edit]) -> None:
    """Of a chunk or a community, only the lists are read."""
    footprint.properties.update(rule.property for rule in (*profile.references, *profile.back_references))
    footprint.properties.update(name for copy in profile.merge.mentions for name in copy.properties)
    if profile.attribute_prefix:
        footprint.holders.update(node for edit in edits for node in edit.holders)


def not_yet_created(plan: Plan, applied: Container[int]) -> set[int]:
    """They are not looked for, since whatever has such a key now is another node."""
    splits = (repair.edit.division for repair in plan.repairs if repair.edit and repair.id not in applied)
    return {division.new for division in splits if division}


class Editor:
    def __init__(
        self, profile: Profile, working: WorkingSet, late_references: Mapping[int, str], vectors: NewVectors
    ) -> None:
        self._working, self._late_references, self._vectors = working, late_references, vectors
        self._region = Region(profile, working.graph, self._find, self._name_of)
        self._checked: set[str] = set()  # they are locked, so once is enough
        self.stand_ins = 0  # of the latest edit

    def changes(self, edit: Edit) -> Iterator[Change]:
        self._confirm(edit)
        self.stand_ins = 0
        try:
            for change in edit_changes(edit, self._region):
                yield self._embedded(edit, change)
        except RowError as error:
            raise DriftError(str(error)) from error

    def _confirm(self, edit: Edit) -> None:
        working, gone = self._working, self._working.effects.deleted_nodes
        # Another repair may have taken what is to go anyway, or one of the many that have a type.
        may_be_gone = edit.action == "remove" or edit.old_type
        for node in {*edit.entities, *edit.ends()}:
            if not (may_be_gone and node in gone):
                working.node(node)
            if edit.whole and not edit.division and (holder := self._late_references.get(node)):
                raise DriftError(f"{holder} has come to refer to {working.shown(node)} since the audit.")
        for part in edit.checksums.keys() - self._checked:
            nodes, name = nodes_of(part), part.partition(".")[2]
            expected = (edit.checksums[part] + working.effects.part_checksums[part]) % MODULUS
            if gone.isdisjoint(nodes) and self._region.checksum(part, working.naming) != expected:
                names = " and ".join(map(working.shown, nodes))
                if len(nodes) > 1:
                    raise DriftError(f"A fact between {names} has changed.")
                if name:
                    raise DriftError(f"{name} of {names} has changed.")
                what = "labels, properties or relationships" if part.isdigit() else "labels"
                raise DriftError(f"The {what} of {names} have changed.")
            self._checked.add(part)

    def _embedded(self, edit: Edit, change: Change) -> Change:
        """With the service's vector, where the change would leave a stand-in."""
        role, before, after = sides_of(edit, change, self._region)
        for name, template in templates_of(self._region.profile, role).items():
            text, mark = filled(template, after), stand_in_mark(name)
            if mark in after and name in after and text != filled(template, before):
                vector = self._vectors.of(text)
                if vector is None or len(vector) != len(after[name]):
                    self.stand_ins += 1
                else:
                    change = with_values(change, {name: vector.tolist(), mark: None}, before)
        return change

    def _find(self, name: int) -> Node | None:
        """One without a key that is not found may only have changed, and still refer to the entity."""
        working = self._working
        found = working.located.get(name, ())
        if (
            len(found) == 1
            or name in working.effects.deleted_nodes
            or not (found or working.identities[name].signature)
        ):
            return working.find(name)
        return working.node(name)

    def _name_of(self, node: int) -> int:
        if node not in self._working.names:
            raise DriftError(
                "It has a new neighbour, or one that has changed or cannot be told from another."
            )
        return self._working.names[node]
