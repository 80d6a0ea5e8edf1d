"""The nodes that list facts by their ids, which a repair that deletes a fact must keep in step."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from kgwork._graph.changes import UpdateNode
from kgwork._graph.values import Key, Properties, is_key
from kgwork._plan.draft import Draft
from kgwork._plan.repair import Renamed
from kgwork._profiles.schema import Citation
from kgwork._provenance.id_lists import read_ids
from kgwork._snapshot.columns import rows
from kgwork._snapshot.snapshot import GraphSnapshot, is_outside


class FactLists:
    """Nothing is worked out until it is asked."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._snapshot, profile = draft, draft.snapshot, draft.snapshot.profile
        cited = (*profile.references, *profile.back_references)
        self._lists = [rule for rule in cited if rule.to == "fact" and rule.on != "fact"]

    def naming(
        self, dropped: Sequence[Properties], survivor: Properties | None = None
    ) -> Iterator[tuple[UpdateNode, list[Renamed]]]:
        """Each change shows only the ids in question. Apply edits the list as it then is."""
        for rule in self._lists:
            going = Counter(key for fact in dropped if is_key(key := fact.get(rule.by)))
            new = None if survivor is None else survivor.get(rule.by)
            if survivor is not None and not is_key(new):
                continue
            # An id that yet another fact has goes on naming that one.
            old = [key for key, count in going.items() if count == self._uses[rule.by][key] and key != new]
            renamed, holders = (
                [Renamed(rule.property, rule.separator, key, new) for key in old],
                self._holders,
            )
            heirs = [] if new is None else [new]
            for holder in sorted({node for key in old for node in holders[rule].get(key, ())}):
                shown = [key for key in (*heirs, *old) if holder in holders[rule].get(key, ())]
                yield UpdateNode(holder, {rule.property: shown}, {rule.property: heirs}), renamed

    @cached_property
    def _holders(self) -> dict[Citation, dict[Key, set[int]]]:
        """For each kind of list, and each id in one, the nodes that have it there and are not to go."""
        holders: dict[Citation, dict[Key, set[int]]] = {rule: defaultdict(set) for rule in self._lists}
        removed = self._draft.removed()
        for rule in self._lists:
            for node, properties in rows(self._snapshot.in_any_tenant(rule.on), "properties"):
                listed = read_ids(properties.get(rule.property), rule.separator)
                for key in () if (rule.on, node) in removed else filter(is_key, listed):
                    holders[rule][key].add(node)
        return holders

    @cached_property
    def _uses(self) -> dict[str, Counter[Key]]:
        facts = self._snapshot.in_any_tenant("fact")["properties"].tolist()
        names = {rule.by for rule in self._lists}
        return {name: Counter(filter(is_key, (fact.get(name) for fact in facts))) for name in names}


def may_change(snapshot: GraphSnapshot, node: int) -> bool:
    return not (
        is_outside(node)
        or node in snapshot.protected
        or snapshot.element(node) in snapshot.unexamined
        or snapshot.profile.unfinished in snapshot.properties[node]
    )
