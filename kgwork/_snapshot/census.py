"""The names of a graph's entities and facts, and how two such lists differ.

Names outlast a new index, and ids do not. Facts are arrays of numbers, so that only those which differ
become Python objects.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from kgwork._base.arrays import Places
from kgwork._base.deferred import pd
from kgwork._graph.values import Properties
from kgwork._profiles.schema import Profile
from kgwork._snapshot.columns import ends_of, have, rows, texts_in
from kgwork._snapshot.roles import first_key
from kgwork._snapshot.snapshot import GraphSnapshot

CENSUS_VERSION = 1
TENANT_END = "\0"  # where tenants are a property, a name begins with its tenant and this

Named: TypeAlias = tuple[str, ...]  # an entity's name, or a fact's start, type and end

_NUMBER = np.dtype("<i4")


class Census(Struct):
    version: int
    names: list[str]  # "" for an entity that has none
    entities: int  # how many of the names are those of entities. The rest are stubs, which facts may name.
    types: list[str]
    facts: bytes  # for each, the places of its start, its type and its end


class Difference(NamedTuple):
    """Several of one name count as several."""

    gone: Counter[Named]
    come: Counter[Named]


def take_census(snapshot: GraphSnapshot) -> Census:
    profile, entities, facts = snapshot.profile, snapshot.of_role("entity"), snapshot.facts
    spec = profile.nodes["entity"]
    is_stub = ~have(entities, *spec.stub_lacks) & bool(spec.stub_lacks)
    if is_stub.any():
        entities = entities.iloc[np.argsort(is_stub, kind="stable")]
    names = texts_in(entities["name"]).to_pylist()
    others = np.flatnonzero(~entities["named"].to_numpy())
    for place, values in zip(others.tolist(), entities["properties"].array[others], strict=True):
        if not first_key(values, (*spec.name, *spec.key)):
            names[place] = ""
    if profile.tenant:
        names = list(map(TENANT_END.join, zip(entities["tenant"].tolist(), names, strict=True)))
    stated = facts["type"]
    if profile.facts.type:
        stated = pd.Series(
            [type_of(profile, *row) for _, *row in rows(facts, "type", "properties")], dtype=object
        )
    kinds, types = pd.factorize(stated)
    starts, ends = map(Places(entities.index.to_numpy()).of, ends_of(facts))
    triples = np.stack([starts, kinds, ends], axis=1, dtype=_NUMBER)
    return Census(CENSUS_VERSION, names, int((~is_stub).sum()), list(types), triples.tobytes())


def type_of(profile: Profile, relationship_type: str, properties: Properties) -> str:
    return str(properties.get(profile.facts.type or "") or relationship_type)


def facts_in(census: Census) -> NDArray[np.int32]:
    return np.frombuffer(census.facts, _NUMBER).reshape(-1, 3)


def compare_censuses(before: Census, now: Census, *, undirected: bool) -> Difference:
    if before == now:
        return Difference(Counter(), Counter())
    (old, new), names = _numbered(before.names, now.names)
    (old_types, new_types), types = _numbered(before.types, now.types)
    entities = _surplus(old[: before.entities], new[: now.entities], lambda number: (names[number],))

    old_facts, new_facts = facts_in(before), facts_in(now)
    starts, ends = (np.concatenate([old[old_facts[:, at]], new[new_facts[:, at]]]) for at in (0, 2))
    kinds = np.concatenate([old_types[old_facts[:, 1]], new_types[new_facts[:, 1]]])
    if undirected:
        starts, ends = np.minimum(starts, ends), np.maximum(starts, ends)
    # In two steps, since all three may not fit in 64 bits.
    numbers, distinct = pd.factorize(pd.factorize(starts * len(names) + ends)[0] * len(types) + kinds)
    example = np.empty(len(distinct), np.int64)
    example[numbers] = np.arange(len(numbers))

    def fact(number: int) -> Named:
        place = example[number]
        return names[starts[place]], types[kinds[place]], names[ends[place]]

    facts = _surplus(numbers[: len(old_facts)], numbers[len(old_facts) :], fact)
    return Difference(entities.gone + facts.gone, entities.come + facts.come)


def _numbered(first: Sequence[str], second: Sequence[str]) -> tuple[list[NDArray[np.int64]], list[str]]:
    """Not by pandas, which takes a text to end at its first NUL."""
    numbers: dict[str, int] = {}
    sides = [[numbers.setdefault(text, len(numbers)) for text in side] for side in (first, second)]
    return [np.array(side, np.int64) for side in sides], list(numbers)


def _surplus(before: NDArray[np.int64], now: NDArray[np.int64], name: Callable[[int], Named]) -> Difference:
    size = int(max(before.max(initial=-1), now.max(initial=-1))) + 1
    gain = np.bincount(now, minlength=size) - np.bincount(before, minlength=size)
    gone, come = (
        Counter({name(number): abs(int(gain[number])) for number in np.flatnonzero(differs).tolist()})
        for differs in (gain < 0, gain > 0)
    )
    return Difference(gone, come)
