"""One read of a graph, without embeddings or chunk text, sorted into the profile's roles."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, TypeAlias

from kgwork._base.arrays import Numbers, Places
from kgwork._base.deferred import pc, pd
from kgwork._frameworks.connect import Beside
from kgwork._graph.model import GraphInfo, Relationship
from kgwork._graph.values import Properties
from kgwork._graph.vectors import Measured
from kgwork._profiles.embedded import stand_in_mark, templates_of
from kgwork._profiles.schema import EDITED, Citation, Profile, Selector
from kgwork._provenance.edit_records import is_by_hand
from kgwork._provenance.outside_sources import OutsideSources
from kgwork._snapshot.columns import (
    as_texts,
    column_by_id,
    ends_of,
    having,
    ids,
    part_of,
    properties_in,
    relationships_by_id,
    rows,
    texts_in,
)

# A role and an id. The role is needed because a node and a relationship can have the same id.
Element: TypeAlias = tuple[str, int]


@dataclass(frozen=True)
class GraphSnapshot:
    """Both frames are indexed by element id. A row of the outside sources is a node with a negative id.

    nodes: labels, properties, role, label (to look it up by), key, name, tenant, protected,
        named (its name is a text that it stores as one), repeated (another has its key),
        examined (it is in the tenant that the audit is held to)
    relationships: type, start, end, properties, fact, examined. They are sorted by id.
    """

    graph: GraphInfo
    profile: Profile
    protect: tuple[Selector, ...]
    nodes: pd.DataFrame
    relationships: pd.DataFrame
    outside: OutsideSources | None = None
    tenant: str | None = None
    beside: Beside | None = None
    sign_of_work: str | None = None  # of the framework, in the stores beside the graph
    is_half_applied: bool = False  # some run is writing the graph, or was cut off
    # Where other profiles fit the graph too, the name of the one that an element is left to.
    left_out: dict[int, str] = field(default_factory=dict)  # nodes that are only its, and have no role here
    supported_elsewhere: dict[Element, str] = field(default_factory=dict)  # those that both have
    measuring: dict[tuple[str, str], Callable[[], Measured]] = field(default_factory=dict)  # of embeddings

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what it has worked out, which cannot be pickled."""
        return GraphSnapshot, tuple(getattr(self, own.name) for own in fields(self))

    def of_role(self, role: str) -> pd.DataFrame:
        """The examined nodes of a role, or the examined facts."""
        every = self.in_any_tenant(role)
        return every if self.tenant is None else every[every["examined"]]

    def in_any_tenant(self, role: str) -> pd.DataFrame:
        """What another tenant holds is never repaired, but a reference to it is live."""
        if role not in self._by_role:
            is_fact = role == "fact"
            frame = self.relationships if is_fact else self.nodes
            self._by_role[role] = part_of(
                frame, (frame["fact"] if is_fact else frame["role"] == role).to_numpy()
            )
        return self._by_role[role]

    @cached_property
    def _by_role(self) -> dict[str, pd.DataFrame]:
        return {}

    @property
    def facts(self) -> pd.DataFrame:
        return self.of_role("fact")

    @cached_property
    def places(self) -> Places:
        """Of the nodes in their frame."""
        return Places(self.nodes.index.to_numpy())

    def _by_id(self, column: str) -> Mapping[int, Any]:
        return column_by_id(self.nodes, self.places, column)

    @cached_property
    def names(self) -> Mapping[int, str]:
        return self._by_id("name")

    @cached_property
    def keys(self) -> Mapping[int, str | None]:
        return self._by_id("key")

    @cached_property
    def labels(self) -> Mapping[int, tuple[str, ...]]:
        return self._by_id("labels")

    @cached_property
    def roles(self) -> Mapping[int, str | None]:
        return self._by_id("role")

    @cached_property
    def tenants(self) -> Mapping[int, str]:
        return self._by_id("tenant")

    @cached_property
    def properties(self) -> Mapping[int, Properties]:
        return self._by_id("properties")

    @cached_property
    def fact(self) -> Mapping[int, Relationship]:
        return relationships_by_id(self.in_any_tenant("fact"))

    @cached_property
    def protected(self) -> set[int]:
        return ids(self.nodes[self.nodes["protected"]])

    @cached_property
    def by_hand(self) -> set[Element]:
        """The entities and facts to which an edit has added something, and the ends of those facts."""
        found: set[Element] = set()
        for role in "entity", "fact":
            every = rows(having(self.in_any_tenant(role), EDITED), "properties")
            found |= {(role, number) for number, values in every if is_by_hand(values)}
        facts = [self.fact[number] for role, number in found if role == "fact"]
        return found | {("entity", end) for fact in facts for end in (fact.start, fact.end)}

    @cached_property
    def repeated(self) -> set[int]:
        return ids(self.nodes[self.nodes["repeated"]])

    @cached_property
    def unexamined(self) -> set[Element]:
        nodes, facts = self.nodes, self.in_any_tenant("fact")
        beyond = {(role, node) for node, role in rows(nodes[~nodes["examined"]], "role")}
        return beyond | {("fact", fact) for fact in ids(facts[~facts["examined"]])}

    @cached_property
    def community_numbered(self) -> dict[str | None, int]:
        communities = self.of_role("community").index.tolist() if self.profile.hierarchy else ()
        return {number: node for node in communities if (number := self.community_number(node)) is not None}

    def community_number(self, node: int) -> str | None:
        """Of a community, or of the one that a report is on. Tables differ in whether it is a text."""
        names = self.profile.hierarchy.number if self.profile.hierarchy else ()
        return next(
            (str(self.properties[node][name]) for name in names if name in self.properties[node]), None
        )

    def element(self, node: int) -> Element:
        return self.roles[node] or "node", node

    def row(self, node: int, detail: str = "") -> tuple[str, str, Element]:
        """For a check that finds something about this node."""
        return self.names[node], detail, self.element(node)

    def ends_of(self, facts: Numbers) -> tuple[Numbers, Numbers]:
        every = self.in_any_tenant("fact")
        (starts, ends), places = ends_of(every), every.index.to_numpy().searchsorted(facts)
        return starts[places], ends[places]

    def properties_of(self, element: Element) -> Properties:
        role, number = element
        return self.fact[number].properties if role == "fact" else self.properties[number]

    def name(self, element: Element) -> str:
        role, number = element
        if role != "fact":
            return self.names[number]
        fact = self.fact[number]
        return self.fact_name(fact.start, fact.end, fact.properties)

    def fact_name(self, start: int, end: int, properties: Properties) -> str:
        """With its predicate, where parallel facts could not be told apart otherwise."""
        return self.names[start] + _arrow(properties.get(self.profile.facts.type or "")) + self.names[end]

    def names_of(self, role: str, elements: Numbers) -> list[str]:
        """As `name`, for many at once."""
        if role != "fact":
            return list(self._names_at(elements).to_pylist())
        arrows = [" → "] * len(elements)
        if name := self.profile.facts.type:
            facts = self.in_any_tenant("fact")
            asked = properties_in(facts).take(facts.index.to_numpy().searchsorted(elements))
            arrows = [_arrow(properties.get(name)) for properties in asked]
        starts, ends = map(self._names_at, self.ends_of(elements))
        return list(pc.binary_join_element_wise(starts, ends, as_texts(arrows)).to_pylist())

    def _names_at(self, nodes: Numbers) -> Any:
        return texts_in(self.nodes["name"]).take(self.places.of(nodes))

    def subject(self, element: Element) -> str:
        """For a list that mixes roles."""
        return f"{element[0]} {self.name(element)}"

    def row_key(self, element: Element, rule: Citation) -> str:
        """An element's key in a full list outside the graph. A fact's is made of its ends' keys, in order."""
        role, number = element
        nodes = (self.fact[number].start, self.fact[number].end) if role == "fact" else (number,)
        return (rule.separator or "").join(sorted(self.keys[node] or "" for node in nodes))


def _arrow(predicate: object) -> str:
    return f" —{predicate}→ " if predicate else " → "


def stand_ins_in(snapshot: GraphSnapshot) -> Iterator[tuple[Element, str]]:
    """The elements with a vector among their properties that no model made, each with its name."""
    for role in "fact", *snapshot.profile.nodes:
        for name in templates_of(snapshot.profile, role):
            marked = having(snapshot.of_role(role), stand_in_mark(name))
            yield from (((role, number), name) for number in marked.index.tolist())


def is_outside(node: int) -> bool:
    return node < 0


@dataclass
class Shares:
    """By element id, the name of the other profile."""

    left_out: dict[int, str] = field(default_factory=dict)  # nodes that only the other has a source for
    nodes: dict[int, str] = field(default_factory=dict)  # those that it supports
    facts: dict[int, str] = field(default_factory=dict)
