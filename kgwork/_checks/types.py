"""Checks on the types that a model gave to entities and facts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache

from kgwork._base.errors import counted, listing
from kgwork._base.text import fold_for_search
from kgwork._checks.check import Examined, check
from kgwork._snapshot.findings import Checked, Row
from kgwork._snapshot.snapshot import GraphSnapshot, rows

_NO_TYPE = ("", "unknown")
_RARE_USES, _RARE_SHARE = 2, 0.05
_SIGNS = re.compile("[\\s_\"'`*<>()\\[\\]{}\u00ab\u00bb\u300a-\u3011-]")
_ALTERNATIVES = re.compile("[/|,;]|<sep>")
# The frameworks' default types of entity, with what models write in their place.
_SYNONYMS = {
    "organisation": "org company corporation organisacion organizacion организация 组织 組織 机构 公司",
    "person": "people individual human persona personne человек 人 人物 人员",
    "location": "loc geo place lugar lieu ort место 地点 位置 地理位置",
    "event": "evento evenement ereignis событие 事件",
    "category": "类别",
    "concept": "概念",
    "technology": "tech 技术",
}


@check(
    "Variants of a type",
    "Entities and facts whose type is a rarer form of another: a spelling, a short form or a translation.",
    among="entities and facts with a type",
    quotes=True,
)
def type_spellings(graph: Examined) -> Checked:
    snapshot = graph.snapshot
    examined, found = 0, list[Row]()
    for role, typed, uses in _types(snapshot):
        usual = _usual_forms(uses, role)
        examined += uses.total()
        details = {
            name: f"Its type {name} has {counted(uses[name], 'use')}, and {to} has {uses[to]:,}."
            for name, to in usual.items()
        }
        found += _rows(snapshot, role, typed, details)
    return Checked(examined, found)


@check(
    "Rare types",
    "Entities and facts whose type is used only once or twice, and is no variant of another.",
    among="entities and facts with a type",
    quotes=True,
)
def rare_types(graph: Examined) -> Checked:
    snapshot = graph.snapshot
    examined, found = 0, list[Row]()
    for role, typed, uses in _types(snapshot):
        usual, total = _usual_forms(uses, role), uses.total()
        rare = {name for name, count in uses.items() if count <= _RARE_USES and count < _RARE_SHARE * total}
        rare = {name for name in rare if _plain(name) not in _NO_TYPE}
        examined += total
        details = {
            name: f"Its type {name} has {counted(uses[name], 'use')} in {total:,}."
            for name in rare - {*usual, *usual.values()}
        }
        found += _rows(snapshot, role, typed, details)
    return Checked(examined, found)


@check(
    "Names with several types",
    "Entities that have several types, or share their name with one of another type.",
    among="entities with a type",
    quotes=True,
)
def names_with_several_types(graph: Examined) -> Checked:
    snapshot = graph.snapshot
    typed = [(entity, name) for entity, name in entity_types(snapshot) if _plain(name) not in _NO_TYPE]
    bearers = defaultdict(list)
    if len({name for _, name in typed}) > 1:
        for entity, name in typed:
            spelling = _SIGNS.sub("", fold_for_search(snapshot.names[entity]))
            bearers[snapshot.tenants[entity], spelling].append((entity, name))
    found: list[Row] = []
    for group in bearers.values():
        if len(group) > 1 and len(kinds := {_meaning(name): name for _, name in group}) > 1:
            detail = f"The name has the types {listing(sorted(kinds.values()))}."
            found += [snapshot.row(entity, detail) for entity in dict(group)]
    return Checked(len(dict(typed)), found)


def entity_types(snapshot: GraphSnapshot) -> Iterator[tuple[int, str]]:
    """From the profile's type property or, without one, from the labels that say nothing else."""
    spec = snapshot.profile.nodes["entity"]

    @cache
    def types(labels: tuple[str, ...], own: str) -> list[str]:
        return [
            label
            for label in labels
            if label != own and label not in spec.role_labels and not label.startswith("__")
        ]

    for entity, labels, label, values in rows(snapshot.of_role("entity"), "labels", "label", "properties"):
        if isinstance(name := values.get(spec.type), str):
            yield entity, name
        else:
            for type_name in types(labels, label if snapshot.profile.tenant_is_label else ""):
                yield entity, type_name


def _fact_types(snapshot: GraphSnapshot) -> Iterator[tuple[int, str]]:
    if name := snapshot.profile.facts.type:
        return (
            (fact, str(values[name])) for fact, values in rows(snapshot.facts, "properties") if name in values
        )
    return rows(snapshot.facts, "type")


def _types(snapshot: GraphSnapshot) -> Iterator[tuple[str, Iterator[tuple[int, str]], Counter[str]]]:
    """For each role, its elements with their types, and how often each type is used."""
    uses = Counter(name for _, name in entity_types(snapshot))
    yield "entity", entity_types(snapshot), uses
    is_property = snapshot.profile.facts.type
    names = (name for _, name in _fact_types(snapshot)) if is_property else snapshot.facts["type"].tolist()
    yield "fact", _fact_types(snapshot), Counter(names)


def _rows(
    snapshot: GraphSnapshot, role: str, typed: Iterator[tuple[int, str]], details: dict[str, str]
) -> list[Row]:
    found = [(number, details[name]) for number, name in (typed if details else ()) if name in details]
    if role == "fact":  # one by one, their names would need an object for every fact
        return [(f"fact {name}", detail, fact) for name, detail, fact in snapshot.fact_rows(dict(found))]
    return [(snapshot.subject((role, number)), detail, (role, number)) for number, detail in found]


def _usual_forms(uses: Counter[str], role: str) -> dict[str, str]:
    """Each rarer form, with the commonest one."""
    key, forms = _meaning if role == "entity" else _plain, defaultdict(list)
    for name, _ in uses.most_common():
        forms[key(name)].append(name)
    usual = {name: first for first, *rarer in forms.values() for name in rarer}
    for name in uses:  # organization/company is a variant of whichever the graph has more of
        parts = (key(part) for part in _ALTERNATIVES.split(name.lower()))
        if known := [forms[part][0] for part in parts if part in forms and part != key(name)]:
            usual[name] = max(known, key=uses.__getitem__)
    return usual


@lru_cache(maxsize=10_000)
def _plain(name: str) -> str:
    plain = _SIGNS.sub("", fold_for_search(name))
    return re.sub("ies$", "y", plain).replace("iz", "is").removesuffix("s")


def _meaning(name: str) -> str:
    return _meanings().get(plain := _plain(name), plain)


@cache
def _meanings() -> dict[str, str]:
    return {_plain(word): usual for usual, words in _SYNONYMS.items() for word in words.split()}
