"""Read a graph for a draft: its whole structure and every id, but only a sample of its text and vectors."""

from __future__ import annotations

import math
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias, TypeVar

from kgwork._base.progress import progress
from kgwork._base.stop import with_checkpoints
from kgwork._graph.model import Node, Projection, Relationship
from kgwork._graph.store import Transaction, whole_pages
from kgwork._graph.values import Properties, Value
from kgwork._profiles.drafting.columns import VECTOR, Column, pooled

T = TypeVar("T")
Kind: TypeAlias = tuple[str, ...]  # the nodes that have just these labels

_SAMPLED = 20_000  # about so many elements in all,
_MOST_OF_A_GROUP = 1_000  # and no more of one kind
_LONGEST_TEXT = 20_000
_SHORTEST_VECTOR = 8


class Edge(NamedTuple):
    """The relationships of one type between two kinds."""

    start: Kind
    type: str
    end: Kind


@dataclass(eq=False)
class Group:
    ids: array[int] = field(default_factory=lambda: array("q"))
    starts: array[int] = field(default_factory=lambda: array("q"))  # of relationships
    ends: array[int] = field(default_factory=lambda: array("q"))
    sample: list[Node | Relationship] = field(default_factory=list)
    columns: dict[str, Column] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, element: Node | Relationship, names: Iterable[str]) -> None:
        self.sample.append(element)
        for name in filter(None, names):
            self.columns.setdefault(name, Column(name)).sample.append(element.properties[name])


class Survey:
    """It needs its transaction for as long as it is asked for `properties`."""

    def __init__(self, transaction: Transaction, size: int) -> None:
        self._transaction = transaction
        self._read: dict[int, Properties] = {}
        self.kind_of: dict[int, Kind] = {}
        self.nodes: dict[Kind, Group] = {}
        self.edges: dict[Edge, Group] = {}
        self.neighbours: dict[Kind, set[Kind]] = defaultdict(set)
        self._read_structure(size)
        self._read_samples(size)
        self._count_values(size)

    def properties(self, nodes: Collection[int]) -> dict[int, Properties]:
        for page in whole_pages(sorted(set(nodes) - self._read.keys())):
            self._read |= {node.id: _light(node.properties) for node in self._transaction.nodes(page)}
        return {node: self._read.get(node, {}) for node in nodes}

    def size(self, kinds: Iterable[Kind]) -> int:
        return sum(len(self.nodes[kind]) for kind in kinds)

    def _read_structure(self, size: int) -> None:
        nodes: dict[Kind, Group] = defaultdict(Group)
        by_type: dict[str, array[int]] = defaultdict(lambda: array("q"))
        for element in self._scan(Projection(), "Reading the structure", size):
            if isinstance(element, Node):
                self.kind_of[element.id] = element.labels
                nodes[element.labels].ids.append(element.id)
            else:
                by_type[element.type].extend((element.id, element.start, element.end))
        edges: dict[Edge, Group] = defaultdict(Group)
        for name, numbers in by_type.items():
            for number, start, end in zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True):
                if name and start in self.kind_of and end in self.kind_of:
                    group = edges[Edge(self.kind_of[start], name, self.kind_of[end])]
                    group.ids.append(number)
                    group.starts.append(start)
                    group.ends.append(end)
        self.nodes, self.edges = dict(sorted(nodes.items())), dict(sorted(edges.items()))
        for edge in self.edges:
            self.neighbours[edge.start].add(edge.end)
            self.neighbours[edge.end].add(edge.start)

    def _read_samples(self, size: int) -> None:
        for groups, read in (
            (self.nodes.values(), self._transaction.nodes),
            (self.edges.values(), self._transaction.relationships),
        ):
            chosen = {
                n: group for group in groups for n in spread(sorted(group.ids), _quota(len(group), size))
            }
            for page in with_checkpoints(whole_pages(sorted(chosen))):
                elements: Sequence[Node | Relationship] = read(page)
                for element in sorted(elements, key=lambda found: found.id):
                    element.properties = _light(element.properties)
                    chosen[element.id].take(element, element.properties)
                    if isinstance(element, Node):
                        self._read[element.id] = element.properties

    def _count_values(self, size: int) -> None:
        """A property that few elements have may be their only source, so those join the sample here."""
        groups = [*self.nodes.values(), *self.edges.values()]
        columns = [column for group in groups for column in group.columns.values()]
        unread = {c.name for c in columns if c.is_bulky} - {c.name for c in columns if not c.is_bulky}
        for element in self._scan(Projection(prefix="", without=frozenset(unread)), "Counting ids", size):
            if (group := self._group_of(element)) is None:  # it was written meanwhile
                continue
            if unseen := element.properties.keys() - group.columns.keys() - {""}:
                element.properties = _light(element.properties)
                group.take(element, unseen)
            for name, value in element.properties.items():
                if name and not (column := group.columns[name]).is_bulky:
                    column.count(element.id, value)
        for group in groups:
            group.columns = dict(sorted(group.columns.items()))
            for name, column in group.columns.items():
                column.among = len(group)
                if column.is_bulky:
                    for element in (found for found in group.sample if name in found.properties):
                        column.count(element.id, element.properties[name])
                    column.present = math.ceil(column.present * len(group) / len(group.sample))

    def _group_of(self, element: Node | Relationship) -> Group | None:
        if isinstance(element, Node):
            return self.nodes.get(element.labels)
        start, end = self.kind_of.get(element.start), self.kind_of.get(element.end)
        return None if start is None or end is None else self.edges.get(Edge(start, element.type, end))

    def _scan(self, wanted: Projection, doing: str, size: int) -> Iterator[Node | Relationship]:
        with progress(doing, size, "elements") as bar:
            for page in with_checkpoints(self._transaction.scan(wanted, wanted)):
                yield from page.nodes
                yield from page.relationships
                bar.update(len(page.nodes) + len(page.relationships))


def columns_of(groups: Collection[Group]) -> dict[str, Column]:
    """The properties of these groups together."""
    if len(groups) == 1:
        return next(iter(groups)).columns
    by_name = defaultdict(list)
    for group in groups:
        for name, column in group.columns.items():
            by_name[name].append(column)
    among = sum(map(len, groups))
    return {name: pooled(columns, among) for name, columns in sorted(by_name.items())}


def spread(items: Sequence[T], most: int) -> list[T]:
    """Evenly from first to last, and the same every time."""
    return list(items) if len(items) <= most else [items[n * len(items) // most] for n in range(most)]


def _quota(count: int, size: int) -> int:
    return min(_MOST_OF_A_GROUP, max(20, 3 * math.isqrt(count), count * _SAMPLED // (size or 1)))


def _light(properties: Properties) -> Properties:
    return {name: _light_value(value) for name, value in properties.items()}


def _light_value(value: Value) -> Value:
    if type(value) is list and len(value) >= _SHORTEST_VECTOR and float in map(type, value[:4]):
        return VECTOR
    is_prose = type(value) is str and len(value) > _LONGEST_TEXT and value[0] not in "[{" and " " in value
    return value[:_LONGEST_TEXT] if is_prose else value
