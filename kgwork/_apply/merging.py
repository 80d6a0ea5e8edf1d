"""A merge inside a batch: check that both entities are as they were reviewed, and work out its changes."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from kgwork._apply.journal import Effects
from kgwork._apply.locate import DriftError, WorkingSet
from kgwork._graph.changes import Change
from kgwork._graph.model import Node
from kgwork._plan.checksums import MODULUS, checksum
from kgwork._plan.footprint import Footprint
from kgwork._plan.repair import Group, Identity, Merge, Repair
from kgwork._planners.merge.changes import Scene, merge_changes
from kgwork._profiles.schema import Profile


class Merges(NamedTuple):
    profile: Profile
    groups: Sequence[Group]
    survivors: Mapping[int, int]  # for each merge, the node that must be left of its group


def add_reach(footprint: Footprint, merges: Merges, repairs: Sequence[Repair], effects: Effects) -> None:
    """Add the nodes that these repairs' merges can touch, as earlier batches have left them."""
    pairs = [repair.merge for repair in repairs if repair.merge]
    groups = [merges.groups[place] for place in {pair.group for pair in pairs}]
    footprint.nodes |= {effects.now(node) for group in groups for node in group.nodes()}
    footprint.whole |= {effects.now(node) for pair in pairs for node in (pair.duplicate, pair.survivor)}
    footprint.holders |= {effects.now(node) for group in groups for node in group.holders}


class Merger:
    def __init__(
        self,
        merges: Merges,
        graph: WorkingSet,
        effects: Effects,
        located: Mapping[int, list[int]],
        identities: Mapping[int, Identity],
        node: Callable[[int], Node],
        shown: Callable[[int], str],
    ) -> None:
        self._merges, self._graph, self._effects = merges, graph, effects
        self._node, self._shown = node, shown
        self._names = {found[0]: name for name, found in located.items() if len(found) == 1}
        self._entities = {entity for group in merges.groups for entity in group.entities}
        # One without a key that is not found may only have changed, and still refer to the entity.
        self._gone = {name for name, found in located.items() if not (found or identities[name].signature)}
        self._checked: set[int] = set()  # they are locked, so once is enough

    def sides(self, repair: int, merge: Merge) -> tuple[int, int]:
        """The one that goes, and the one that stays. An earlier merge may have made either another."""
        duplicate, survivor = self._effects.now(merge.duplicate), self._effects.now(merge.survivor)
        return (
            (survivor, duplicate)
            if duplicate == self._effects.now(self._merges.survivors[repair])
            else (duplicate, survivor)
        )

    def changes(self, merge: Merge, duplicate: int, survivor: int) -> list[Change]:
        group = self._merges.groups[merge.group]
        for name in {duplicate, survivor} - self._checked:
            node = self._node(name)
            expected = (group.checksums[name] + self._effects.checksums[name]) % MODULUS
            if checksum(node, self._graph.at(node.id)) != expected:
                raise DriftError(
                    f"The labels, properties or relationships of {self._shown(name)} have changed."
                )
            self._checked.add(name)
        going, staying = self._node(duplicate), self._node(survivor)
        around = {
            relationship.id: relationship
            for node in (going, staying)
            for relationship in self._graph.at(node.id)
        }
        holders = (
            {self._effects.now(holder) for holder in group.holders}
            - {duplicate, survivor}
            - self._effects.deleted_nodes
        )

        def name_of(node: int) -> int:
            if node not in self._names:
                raise DriftError(
                    f"A neighbour of {self._shown(duplicate)} has changed, or cannot be told from another."
                )
            return self._names[node]

        present = [self._node(holder) for holder in sorted(holders - self._gone)]
        scene = Scene(
            staying,
            going,
            around.values(),
            present,
            group.cited,
            name_of,
            lambda node: self._names.get(node) in self._entities,
        )
        return merge_changes(self._merges.profile, scene).changes
