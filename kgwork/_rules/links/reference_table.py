"""Every reference in the entities' attributes, as one table. Each distinct one is judged once."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from kgwork._base.arrays import (
    Lists,
    Mask,
    Numbers,
    joined,
    lists_by,
    narrow,
    numbers,
    pages,
    places_in_pages,
)
from kgwork._base.deferred import pa, pc, pd
from kgwork._graph.values import Value
from kgwork._provenance.attributes import only_source_ids, read_attribute
from kgwork._provenance.references import Reference, ReferenceState, Resolver
from kgwork._snapshot.columns import as_texts, rows

_STATES = get_args(ReferenceState)


class ReferenceTable(NamedTuple):
    """The rows are in the order of the entities, of their attributes' names, and of the entries."""

    holders: Numbers
    attributes: Any  # their names, as an Arrow array
    references: Numbers  # each row's place in the next four
    texts: Any
    states: NDArray[np.int8]
    to_entities: Mask  # or else to documents
    targets: Lists  # the nodes that each names
    attribute_count: int
    unreadable: dict[int, list[str]]  # by entity, the attributes that are no array of entries

    def are(self, *states: ReferenceState) -> Mask:
        return np.isin(self.states, [_STATES.index(state) for state in states])[self.references]

    def target_counts(self) -> Numbers:
        return narrow(self.targets.lengths(np.arange(len(self.states))))[self.references]

    def named(self, chosen: Mask | None = None) -> tuple[Numbers, Numbers]:
        """Each node that a row names, after the number of that row."""
        found, nodes = [], []
        for at in places_in_pages(len(self.holders)):
            at = at if chosen is None else at[chosen[at]]
            places, named = self.targets.items(self.references[at])
            found.append(narrow(at[places]))
            nodes.append(narrow(named))
        return joined(found), joined(nodes)

    def described(self, at: Numbers, before: str = "") -> Any:
        """For a finding on each of these rows."""
        before, between, nothing = as_texts([before, " in ", ""])
        names = self.attributes.take(at).cast("large_string")
        return pc.binary_join_element_wise(
            before, self.texts.take(self.references[at]), between, names, nothing
        )


def read_references(
    entities: pd.DataFrame, prefix: str, resolver: Resolver, nodes_named: Callable[[Reference], Sequence[int]]
) -> ReferenceTable:
    judged, names, unreadable = _Judged(resolver, nodes_named), dict[str, int](), defaultdict(list)
    holders, attributes, references, count = [], [], [], 0
    for page in pages(len(entities)):
        stored = [
            (entity, name, properties[name])
            for entity, properties in rows(entities.iloc[page], "properties")
            for name in sorted(properties)
            if name.startswith(prefix)
        ]
        found = [judged.in_attribute(value) for _, _, value in stored]
        for entity, name, _ in (own for own, read in zip(stored, found, strict=True) if read is None):
            unreadable[entity].append(name)
        lengths = numbers([len(read or ()) for read in found])
        holders.append(narrow(numbers([entity for entity, _, _ in stored])).repeat(lengths))
        attributes.append(
            narrow(numbers([names.setdefault(name, len(names)) for _, name, _ in stored])).repeat(lengths)
        )
        references.append(narrow(numbers(chain.from_iterable(filter(None, found)))))
        count += len(stored)
    return ReferenceTable(
        joined(holders),
        pa.DictionaryArray.from_arrays(joined(attributes), as_texts(list(names))),
        joined(references),
        as_texts(judged.texts),
        np.array(judged.states, np.int8),
        np.array(judged.to_entities, bool),
        lists_by(np.array(judged.naming, np.int64), np.array(judged.named, np.int32)),
        count,
        dict(unreadable),
    )


class _Judged(dict[str, tuple[int, ...]]):
    """Numbers the distinct references. As a dict, it gives those of a `source_id`."""

    def __init__(self, resolver: Resolver, nodes_named: Callable[[Reference], Sequence[int]]) -> None:
        self._resolver, self._nodes_named = resolver, nodes_named
        self._numbers: dict[tuple[str, str, str, str], int] = {}
        self.texts: list[str] = []
        self.states, self.to_entities = array("b"), array("b")
        self.naming, self.named = array("q"), array("q")

    def in_attribute(self, value: Value) -> Sequence[int] | None:
        """None if it is unreadable. This is where a large audit spends its time."""
        if (source_ids := only_source_ids(value)) is not None:
            if len(source_ids) == 1:
                return self[source_ids[0]]
            return [number for source_id in source_ids for number in self[source_id]]
        if (entries := read_attribute(value, self._resolver)) is None:
            return None
        return [self._number(reference) for entry in entries for reference in entry.references]

    def __missing__(self, source_id: str) -> tuple[int, ...]:
        self[source_id] = found = tuple(map(self._number, self._resolver.in_source_id(source_id)))
        return found

    def _number(self, reference: Reference) -> int:
        known_by = reference.text, reference.state, reference.role, reference.key
        number = self._numbers.setdefault(known_by, len(self.texts))
        if number == len(self.texts):
            self.texts.append(reference.text)
            self.states.append(_STATES.index(reference.state))
            self.to_entities.append(reference.role == "entity")
            for node in self._nodes_named(reference):
                self.naming.append(number)
                self.named.append(node)
        return number
