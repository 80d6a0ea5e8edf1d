"""One read of a graph, without embeddings or chunk text, sorted into the profile's roles."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from kgwork._base.deferred import pd
from kgwork._base.stop import with_checkpoints
from kgwork._frameworks.connect import Beside
from kgwork._graph.model import GraphInfo, Relationship
from kgwork._graph.values import Properties
from kgwork._graph.vectors import Measured
from kgwork._profiles.embedded import stand_in_mark, templates_of
from kgwork._profiles.schema import EDITED, Citation, Profile, Selector
from kgwork._provenance.edit_records import is_by_hand
from kgwork._provenance.outside_sources import OutsideSources

# A role and an id. The role is needed because a node and a relationship can have the same id.
Element: TypeAlias = tuple[str, int]


@dataclass(frozen=True)
class GraphSnapshot:
    """Both frames are indexed by element id. A row of the outside sources is a node with a negative id.

    nodes: labels, properties, role, label (to look it up by), key, name, tenant, protected,
        repeated (another has its key), examined (it is in the tenant that the audit is held to)
    relationships: type, start, end, properties, fact, examined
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

    def of_role(self, role: str) -> pd.DataFrame:
        """The examined nodes of a role, or the examined facts."""
        every = self.in_any_tenant(role)
        return every if self.tenant is None else every[every["examined"]]

    def in_any_tenant(self, role: str) -> pd.DataFrame:
        """What another tenant holds is never repaired, but a reference to it is live."""
        if role not in self._by_role:
            is_fact = role == "fact"
            frame = self.relationships if is_fact else self.nodes
            self._by_role[role] = frame[frame["fact"] if is_fact else frame["role"] == role]
        return self._by_role[role]

    @cached_property
    def _by_role(self) -> dict[str, pd.DataFrame]:
        return {}

    @property
    def facts(self) -> pd.DataFrame:
        return self.of_role("fact")

    @cached_property
    def _ids(self) -> list[int]:
        return self.nodes.index.tolist()

    def _by_id(self, column: str) -> dict[int, Any]:
        """A plain dict, since a frame is slow at answering for one element at a time."""
        return dict(zip(self._ids, self.nodes[column].tolist(), strict=True))

    @cached_property
    def names(self) -> dict[int, str]:
        return self._by_id("name")

    @cached_property
    def keys(self) -> dict[int, str | None]:
        return self._by_id("key")

    @cached_property
    def labels(self) -> dict[int, tuple[str, ...]]:
        return self._by_id("labels")

    @cached_property
    def roles(self) -> dict[int, str | None]:
        return self._by_id("role")

    @cached_property
    def tenants(self) -> dict[int, str]:
        return self._by_id("tenant")

    @cached_property
    def properties(self) -> dict[int, Properties]:
        return self._by_id("properties")

    @cached_property
    def fact(self) -> dict[int, Relationship]:
        return {fact.id: fact for fact in relationships_of(self.in_any_tenant("fact"))}

    @cached_property
    def protected(self) -> set[int]:
        return ids(self.nodes[self.nodes["protected"]])

    @cached_property
    def by_hand(self) -> set[Element]:
        """The entities and facts to which an edit has added something, and the ends of those facts."""
        found: set[Element] = set()
        for role in "entity", "fact":
            every = rows(self.in_any_tenant(role), "properties")
            found |= {(role, number) for number, values in every if EDITED in values and is_by_hand(values)}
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

    def fact_rows(self, details: Mapping[int, str]) -> list[tuple[str, str, Element]]:
        names = self.fact_names(self.relationships.loc[list(details)])
        return [(name, details[fact], ("fact", fact)) for name, fact in zip(names, details, strict=True)]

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
        predicate = properties.get(self.profile.facts.type or "")
        return f"{self.names[start]} {f'—{predicate}' if predicate else ''}→ {self.names[end]}"

    def fact_names(self, facts: pd.DataFrame) -> list[str]:
        return [self.fact_name(*row) for _, *row in rows(facts, "start", "end", "properties")]

    def subject(self, element: Element) -> str:
        """For a list that mixes roles."""
        return f"{element[0]} {self.name(element)}"

    def row_key(self, element: Element, rule: Citation) -> str:
        """An element's key in a full list outside the graph. A fact's is made of its ends' keys, in order."""
        role, number = element
        nodes = (self.fact[number].start, self.fact[number].end) if role == "fact" else (number,)
        return (rule.separator or "").join(sorted(self.keys[node] or "" for node in nodes))


def rows(frame: pd.DataFrame, *columns: str) -> Iterator[tuple[Any, ...]]:
    """Each row's id and these columns, as plain Python values."""
    lists = (frame[column].tolist() for column in columns)
    return with_checkpoints(zip(frame.index.tolist(), *lists, strict=True))


def ids(frame: pd.DataFrame) -> set[int]:
    return set(frame.index.tolist())


def relationships_of(frame: pd.DataFrame) -> list[Relationship]:
    return [Relationship(*row) for row in rows(frame, "type", "start", "end", "properties")]


def stand_ins_in(snapshot: GraphSnapshot) -> Iterator[tuple[Element, str]]:
    """The elements with a vector among their properties that no model made, each with its name."""
    for role in "fact", *snapshot.profile.nodes:
        for name in templates_of(snapshot.profile, role):
            mark, every = stand_in_mark(name), rows(snapshot.of_role(role), "properties")
            yield from (((role, number), name) for number, values in every if mark in values)


def is_outside(node: int) -> bool:
    return node < 0


@dataclass
class Shares:
    """By element id, the name of the other profile."""

    left_out: dict[int, str] = field(default_factory=dict)  # nodes that only the other has a source for
    nodes: dict[int, str] = field(default_factory=dict)  # those that it supports
    facts: dict[int, str] = field(default_factory=dict)
