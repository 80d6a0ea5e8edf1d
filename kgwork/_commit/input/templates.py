"""A source's own templates, for its entities and for its facts."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kgwork._base.text import as_json, fold_name
from kgwork._commit.input.extraction import PropertyDefinition, Template
from kgwork._commit.input.notes import Notes
from kgwork._graph.values import Properties
from kgwork._provenance.contributions import OWNER

_INVALID_NAMES = ("", "unknown", "untitled", "n/a", "none")
DEFAULT_FOR_FACTS = "system_template_link"


class FromTemplate(NamedTuple):
    """What an entity takes from its template."""

    id: str
    required: Sequence[str]


DEFAULT_FOR_ENTITIES = FromTemplate("system_template_item", ["definition"])


def derived_id(kind: str, *parts: str) -> str:
    """The same input gives the same id, in every commit and in every graph."""
    return f"{kind}-{hashlib.blake2b(chr(0).join(parts).encode(), digest_size=12).hexdigest()}"


def node_templates(
    source: str, suggested: Sequence[Template], notes: Notes
) -> tuple[list[Properties], dict[str, FromTemplate]]:
    """The nodes, and what each folded type matches."""
    nodes, matched = [], {}
    for key, template in _valid(suggested, "suggested_templates", notes).items():
        node = _node(source, "node", (template.name or "").strip(), template)
        nodes.append(node)
        matched[key] = FromTemplate(
            node["id"], [definition.name for definition in _definitions(template) if definition.required]
        )
    return nodes, matched


def edge_templates(
    source: str, types: Iterable[str], suggested: Sequence[Template], notes: Notes
) -> tuple[list[Properties], dict[str, str]]:
    """A node for each type that is in use, and the id of each type's template."""
    described = _valid(suggested, "suggested_edge_templates", notes)
    nodes: dict[str, Properties] = {}
    ids = {}
    for name in types:
        if (key := fold_name(name)) in _INVALID_NAMES:
            notes["templates_invalid"].append(f"the relationship type {name}")
        elif key not in nodes:
            title = {"description": name.replace("_", " ").title()}
            nodes[key] = title | _node(source, "edge", name, described.get(key, Template()))
        ids[name] = nodes[key]["id"] if key in nodes else DEFAULT_FOR_FACTS
    notes["edge_templates_unused"] += [
        str(template.name) for key, template in described.items() if key not in nodes
    ]
    return list(nodes.values()), ids


def _valid(suggested: Sequence[Template], field: str, notes: Notes) -> dict[str, Template]:
    valid: dict[str, Template] = {}
    for place, template in enumerate(suggested):
        key = fold_name(template.name or "")
        if key in _INVALID_NAMES or key in valid:
            counter = "templates_repeated" if key in valid else "templates_invalid"
            notes[counter].append(f"{field}[{place}] ({template.name or 'no name'})")
        else:
            valid[key] = template
    return valid


def _node(source: str, kind: str, name: str, template: Template) -> Properties:
    node = {
        "id": derived_id("template", source, kind, fold_name(name)),
        "name": name,
        "kind": kind,
        OWNER: source,
    }
    if template.description:
        node["description"] = template.description
    if template.properties:
        node["properties"] = as_json(list(_definitions(template)))
    return node


def _definitions(template: Template) -> Iterator[PropertyDefinition]:
    for listed in template.properties or ():
        given = PropertyDefinition(listed) if isinstance(listed, str) else listed
        shown = given.display_name or given.name.replace("_", " ").title()
        yield PropertyDefinition(given.name, shown, given.type or "text", bool(given.required))
