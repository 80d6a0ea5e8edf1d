"""Checks on the shape of a graph, which are the same under every profile."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from kgwork._audit.findings import Checked, Row
from kgwork._audit.network import Network, components, neighbour_counts, network_of
from kgwork._audit.snapshot import GraphSnapshot, rows
from kgwork._errors import counted, listing
from kgwork._graph.values import Properties, is_key
from kgwork._provenance.contributions import OWNER, VALUES, owner_of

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
