"""Plan a join for each fact that is stored more than once. The oldest stays, with every source."""

from collections import defaultdict
from functools import cached_property

from kgwork._base.errors import listing
from kgwork._graph.changes import Change, DeleteRelationship, UpdateRelationship
from kgwork._graph.model import Relationship, edited
from kgwork._graph.values import Properties, same
from kgwork._plan.conditions import Unprotected
from kgwork._plan.draft import Draft
from kgwork._planners.fact_lists import FactLists, may_change
from kgwork._planners.merge.values import merged_fact
from kgwork._profiles.schema import DATES
from kgwork._rules.repeated_facts import Repeat, find_repeats
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element


def plan_joins(draft: Draft) -> Asking[None]:
    """It comes after the deletions and prunes, and goes by the facts as they leave them."""
    return find_repeats(draft.snapshot, _JoinPlanner(draft).plan)


class _JoinPlanner:
    """Most graphs have no repeated fact, so nothing is worked out until there is one."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._snapshot, self._profile = draft, draft.snapshot, draft.snapshot.profile
        self._lists = FactLists(draft)

    def plan(self, repeat: Repeat) -> None:
        draft, snapshot = self._draft, self._snapshot
        facts = [fact for fact in repeat.facts if ("fact", fact.id) not in self._out_of_reach]
        if repeat.differing or len(facts) < 2:
            return
        survivor, *dropped = facts
        before, *others = map(self._as_planned, facts)
        if (after := self._joined(before, others)) is None:
            return
        lists = list(self._lists.naming(others, after))
        touched = {survivor.start, survivor.end, *(update.node for update, _ in lists)}
        if not all(may_change(snapshot, node) for node in touched):
            return
        names = [name for name in after if not same(after[name], before.get(name))]
        edits = {name: before.get(name) for name in names}, {name: after[name] for name in names}
        # The survivor comes last, even if it gains nothing: apply must find it once the others are gone.
        changes: list[Change] = [update for update, _ in lists]
        changes += [DeleteRelationship(draft.edge(fact)) for fact in dropped]
        changes.append(UpdateRelationship(draft.edge(survivor), *edits))
        listers = listing(snapshot.names[update.node] for update, _ in lists)
        mended = f" It takes the others' place in the lists of {listers}." * bool(lists)
        draft.add(
            "join",
            survivor.start,
            f"This fact is stored {len(facts):,} times. One stays, with the sources of all.{mended}",
            changes,
            subject=snapshot.fact_name(survivor.start, survivor.end, survivor.properties),
            conditions=[Unprotected(node) for node in sorted(touched)],
            needs=sorted({number for fact in facts for number, _ in self._edits.get(fact.id, ())}),
            renames=list(dict.fromkeys(renamed for _, renames in lists for renamed in renames)),
        )

    def _joined(self, survivor: Properties, others: list[Properties]) -> Properties | None:
        """None if the sources of one have no place beside another's."""
        own = {*DATES, *self._profile.derived} - self._profile.merge.facts.keys()
        for other in others:
            given = {name: value for name, value in other.items() if name not in own}
            if (both := merged_fact(self._profile, survivor, given, is_fact=True)) is None:
                return None
            survivor = both
        return survivor

    def _as_planned(self, fact: Relationship) -> Properties:
        properties = fact.properties
        for _, edits in self._edits.get(fact.id, ()):
            properties = edited(properties, edits)
        return properties

    @cached_property
    def _out_of_reach(self) -> set[Element]:
        """What is to be deleted, and what another profile may list."""
        return self._draft.removed() | self._snapshot.supported_elsewhere.keys()

    @cached_property
    def _edits(self) -> dict[int | None, list[tuple[int, Properties]]]:
        """By fact, the earlier repairs that edit it."""
        edits = defaultdict(list)
        for repair in self._draft.repairs.read():
            for change in repair.changes:
                if isinstance(change, UpdateRelationship):
                    edits[change.edge.id].append((repair.id, change.after))
        return edits
