"""The chunks that elements cite; or documents, where those have none."""

from collections.abc import Callable, Collection, Mapping
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from kgwork._base.arrays import (
    Lists,
    Numbers,
    among,
    distinct,
    in_order,
    joined,
    numbers,
    pages,
    paired,
    run_starts,
    unpaired,
)
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element, GraphSnapshot

ByRole: TypeAlias = Mapping[str, Numbers]  # some elements. The numbers of each role are sorted.


class Citations(NamedTuple):
    snapshot: GraphSnapshot
    own: Mapping[str, Lists]  # by role, each list sorted
    sourceless: Numbers  # the facts that record no source, sorted

    def of(self, role: str, elements: Numbers) -> tuple[Numbers, Numbers]:
        """Each citation: the place of its element among these, and its source. They are sorted by both."""
        places, sources = self.own[role].items(elements)
        if role != "fact" or not len(taking := np.flatnonzero(among(elements, self.sourceless))):
            return places, sources
        by_ends, inherited = self._of_ends(elements[taking])
        if not len(places):
            return taking[by_ends], inherited
        return unpaired(distinct(joined([paired(places, sources), paired(taking[by_ends], inherited)])))

    def _of_ends(self, facts: Numbers) -> tuple[Numbers, Numbers]:
        """Those that both ends cite, or else those of either."""
        pairs = joined(paired(*self.own["entity"].items(ends)) for ends in self.snapshot.ends_of(facts))
        pairs.sort(kind="stable")
        (places, sources), is_shared = unpaired(pairs), ~run_starts(pairs)
        shares = np.zeros(len(facts), bool)
        shares[places[is_shared]] = True
        kept = is_shared | ~shares[places]
        return places[kept], sources[kept]


Citing: TypeAlias = Callable[[ByRole], Asking[Citations]]


def with_ends(snapshot: GraphSnapshot, elements: ByRole, sourceless: Numbers) -> ByRole:
    """Those whose own sources are needed to tell the sources of these."""
    facts = elements.get("fact", numbers(()))
    nodes, is_asked = snapshot.nodes.index.to_numpy(), np.zeros(len(snapshot.nodes), bool)
    ends = (end for page in pages(len(sourceless)) for end in snapshot.ends_of(sourceless[page]))
    for some in chain([elements.get("entity", numbers(()))], ends):
        is_asked[snapshot.places.of(some)] = True
    return {**elements, "entity": in_order(nodes[is_asked]), "fact": facts[~np.isin(facts, sourceless)]}


def sources_of(citing: Citing, elements: Collection[Element]) -> Asking[dict[Element, set[int]]]:
    found: dict[Element, set[int]] = {element: set() for element in elements}
    roles = {role for role, _ in found}
    by_role = {role: np.sort(numbers(number for own, number in found if own == role)) for role in roles}
    citations = yield from citing(by_role)
    for role, asked in by_role.items():
        places, sources = citations.of(role, asked)
        for number, source in zip(asked[places].tolist(), sources.tolist(), strict=True):
            found[role, number].add(source)
    return found
