"""Names and types. A type is a property, a label, a relationship's type, or two of these."""

import re

from kgwork._graph.model import Node, Relationship
from kgwork._graph.values import Properties
from kgwork._profiles.schema import Profile
from kgwork._snapshot.roles import first_key

_NOT_IN_A_LABEL = re.compile(r"[\W_]+")


def unquoted(text: str) -> str:
    """nano-graphrag keeps the quotes that its model put around each name and type."""
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] == '"' else text


def spelt_like(old: object, new: str) -> str:
    is_quoted = isinstance(old, str) and unquoted(old) != old
    return f'"{unquoted(new)}"' if is_quoted else new


def name_of(profile: Profile, node: Node) -> str:
    spec = profile.nodes["entity"]
    found = first_key(node.properties, (*spec.name, *spec.key))
    return str(found[1]) if found else ""


def types_of(profile: Profile, node: Node) -> list[str]:
    kind = node.properties.get(profile.nodes["entity"].type or "")
    if not isinstance(kind, str):
        return _type_labels(profile, node)
    has_quotes = unquoted(name := name_of(profile, node)) != name  # or else they make it another type
    return [unquoted(kind) if has_quotes else kind] if kind else []


def _type_labels(profile: Profile, node: Node) -> list[str]:
    """GraphRAG's import into Neo4j has them in place of the property."""
    spec = profile.nodes["entity"]
    if spec.type and (profile.tenant_is_label or profile.is_own_schema):
        return []
    own = {*spec.role_labels, spec.marker}
    return [label for label in node.labels if label not in own and not label.startswith("__")]


def facts_have_types(profile: Profile) -> bool:
    """In LightRAG and GraphRAG, only its description says what a fact is."""
    return profile.companions is None


def type_of_fact(profile: Profile, fact: Relationship) -> str:
    return str(fact.properties.get(profile.facts.type, "")) if profile.facts.type else fact.type


def retyped(profile: Profile, node: Node, old: str, new: str) -> tuple[tuple[str, ...], Properties]:
    """Its labels, and the edits of its properties. With `old`, any other type of it stays."""
    spec, types = profile.nodes["entity"], types_of(profile, node)
    edits: Properties = {}
    if spec.type and (spec.type in node.properties or not types):
        edits[spec.type] = spelt_like(name_of(profile, node), new)
        # A label may repeat the property, as it is or in CamelCase.
        own = {*spec.role_labels, profile.default_tenant}
        copies = {
            label: new if label == kind else "".join(map(str.capitalize, _NOT_IN_A_LABEL.split(new))) or new
            for kind in types
            for label in node.labels
            if len(node.labels) > 1 and label not in own and _letters(label) == _letters(kind)
        }
        labels = {copies.get(label, label) for label in node.labels}
    else:
        labels = {*node.labels}.difference([old] if old else types) | {new}
    listed = node.properties.get("labels")  # Graphiti repeats them there
    if isinstance(listed, list) and set(map(str, listed)) <= set(node.labels) != labels:
        edits["labels"] = [*(label for label in listed if label in labels), *sorted(labels - {*node.labels})]
    return tuple(sorted(labels)), edits


def _letters(text: str) -> str:
    return _NOT_IN_A_LABEL.sub("", text).casefold()
