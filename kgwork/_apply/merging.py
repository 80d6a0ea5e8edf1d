"""A merge inside a batch: check that both entities are as they were reviewed, and work out its changes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kgwork._apply.journal import Effects
from kgwork._apply.working_set import DriftError, WorkingSet
from kgwork._graph.changes import Change
from kgwork._plan.checksums import MODULUS, checksum
from kgwork._plan.conditions import Condition, NoNewFact
from kgwork._plan.footprint import Footprint
from kgwork._plan.repair import Merge, Plan, Repair
from kgwork._planners.merge.changes import Scene, merge_changes
from kgwork._provenance.contributions import contributions_in, facts_stated


class Merges(NamedTuple):
    plan: Plan
    survivors: Mapping[int, int]  # for each merge, the node that must be left of its group
    late_references: Mapping[int, str]  # for an entity, a node that has come to refer to it since the audit


def add_reach(footprint: Footprint, merges: Merges, repairs: Sequence[Repair], effects: Effects) -> None:
    """Add the nodes that these repairs' merges can touch, as earlier batches have left them."""
    pairs = [repair.merge for repair in repairs if repair.merge]
    groups = [merges.plan.groups[place] for place in {pair.group for pair in pairs}]
    footprint.nodes |= {effects.now(node) for group in groups for node in group.nodes()}
    footprint.whole |= {effects.now(node) for pair in pairs for node in (pair.duplicate, pair.survivor)}
    footprint.holders |= {effects.now(node) for group in groups for node in group.holders}


class Merger:
    def __init__(self, merges: Merges, working: WorkingSet) -> None:
        self._merges, self._working, self._effects = merges, working, working.effects
        self._entities = {entity for group in merges.plan.groups for entity in group.entities}
        # One without a key that is not found may only have changed, and still refer to the entity.
        self._gone = {
            name
            for name, found in working.located.items()
            if not (found or working.identities[name].signature)
        }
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
        working, group = self._working, self._merges.plan.groups[merge.group]
        for name in {duplicate, survivor} - self._checked:
            node = working.node(name)
            expected = (group.checksums[name] + self._effects.checksums[name]) % MODULUS
            if checksum(node, working.graph.at(node.id), working.naming) != expected:
                raise DriftError(
                    f"The labels, properties or relationships of {working.shown(name)} have changed."
                )
            self._checked.add(name)
        if holder := self._merges.late_references.get(duplicate):
            raise DriftError(f"{holder} has come to refer to {working.shown(duplicate)} since the audit.")
        going, staying = working.node(duplicate), working.node(survivor)
        around = {
            relationship.id: relationship
            for node in (going, staying)
            for relationship in working.graph.at(node.id)
        }
        holders = (
            {self._effects.now(holder) for holder in group.holders}
            - {duplicate, survivor}
            - self._effects.deleted_nodes
        )

        def name_of(node: int) -> int:
            if node not in working.names:
                raise DriftError(
                    f"A neighbour of {working.shown(duplicate)} has changed, or cannot be told from another."
                )
            return working.names[node]

        present = [working.node(holder) for holder in sorted(holders - self._gone)]
        scene = Scene(
            staying,
            going,
            around.values(),
            present,
            group.cited,
            name_of,
            lambda node: working.names.get(node) in self._entities,
        )
        outcome = merge_changes(self._merges.plan.profile, scene)
        if outcome.dropped and self._merges.plan.version == 1:
            raise DriftError(
                "An earlier kgwork planned it, and promised to keep a fact between the two as a self-loop. "
                "This one would remove that fact. Audit again to review the merge."
            )
        return outcome.changes

    def to_undo(self, duplicate: int, survivor: int) -> list[Condition]:
        """A later version of the duplicate's source puts its facts on the survivor. Undo would leave them."""
        theirs, ours = (self._working.at(name) for name in (duplicate, survivor))
        sources = {contribution.source for contribution in contributions_in(theirs)}
        facts = facts_stated([*theirs, *ours], sources)
        return [NoNewFact(survivor, tuple(sorted(sources)), tuple(sorted(facts)))] if sources else []
