"""Checks on the shape of a graph, which are the same under every profile."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgwork._base.deferred import nx, pd
from kgwork._base.errors import counted, listing
from kgwork._graph.values import Properties, is_key
from kgwork._provenance.contributions import OWNER, VALUES, owner_of
from kgwork._snapshot.findings import Checked, Row
from kgwork._snapshot.snapshot import GraphSnapshot, rows

_HUB_NEIGHBOURS = 20
_HUB_TIMES_THE_MEAN = 10


def check_structure(snapshot: GraphSnapshot) -> dict[str, Checked]:
    entities, facts = snapshot.of_role("entity"), snapshot.facts
    related = entities.index.isin(facts["start"]) | entities.index.isin(facts["end"])
    loops = facts[facts["start"] == facts["end"]]
    network = network_of(facts)
    return {
        "facts_with_missing_end": _facts_with_missing_end(snapshot),
        "repeated_keys": _repeated_keys(snapshot),
        "entities_without_facts": Checked(
            len(entities), [(name, "") for name in entities.loc[~related, "name"]]
        ),
        "repeated_relationships": _repeated_relationships(snapshot),
        "self_loops": Checked(len(facts), list(zip(snapshot.fact_names(loops), loops["type"], strict=True))),
        "label_clashes": _label_clashes(snapshot),
        "hubs": _hubs(snapshot, network),
        "islands": _islands(snapshot, network),
    }


def _facts_with_missing_end(snapshot: GraphSnapshot) -> Checked:
    lacks = set(snapshot.profile.nodes["entity"].stub_lacks)
    if not lacks:
        return Checked(0, [])
    stubs = {
        entity
        for entity, properties in rows(snapshot.of_role("entity"), "properties")
        if lacks.isdisjoint(properties)
    }
    found = [
        (snapshot.fact_name(start, end, properties), f"missing: {listing(missing)}")
        for _, start, end, properties in rows(snapshot.facts, "start", "end", "properties")
        if (missing := [snapshot.names[node] for node in (start, end) if node in stubs])
    ]
    return Checked(len(snapshot.facts), found)


def _repeated_keys(snapshot: GraphSnapshot) -> Checked:
    nodes = snapshot.nodes[snapshot.nodes["examined"] & snapshot.nodes["key"].notna()]
    found = [(key, role) for _, key, role in rows(nodes[nodes["repeated"]], "key", "role")]
    name = snapshot.profile.facts.key
    keys = (
        [properties[name] for properties in snapshot.facts["properties"] if is_key(properties.get(name))]
        if name
        else []
    )
    uses = Counter(keys)
    return Checked(len(nodes) + len(keys), found + [(str(key), "fact") for key in keys if uses[key] > 1])


def _repeated_relationships(snapshot: GraphSnapshot) -> Checked:
    spec, frame = snapshot.profile.facts, snapshot.relationships
    checked = (frame["examined"] & ~(frame["fact"] & spec.parallel)).to_numpy()
    frame = frame[checked & _share_their_ends(frame["start"].to_numpy(), frame["end"].to_numpy())]
    turned = frame["fact"] & spec.undirected & (frame["start"] > frame["end"])
    ways = frame[["type"]].assign(
        start=np.where(turned, frame["end"], frame["start"]),
        end=np.where(turned, frame["start"], frame["end"]),
        predicate=[str(properties.get(spec.type)) for properties in frame["properties"]] if spec.type else "",
        source=[_statement(properties) for properties in frame["properties"]],
    )
    times = Counter(ways[ways.duplicated(keep=False)].itertuples(index=False, name=None))
    names = snapshot.names
    found = [
        (f"{names[a]} —{name}→ {names[b]}", f"{count:,} times") for (name, a, b, *_), count in times.items()
    ]
    return Checked(int(checked.sum()), found)


def _share_their_ends(starts: NDArray[np.int64], ends: NDArray[np.int64]) -> NDArray[np.bool_]:
    """A quick sieve, in either direction. It may let through a few that do not."""
    pairs = (np.minimum(starts, ends) << 32) ^ np.maximum(starts, ends)
    in_order = np.sort(pairs)
    return np.isin(pairs, in_order[1:][in_order[1:] == in_order[:-1]])


def _statement(properties: Properties) -> str:
    """Each committed fact and citation is one source's word, however many say the same."""
    if OWNER in properties and owner_of(properties):
        return str(properties["id"])
    return str(properties["entity_id"]) if VALUES in properties and "entity_id" in properties else ""


