"""One read of a graph, without embeddings or chunk text, sorted into the profile's roles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import pandas as pd

from kgwork._graph.model import GraphInfo, Node, Relationship, Wanted
from kgwork._graph.store import Store
from kgwork._graph.values import Key, Properties, is_key
from kgwork._progress import progress
from kgwork._provenance.profile import NodeRole, Profile, Selector


@dataclass(frozen=True)
class Snapshot:
    """Both frames are indexed by element id.

    nodes: labels, properties, role, key, name, tenant, protected, repeated (another has its key)
    relationships: type, start, end, properties, fact
    """

    graph: GraphInfo
    profile: Profile
    protect: tuple[Selector, ...]
    nodes: pd.DataFrame
    relationships: pd.DataFrame

    def of_role(self, role: str) -> pd.DataFrame:
        return self.nodes[self.nodes["role"] == role]

    @cached_property
    def facts(self) -> pd.DataFrame:
        return self.relationships[self.relationships["fact"]]

    # Plain dicts, since a frame is slow at answering for one node at a time.
    @cached_property
    def names(self) -> dict[int, str]:
        return dict(rows(self.nodes, "name"))

    @cached_property
    def roles(self) -> dict[int, str | None]:
        return dict(rows(self.nodes, "role"))

    @cached_property
    def properties(self) -> dict[int, Properties]:
        return dict(rows(self.nodes, "properties"))

    @cached_property
    def protected(self) -> set[int]:
        return ids(self.nodes[self.nodes["protected"]])

    @cached_property
    def repeated(self) -> set[int]:
        return ids(self.nodes[self.nodes["repeated"]])

    def fact_name(self, start: int, end: int) -> str:
        return f"{self.names[start]} → {self.names[end]}"


def rows(frame: pd.DataFrame, *columns: str) -> Iterator[tuple[Any, ...]]:
    """Each row's id and these columns, as plain Python values."""
    return zip(frame.index.tolist(), *(frame[column].tolist() for column in columns), strict=True)


def ids(frame: pd.DataFrame) -> set[int]:
    return set(frame.index.tolist())


def relationships_of(frame: pd.DataFrame) -> list[Relationship]:
    return [Relationship(*row) for row in rows(frame, "type", "start", "end", "properties")]


def first_key(properties: Properties, names: Sequence[str]) -> tuple[str, Key] | None:
    """The first of these properties that can serve as a key, with its value."""
    for name in names:
        if is_key(value := properties.get(name)):
            return name, value
    return None


def wanted_properties(profile: Profile, protect: Sequence[Selector]) -> tuple[Wanted, Wanted]:
    """What an audit reads of nodes, and of relationships."""
    citations = (*profile.references, *profile.back_references)
    used = {(each.on, each.property) for each in citations} | {(each.to, each.by) for each in citations}
    on_nodes = {name for role, name in used if role != "fact"}
    on_nodes |= {
        name for nodes in profile.nodes.values() for name in (*nodes.key, *nodes.name, *nodes.stub_lacks)
    }
    on_nodes |= {name for selector in protect for name in selector.properties}
    on_facts = {name for role, name in used if role == "fact"}
    # A link that is moved takes its properties along.
    moved = {link.type for link in profile.links if profile.rules == "links"}
    return (
        Wanted(frozenset(filter(None, [*on_nodes, profile.tenant])), profile.attribute_prefix),
        Wanted(frozenset(filter(None, [*on_facts, profile.facts.key])), whole_types=frozenset(moved)),
    )


def take_snapshot(store: Store, profile: Profile, protect: Sequence[Selector] = ()) -> Snapshot:
    protect = (*profile.protect, *protect)
    graph = store.info()
    nodes: list[Node] = []
    relationships: list[Relationship] = []
    with (
        store.read() as transaction,
        progress("Reading", graph.nodes + graph.relationships, "elements") as bar,
    ):
        for page in transaction.scan(*wanted_properties(profile, protect)):
            nodes += page.nodes
            relationships += page.relationships
            bar.update(len(page.nodes) + len(page.relationships))
    node_frame = _node_frame(nodes, profile, protect)
    return Snapshot(
        graph, profile, protect, node_frame, _relationship_frame(relationships, node_frame, profile)
    )


def _frame(index: list[int], columns: dict[str, list[Any]], **dtypes: type) -> pd.DataFrame:
    at = pd.Index(index, dtype="int64", name="id")
    frame = pd.DataFrame(
        {name: pd.Series(values, at, dtype=dtypes.get(name, object)) for name, values in columns.items()}
    )
    # A busy writer can free an id and have it used again between two pages.
    return frame[~at.duplicated(keep="last")]


def _node_frame(nodes: list[Node], profile: Profile, protect: Sequence[Selector]) -> pd.DataFrame:
    @cache
    def role_of(labels: tuple[str, ...]) -> NodeRole | None:
        return next((role for role, spec in profile.nodes.items() if set(spec.labels) & set(labels)), None)

    roles = [role_of(node.labels) for node in nodes]
    protected = {node.id for each in protect for node in nodes if each.matches(node.labels, node.properties)}
    keys, names = [], []
    for node, role in zip(nodes, roles, strict=True):
        key = first_key(node.properties, profile.nodes[role].key) if role else None
        name = (first_key(node.properties, profile.nodes[role].name) if role else None) or key
        keys.append(str(key[1]) if key else None)
        names.append(str(name[1]) if name else f"{':'.join(node.labels) or 'node'} #{node.id}")
    columns: dict[str, list[Any]] = {
        "labels": [node.labels for node in nodes],
        "properties": [node.properties for node in nodes],
        "role": roles,
        "key": keys,
        "name": names,
        "tenant": [str(node.properties.get(profile.tenant or "", "")) for node in nodes],
        "protected": [node.id in protected for node in nodes],
    }
    frame = _frame([node.id for node in nodes], columns, protected=bool)
    return frame.assign(repeated=frame["key"].notna() & frame.duplicated(["role", "key"], keep=False))


def _relationship_frame(
    relationships: list[Relationship], nodes: pd.DataFrame, profile: Profile
) -> pd.DataFrame:
    columns: dict[str, list[Any]] = {
        "type": [each.type for each in relationships],
        "start": [each.start for each in relationships],
        "end": [each.end for each in relationships],
        "properties": [each.properties for each in relationships],
    }
    frame = _frame([each.id for each in relationships], columns, start=int, end=int)
    # An end that was created during the scan is not in it. Apply meets such a relationship as drift.
    frame = frame[frame["start"].isin(nodes.index) & frame["end"].isin(nodes.index)]
    entities = nodes.index[nodes["role"] == "entity"]
    fact = frame["start"].isin(entities) & frame["end"].isin(entities)
    if profile.rules == "links":  # there an entity can be a source
        fact &= frame["type"] != profile.links[0].type
    return frame.assign(fact=fact)
