"""Gather the pages of a scan into columns, and make a snapshot's two frames of them."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from kgwork._base.arrays import (
    MOST_NODES,
    Mask,
    Numbers,
    Places,
    among,
    joined,
    narrow,
    numbers,
    pages,
    run_starts,
)
from kgwork._base.deferred import pa, pd
from kgwork._base.errors import KgworkError
from kgwork._graph.model import Node, Relationship
from kgwork._profiles.schema import Profile, Selector
from kgwork._snapshot.columns import (
    as_texts,
    categorical,
    coded,
    ends_of,
    having,
    labelled,
    rows,
    text_column,
    values_of,
)
from kgwork._snapshot.roles import describer


class Gathered:
    """Only one page at a time is Python objects."""

    def __init__(self) -> None:
        from kgwork._snapshot.property_column import PackedProperties

        self._packed = PackedProperties()
        self._labels: dict[tuple[str, ...], int] = {}
        self._types: dict[str, int] = {}
        self._nodes = {"id": array("q"), "labels": array("i"), "properties": array("i")}
        self._relationships = {"id": array("q")} | {
            name: array("i") for name in ("type", "start", "end", "properties")
        }

    def add_nodes(self, page: Sequence[Node]) -> None:
        columns, known, ids = self._nodes, self._labels, [node.id for node in page]
        _require_small(ids)
        columns["id"].fromlist(ids)
        columns["labels"].fromlist([known.setdefault(node.labels, len(known)) for node in page])
        columns["properties"].frombytes(self._packed.add([node.properties for node in page]).tobytes())

    def add_relationships(self, page: Sequence[Relationship]) -> None:
        columns, known = self._relationships, self._types
        starts, ends = [element.start for element in page], [element.end for element in page]
        _require_small(starts + ends)
        columns["id"].fromlist([element.id for element in page])
        columns["type"].fromlist([known.setdefault(element.type, len(known)) for element in page])
        columns["start"].fromlist(starts)
        columns["end"].fromlist(ends)
        columns["properties"].frombytes(self._packed.add([own.properties for own in page]).tobytes())

    def nodes(self) -> pd.DataFrame:
        columns = {name: np.array(column) for name, column in self._nodes.items()}
        return self._frame(columns | {"labels": categorical(self._labels, columns["labels"])})

    def relationships(self) -> pd.DataFrame:
        """It can be asked for once, since it takes the columns over."""
        gathered = self._relationships
        ids = np.asarray(gathered.pop("id"))
        order = slice(None) if (ids[:-1] < ids[1:]).all() else _order_of(ids)
        columns = {name: np.asarray(gathered.pop(name))[order] for name in list(gathered)}
        return self._frame(columns | {"id": ids[order], "type": categorical(self._types, columns["type"])})

    def _frame(self, columns: dict[str, Any]) -> pd.DataFrame:
        from kgwork._snapshot.property_column import PropertyColumn

        columns["properties"] = PropertyColumn(self._packed, columns["properties"])
        return _frame(pd.Index(columns.pop("id"), name="id", copy=False), columns)


def _require_small(nodes: list[int]) -> None:
    if (highest := max(nodes, default=0)) >= MOST_NODES:
        raise KgworkError(
            f"The graph has a node with the id {highest:,}. kgwork reads those below {MOST_NODES:,}."
        )


def _order_of(ids: Numbers) -> Numbers:
    """A busy writer can free an id and have it used again between two pages. The later one counts."""
    order = np.argsort(ids, kind="stable")
    return order[np.roll(run_starts(ids[order]), -1)]


def _frame(index: pd.Index[int], columns: dict[str, Any]) -> pd.DataFrame:
    """pandas would copy the columns, and take any of objects for text."""
    series = {name: pd.Series(values, index, values.dtype, copy=False) for name, values in columns.items()}
    return pd.DataFrame(series, copy=False)


def described(
    nodes: pd.DataFrame, profile: Profile, protect: Sequence[Selector], left_out: Collection[int] = ()
) -> pd.DataFrame:
    """From the columns `labels` and `properties`, all but `examined`. A node that is left out has no role."""
    combinations, places = coded(nodes["labels"])
    counted = np.unique(places[~nodes.index.isin(left_out)] if left_out else places)
    describe = describer(profile, {label for place in counted for label in combinations[place]})
    kinds: dict[tuple[Any, ...], int] = {}  # each distinct role, label, scope and tenant
    kind, named, keys, names = np.empty(len(nodes), np.int32), np.empty(len(nodes), bool), [], []
    for page in pages(len(nodes)):
        read = list(rows(nodes.iloc[page], "labels", "properties"))
        found = [describe(node, labels, values, node in left_out) for node, labels, values in read]
        *alike, key, name, named[page] = zip(*found, strict=True)
        keys.append(as_texts(key))
        names.append(as_texts(name))
        owners = [str(row[2].get(profile.tenant, "")) for row in read] if profile.tenant else [""] * len(read)
        kind[page] = [kinds.setdefault(own, len(kinds)) for own in zip(*alike, owners, strict=True)]
    role, label, scope, tenant = (categorical([own[n] for own in kinds], kind) for n in range(4))
    if profile.tenant_is_label:
        tenant = tenant if profile.tenant else _tenants_by_label(nodes, role == "entity", profile)
        label = _first_given(tenant, label)
    columns = {"role": role, "label": label, "key": text_column(keys), "name": text_column(names)}
    del keys, names
    pa.default_memory_pool().release_unused()  # Arrow would keep the pages' memory for itself
    columns |= {name: nodes[name].array for name in ("labels", "properties")}
    columns |= {"tenant": tenant, "protected": _protected(nodes, protect), "named": named}
    return _frame(nodes.index, columns | {"repeated": _repeated(columns["key"], scope, tenant)})


def _first_given(first: Any, second: Any) -> Any:
    """Of two categorical columns, the first's value where that is a text and not empty."""
    values = [*first.categories, None, *second.categories]  # the code -1 of the second becomes that of None
    is_given = pd.notna(first) & (first != "")
    return categorical(
        values, np.where(is_given, first.codes, narrow(second.codes) + len(first.categories) + 1)
    )