def _label_clashes(snapshot: GraphSnapshot) -> Checked:
    specs = snapshot.profile.nodes.items()
    reserved = {label for role, spec in specs if role in ("chunk", "document") for label in spec.labels}
    nodes = snapshot.nodes
    others = nodes[nodes["examined"] & ~nodes["role"].isin(["chunk", "document"])]
    found = [
        (
            name,
            f"{role or 'node'} labelled {listing(sorted(reserved & set(labels)))}",
        )
        for _, name, role, labels in rows(others, "name", "role", "labels")
        if not reserved.isdisjoint(labels)
    ]
    return Checked(len(others), found)


def _hubs(snapshot: GraphSnapshot, network: Network) -> Checked:
    neighbours = neighbour_counts(network)
    least = max(_HUB_NEIGHBOURS, _HUB_TIMES_THE_MEAN * neighbours.sum() / (len(neighbours) or 1))
    hubs = neighbours[neighbours >= least].sort_values(ascending=False, kind="stable")
    found = [
        (snapshot.names[hub], counted(count, "neighbour"))
        for hub, count in zip(hubs.index.tolist(), hubs.tolist(), strict=True)
    ]
    return Checked(len(neighbours), found)


def _islands(snapshot: GraphSnapshot, network: Network) -> Checked:
    by_tenant = defaultdict(list)
    for component in components(network):
        by_tenant[snapshot.tenants[component[0]]].append(component)
    found: list[Row] = []
    for _, *islands in by_tenant.values():
        for island in islands:
            detail = (
                f"in a component of {len(island):,}: {listing(snapshot.names[member] for member in island)}"
            )
            found += [(snapshot.names[member], detail) for member in island]
    return Checked(len(network.entities), found)


_CONTRACTIONS = 4


class Network(NamedTuple):
    entities: NDArray[np.int64]  # the ids of those that have a fact, sorted
    # Each pair of neighbours once, as places in `entities`.
    low: NDArray[np.int64]
    high: NDArray[np.int64]


def network_of(facts: pd.DataFrame) -> Network:
    entities, places = np.unique(np.concatenate([facts["start"], facts["end"]]), return_inverse=True)
    return Network(entities, *_distinct_pairs(places[: len(facts)], places[len(facts) :]))


def neighbour_counts(network: Network) -> pd.Series[int]:
    ends = np.concatenate([network.low, network.high])
    return pd.Series(np.bincount(ends, minlength=len(network.entities)), network.entities)


def components(network: Network) -> list[list[int]]:
    """The connected components, largest first, each sorted."""
    # networkx pays for each edge, so neighbours first fold into a leader from their own component.
    leaders = np.arange(len(network.entities))
    for _ in range(_CONTRACTIONS):
        np.minimum.at(leaders, network.low, leaders[network.high])
        np.minimum.at(leaders, network.high, leaders[network.low])
        leaders = leaders[leaders]
    led = defaultdict(list)
    for leader, entity in zip(leaders.tolist(), network.entities.tolist(), strict=True):
        led[leader].append(entity)
    low, high = _distinct_pairs(leaders[network.low], leaders[network.high])
    graph: nx.Graph[int] = nx.empty_graph(list(led))
    graph.add_edges_from(zip(low.tolist(), high.tolist(), strict=True))
    found = [
        sorted(member for leader in group for member in led[leader])
        for group in nx.connected_components(graph)
    ]
    return sorted(found, key=lambda members: (-len(members), members[0]))


def _distinct_pairs(
    a: NDArray[np.int64], b: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    pairs = pd.DataFrame({"low": np.minimum(a, b), "high": np.maximum(a, b)})[a != b].drop_duplicates()
    return pairs["low"].to_numpy(), pairs["high"].to_numpy()
