"""Under the `support` rules: a draft, with what its repairs so far delete and edit."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from kgwork._base.arrays import joined, numbers
from kgwork._graph.changes import Change, UpdateNode, UpdateRelationship
from kgwork._graph.model import edited
from kgwork._graph.values import Properties
from kgwork._plan.conditions import Unprotected
from kgwork._plan.draft import Draft
from kgwork._plan.repair import Repair
from kgwork._rules.support import edits
from kgwork._rules.support.conditions import Conditions
from kgwork._rules.support.impact import SupportImpact
from kgwork._snapshot.snapshot import Element, is_outside


class Steps:
    def __init__(self, impact: SupportImpact) -> None:
        self.impact = impact
        self.evidence = evidence = impact.evidence
        self.snapshot = snapshot = impact.snapshot
        # An id that a full list repeats is one reference.
        holders = evidence.sources.distinct_by(lambda source: (source.value,) if source.editable else None)
        of_facts = Counter(holders.pop("fact", numbers(())).tolist())
        self.draft = Draft(snapshot, joined(holders.values()), dict(of_facts))
        self.untouchable = snapshot.unexamined | {(str(snapshot.roles[n]), n) for n in snapshot.protected}
        self.deleted_by: dict[Element, int] = {}
        self.conditions = Conditions(impact, self.draft, self.deleted_by)
        self.edits: dict[Element, Properties] = {}  # as the repairs so far leave it
        self.edited_by: dict[tuple[Element, str], int] = {}

    def note_deleted(self, elements: list[Element], repair: Repair) -> None:
        self.impact.gone.update(elements)
        for element in elements:
            if repair.kind == "forget":
                self.impact.forgotten.add(element)
                self.deleted_by[element] = repair.id
            self.deleted_by.setdefault(element, repair.id)

    def properties(self, element: Element) -> Properties:
        return self.edits.get(element) or self.evidence.properties_of(element)

    def edit(
        self,
        element: Element,
        kind: str,
        reason: str,
        after: Properties,
        details: dict[str, Any],
        links: Iterable[Change] = (),
    ) -> Repair:
        role, number = element
        properties = self.properties(element)
        before = {name: properties.get(name) for name in after}
        earlier = {self.edited_by[element, name] for name in after if (element, name) in self.edited_by}
        details["needs"] = sorted({*details["needs"], *earlier})
        changes, rows = list(links), list(edits.in_rows(self.impact, self.draft, element, before, after))
        in_graph = [name for name in after if name not in self.evidence.full_lists.get(element, ())]
        sides = {name: before[name] for name in in_graph}, {name: after[name] for name in in_graph}
        if role == "fact":
            fact = self.snapshot.fact[number]
            changes += [UpdateRelationship(self.draft.edge(fact), *sides)] if in_graph else []
            number = fact.start
        elif not is_outside(number):
            changes += [UpdateNode(number, *sides)] if in_graph else []
            details["conditions"].append(Unprotected(number))
        subject = self.snapshot.name(element)
        repair = self.draft.add(kind, number, reason, changes, subject=subject, rows=rows, **details)
        self.draft.about[repair.id] = element
        self.edits[element] = edited(properties, after)
        self.edited_by |= {(element, name): repair.id for name in after}
        return repair
