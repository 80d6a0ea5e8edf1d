"""Sort nodes into a profile's roles, and give each its key and its name."""

from collections.abc import Callable, Container, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

from kgwork._graph.model import Node
from kgwork._graph.values import Key, Properties
from kgwork._profiles.schema import NodeRole, Nodes, Profile

# A node's role, the label to find it by, the scope of its key, its key, its name, and whether it stores that.
Described: TypeAlias = tuple[str | None, str | None, str | None, str | None, str, bool]


class _Candidate(NamedTuple):
    role: NodeRole
    spec: Nodes
    label: str | None  # under which the node is looked up
    scope: str  # its key is unique within this


def first_key(properties: Properties, names: Sequence[str]) -> tuple[str, Key] | None:
    """The first of these properties that can serve as a key, with its value."""
    for name in names:
        if type(value := properties.get(name)) in (str, int):
            return name, value  # type: ignore[return-value]
    return None


def roles_of(nodes: Sequence[Node], profile: Profile) -> list[str | None]:
    describe = describer(profile, {label for node in nodes for label in node.labels})
    return [describe(node.id, node.labels, node.properties, False)[0] for node in nodes]


def describer(
    profile: Profile, in_use: Container[str]
) -> Callable[[int, tuple[str, ...], Properties, bool], Described]:
    """For a graph with these labels. It is told of each node whether that is left out, and so has no role."""

    @cache
    def candidates(labels: tuple[str, ...]) -> list[_Candidate]:
        found = []
        for role, spec in profile.nodes.items():
            marker = [spec.marker] if spec.marker in in_use else []
            marks = [label for label in (*spec.labels, *marker) if label in labels]
            fits = (not spec.labels or set(spec.labels) & set(labels)) and set(marker) <= set(labels)
            if fits and not set(spec.without) & set(labels):
                # With no label to mark the role, nodes of two types may well have one key.
                is_marked = marks and not spec.labels_are_types
                scope = role if is_marked or profile.tenant_is_label else f"{role} {labels}"
                found.append(_Candidate(role, spec, next(iter([*marks, *labels]), None), scope))
        return found

    def describe(node: int, labels: tuple[str, ...], properties: Properties, is_left_out: bool) -> Described:
        for role, spec, label, scope in () if is_left_out else candidates(labels):
            if (spec.has or spec.lacks) and not _has_shape(labels, properties, spec):
                continue
            key, own = first_key(properties, spec.key), first_key(properties, spec.name)
            if (name := own or key) is None:
                return role, label, scope, None, _unnamed(node, labels), False
            if isinstance(name[1], int):  # such as a chunk's position, which means nothing without its label
                return role, label, scope, key and str(key[1]), f"{label} {name[1]}", False
            return role, label, scope, key and str(key[1]), name[1], bool(own or not spec.name)
        return None, None, None, None, _unnamed(node, labels), False

    return describe


def _has_shape(labels: tuple[str, ...], properties: Properties, spec: Nodes) -> bool:
    has = all(name in properties for name in spec.has)
    return has and (spec.marker in labels or properties.keys().isdisjoint(spec.lacks))


def _unnamed(node: int, labels: tuple[str, ...]) -> str:
    return f"{':'.join(labels) or 'node'} #{node}"