def _tenants_by_label(nodes: pd.DataFrame, is_entity: Mask, profile: Profile) -> Any:
    """An entity may carry its type, and types that it once had, as labels too. Other nodes have no tenant."""
    (combinations, places), uses = coded(nodes["labels"]), Counter[str]()
    types = {str(name) for _, name in values_of(nodes[is_entity], profile.nodes["entity"].type)}
    for labels, count in zip(combinations, np.bincount(places[is_entity]).tolist(), strict=False):
        uses.update(dict.fromkeys(labels, count))
    tenants = [
        max(labels, key=lambda label: (label not in types, uses[label]), default="")
        for labels in combinations[:-1]
    ]
    return categorical([*tenants, None], np.where(is_entity, places, -1))


def _protected(nodes: pd.DataFrame, protect: Sequence[Selector]) -> Mask:
    found = np.zeros(len(nodes), bool)
    for selector in protect:
        fits = np.ones(len(nodes), bool) if selector.label is None else labelled(nodes, selector.label)
        if selector.properties:
            candidates = rows(having(nodes[fits], *selector.properties), "labels", "properties")
            fits = nodes.index.isin([node for node, *values in candidates if selector.matches(*values)])
        found |= fits
    return found


def _repeated(keys: Any, scopes: Any, tenants: Any) -> Mask:
    """Sorting the hashes takes much less memory than a table of the keys would."""
    hashes = joined(numbers(map(hash, pa.array(keys[page]).to_pylist())) for page in pages(len(keys)))
    ordered = np.sort(hashes)
    found: Mask = ~keys.isna() & among(hashes, ordered[~run_starts(ordered)])
    alike = pd.DataFrame({"key": keys[found], "scope": scopes[found], "tenant": tenants[found]})
    found[found] = alike.duplicated(keep=False).to_numpy()
    return found


def held_to(nodes: pd.DataFrame, tenant: str | None) -> pd.DataFrame:
    """With the column `examined`."""
    shared, has_role = nodes["tenant"].isna() | (nodes.index < 0), nodes["role"].notna()
    tenants = sorted(nodes["tenant"][~shared & has_role].unique())
    choices = ", ".join(map(repr, tenants))
    if tenant is not None and tenant not in tenants:
        raise KgworkError(f"The graph has no tenant {tenant!r}. Give --tenant one of {choices or 'none'}.")
    sources_have_no_tenant = (shared & has_role).any()
    if tenant is None and len(tenants) > 1 and sources_have_no_tenant:
        # The sources of one tenant would make every reference of the others look dead.
        raise KgworkError(f"These sources are those of one tenant. Give --tenant one of {choices}.")
    owner = tenant if tenant is not None else tenants[0] if len(tenants) == 1 else ""
    values, places = coded(nodes["tenant"])
    nodes = nodes.assign(tenant=categorical([*values, owner], np.where(shared, len(values), narrow(places))))
    return nodes.assign(examined=tenant is None or nodes["tenant"] == tenant)


def with_roles(relationships: pd.DataFrame, nodes: pd.DataFrame, profile: Profile) -> pd.DataFrame:
    """With the columns `fact` and `examined`."""
    # By the place of a node. The last entry is for one that the scan has missed.
    is_entity, is_examined = (
        np.append(mask, False) for mask in (nodes["role"] == "entity", nodes["examined"])
    )
    # Where an entity can be a source, a link between two is no fact.
    links = [link.type for link in profile.links if link.to == "entity" or profile.is_own_schema]
    fact = ~relationships["type"].isin(links).to_numpy()
    examined, has_ends = np.ones(len(fact), bool), np.ones(len(fact), bool)
    for places in map(Places(nodes.index.to_numpy()).of, ends_of(relationships)):
        fact &= is_entity[places]
        examined &= is_examined[places]
        has_ends &= places >= 0
    frame = relationships.assign(fact=fact, examined=examined)
    # An end that was created during the scan is not in it. Apply meets such a relationship as drift.
    return frame if has_ends.all() else frame[has_ends]
