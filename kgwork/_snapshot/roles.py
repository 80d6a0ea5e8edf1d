"""Sort nodes into a profile's roles, and give each its key, its name and its tenant."""

from collections import Counter
from collections.abc import Container, Sequence
from functools import cache
from typing import Any, NamedTuple

from kgwork._graph.model import Node
from kgwork._graph.values import Key, Properties
from kgwork._profiles.schema import NodeRole, Nodes, Profile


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


def describe_nodes(nodes: Sequence[Node], profile: Profile, left_out: Container[int]) -> dict[str, list[Any]]:
    """The columns role, label, scope, key and name. A node that is `left_out` gets no role."""
    in_use = set().union(*{node.labels for node in nodes if node.id not in left_out})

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

    described: list[tuple[Any, ...]] = []
    for node in nodes:
        properties = node.properties
        for role, spec, label, scope in () if node.id in left_out else candidates(node.labels):
            if (spec.has or spec.lacks) and not _has_shape(node, spec):
                continue
            key = first_key(properties, spec.key)
            name = first_key(properties, spec.name) or key
            # A bare number, such as a chunk's position, needs its label to mean something.
            shown = (
                _unnamed(node) if name is None else name[1] if type(name[1]) is str else f"{label} {name[1]}"
            )
            described.append((role, label, scope, key and str(key[1]), shown))
            break
        else:
            described.append((None, None, None, None, _unnamed(node)))
    names = ("role", "label", "scope", "key", "name")
    return {name: [row[place] for row in described] for place, name in enumerate(names)}


def tenants_of(nodes: Sequence[Node], roles: Sequence[str | None], profile: Profile) -> list[str | None]:
    """None stands for a node that all tenants share."""
    if profile.tenant:
        return [str(node.properties.get(profile.tenant, "")) for node in nodes]
    if not profile.tenant_is_label:
        return [""] * len(nodes)
    entities = [node for node, role in zip(nodes, roles, strict=True) if role == "entity"]
    types = {str(node.properties.get(profile.nodes["entity"].type or "")) for node in entities}
    uses = Counter(label for node in entities for label in node.labels)

    @cache
    def tenant(labels: tuple[str, ...]) -> str:
        """An entity may carry its type, and types that it once had, as labels too."""
        return max(labels, key=lambda label: (label not in types, uses[label]), default="")

    return [
        tenant(node.labels) if role == "entity" else None for node, role in zip(nodes, roles, strict=True)
    ]


def _has_shape(node: Node, spec: Nodes) -> bool:
    has = all(name in node.properties for name in spec.has)
    return has and (spec.marker in node.labels or node.properties.keys().isdisjoint(spec.lacks))


def _unnamed(node: Node) -> str:
    return f"{':'.join(node.labels) or 'node'} #{node.id}"
