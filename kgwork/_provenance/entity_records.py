"""An entity's properties as the resolver takes them."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from kgwork._base.text import fold_name
from kgwork._graph.values import Properties
from kgwork._matching.records import Record
from kgwork._profiles.schema import EDITED, MERGED_FROM, Profile
from kgwork._provenance.contributions import LISTS, SOURCES, TRACKING, merges_in
from kgwork._provenance.edit_records import former_names
from kgwork._provenance.id_lists import read_ids

_OTHER_NAMES = ("aliases", "nicknames", "also_known_as")
ALIAS_PROPERTIES = (*_OTHER_NAMES, MERGED_FROM, EDITED)
_LONGEST_VALUE = 200  # a longer one is prose, which two texts never word alike
_LONGEST_DESCRIPTION = 1_000  # characters that are compared


def provenance_of(profile: Profile) -> set[str]:
    """The properties that say where an entity came from."""
    names = {*TRACKING, SOURCES, *(name for naming in profile.file_names for name in naming.properties)}
    return names | {place.property for rule in profile.references for place in (rule, rule.cut_mark) if place}


def uninformative(profile: Profile) -> frozenset[str]:
    """Those, and the others that are no evidence of what an entity is."""
    spec = profile.nodes["entity"]
    names = {*spec.key, *spec.name, *spec.prose, *spec.embeddings, spec.type, profile.tenant}
    names |= {*profile.merge.entities, *LISTS, MERGED_FROM, EDITED, "external_id", "definition"}
    return frozenset(filter(None, names | provenance_of(profile)))


def aliases_of(profile: Profile, properties: Properties) -> list[str]:
    """With the names of the entities that were merged into it, and those that it had before an edit."""
    return [
        *_listed_aliases(profile, properties),
        *(merge.name for merge in merges_in(properties) if merge.name),
        *former_names(properties),
    ]


def _listed_aliases(profile: Profile, properties: Properties) -> list[str]:
    if properties.keys().isdisjoint(_OTHER_NAMES):
        return []
    separator = profile.merge.separator if profile.merge.joined_lists else None
    listed = (alias for field in _OTHER_NAMES for alias in read_ids(properties.get(field), separator))
    return [alias for alias in listed if isinstance(alias, str)]


def record_of(
    profile: Profile,
    ignored: Collection[str],
    name: str,
    properties: Properties,
    *,
    labels: Sequence[str] = (),
    tenant: str = "",
    sources: Collection[str] = (),
    neighbours: Iterable[Hashable] = (),
    digests: Mapping[str, str] | None = None,
) -> Record:
    """`labels` stand for the type where no property has it."""
    spec = profile.nodes["entity"]
    kind = properties.get(spec.type or "")
    kind = kind.strip('" ') if isinstance(kind, str) else ":".join(labels)
    values = map(properties.get, spec.embeddings)
    vectors = [vector for vector in values if type(vector) is list and {*map(type, vector)} == {float}]
    prose = " ".join([text for text in map(properties.get, spec.prose) if type(text) is str])
    return Record(
        name,
        "" if fold_name(kind) == "unknown" else kind,
        tenant,
        _listed_aliases(profile, properties),
        str(properties.get("external_id", "")),
        frozenset(sources),
        frozenset(neighbours),
        dict(_evidence(name, properties, ignored)),
        np.array(vectors[0], np.float32) if vectors else None,
        prose[:_LONGEST_DESCRIPTION],
        digests,
    )


def _evidence(name: str, properties: Properties, ignored: Collection[str]) -> Iterator[tuple[str, str]]:
    """Not attributes, which quote their sources. Nor a copy of the name, which would count twice."""
    for field, value in properties.items():
        if (
            field not in ignored
            and not field.startswith(("__", "["))
            and type(value) in (str, int, float, bool)
        ):
            text = str(value)
            if text not in (name, "") and len(text) <= _LONGEST_VALUE:
                yield field, text
