"""Which part of the graph some repairs name, and how much of it must be read to check them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from kgwork._frameworks.companions.changes import EmbedRow
from kgwork._graph.changes import CreateNode, DeleteNode, Edge, RelabelNode, UpdateNode
from kgwork._plan.conditions import (
    Linked,
    NoNewFact,
    OtherSourcesUnchanged,
    Present,
    PropertyUnchanged,
    Unlinked,
    Unprotected,
)
from kgwork._plan.edit import Edit
from kgwork._plan.kinds import CUT
from kgwork._plan.repair import Repair
from kgwork._profiles.embedded import fields_in, stand_in_mark
from kgwork._provenance.checksums import CHECKSUMS


@dataclass
class Footprint:
    nodes: set[int] = field(default_factory=set)  # all that are named, in the sets below too
    subjects: set[int] = field(default_factory=set)  # what the repairs are about
    whole: set[int] = field(default_factory=set)  # read with every property and relationship
    holders: set[int] = field(default_factory=set)  # read with every property
    shared: set[int] = field(default_factory=set)  # read with what each source says of them
    pairs: set[tuple[int, int]] = field(default_factory=set)  # the ends of the relationships
    properties: set[str] = field(default_factory=set)  # read of the other nodes


def footprint_of(repairs: Iterable[Repair]) -> Footprint:
    named = Footprint()
    for repair in repairs:
        if repair.edit:
            _add_edit(named, repair.edit)
        for change in () if repair.edit else repair.changes:
            if isinstance(change, UpdateNode):
                named.nodes.add(change.node)
                named.properties.update(change.before, change.after)
            elif isinstance(change, DeleteNode):
                named.whole.add(change.node)
            elif isinstance(change, CreateNode | RelabelNode):
                named.nodes.add(change.node)
            else:
                named.pairs.add((change.edge.start, change.edge.end))
        for condition in repair.conditions:
            if isinstance(condition, Unprotected):
                named.subjects.add(condition.node)
            elif isinstance(condition, PropertyUnchanged):
                named.properties.add(condition.property)
                if isinstance(condition.element, Edge):
                    named.pairs.add((condition.element.start, condition.element.end))
                else:
                    named.nodes.add(condition.element)
            elif isinstance(condition, Present):
                named.nodes.add(condition.node)
            elif isinstance(condition, OtherSourcesUnchanged):
                named.shared.add(condition.node)
            elif isinstance(condition, NoNewFact):
                named.whole.add(condition.node)
            elif isinstance(condition, Linked):
                named.pairs.add((condition.edge.start, condition.edge.end))
            elif isinstance(condition, Unlinked):
                ends = condition.edge.start, condition.edge.end
                named.pairs.update([ends, ends[::-1]])
        for vector in repair.vectors:
            named.properties.update(
                [vector.property, stand_in_mark(vector.property), *fields_in(vector.template)]
            )
        if repair.vectors or repair.kind == CUT:
            named.properties.add(CHECKSUMS)
        for row in repair.rows:
            if isinstance(row, EmbedRow) and isinstance(row.of, Edge):
                named.pairs.add((row.of.start, row.of.end))
            elif isinstance(row, EmbedRow) and isinstance(row.of, int):
                named.nodes.add(row.of)
    named.nodes.update(named.subjects, named.whole, named.shared, *named.pairs)
    return named


def _add_edit(named: Footprint, edit: Edit) -> None:
    own = {*edit.entities, *edit.ends()}
    named.nodes.update(
        own, edit.neighbours, edit.others, edit.holders, [edit.division.new] if edit.division else ()
    )
    named.holders |= own
    named.whole.update(edit.whole)
    named.pairs.update(
        pair for fact in edit.facts for pair in ((fact.start, fact.end), (fact.end, fact.start))
    )
