"""Vectors that are properties in the graph: the text that each is made from, and the mark of a stand-in."""

import re

from kgwork._graph.values import Properties
from kgwork._profiles.schema import Profile

_FIELD = re.compile(r"\{([^{}]+)\}")


def templates_of(profile: Profile, role: str) -> dict[str, str]:
    """By the vector's property. Where the profile does not say, it is the text, or the name and the prose."""
    if role == "fact":
        names, given, fields = profile.facts.embeddings, profile.facts.embedded, profile.facts.prose
    elif spec := next((spec for name, spec in profile.nodes.items() if name == role), None):
        names, given = spec.embeddings, spec.embedded
        fields = (spec.text,) if spec.text else (*(spec.name or spec.key)[:1], *spec.prose)
    else:
        return {}
    return {name: given.get(name, " ".join(f"{{{field}}}" for field in fields)) for name in names}


def fields_in(template: str) -> list[str]:
    return _FIELD.findall(template)


def filled(template: str, properties: Properties) -> str:
    return _FIELD.sub(lambda field: str(properties.get(field[1], "")), template).strip()


def stand_in_mark(name: str) -> str:
    """The property that is true while no model has made the vector of this name."""
    return f"kgwork_stand_in_{name}"
