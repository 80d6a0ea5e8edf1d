"""Checks on the types that a model gave to entities and facts."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np

from kgwork._base.arrays import Lists, joined, numbers
from kgwork._base.deferred import pd
from kgwork._base.errors import counted, listing
from kgwork._base.text import fold_for_search
from kgwork._checks.check import Examined, check
from kgwork._snapshot.columns import coded, values_of
from kgwork._snapshot.findings import Checked, Row
from kgwork._snapshot.snapshot import GraphSnapshot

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
    typed = _entity_types(snapshot)
    kinds = {name for name in set(typed.tolist()) if _plain(name) not in _NO_TYPE}
    typed, bearers = typed[typed.isin(kinds)], defaultdict(list)
    if len(kinds) > 1:
        entities = typed.index.to_numpy(np.int64)
        names = snapshot.names_of("entity", entities)
        spellings = [_SIGNS.sub("", fold_for_search(name)) for name in names]
        hashes = pd.Index(numbers(map(hash, spellings)))
        for place in np.flatnonzero(hashes.duplicated(keep=False)).tolist():
            entity = entities.item(place)
            bearers[snapshot.tenants[entity], spellings[place]].append((entity, typed.iat[place]))
    found: list[Row] = []
    for group in bearers.values():
        if len(meanings := {_meaning(name): name for _, name in group}) > 1:
            detail = f"The name has the types {listing(sorted(meanings.values()))}."
            found += [snapshot.row(entity, detail) for entity in dict(group)]
    return Checked(typed.index.nunique(), found)


def entity_types(snapshot: GraphSnapshot) -> Iterator[tuple[int, str]]:
    typed = _entity_types(snapshot)
    return zip(typed.index.tolist(), typed.tolist(), strict=True)


def _entity_types(snapshot: GraphSnapshot) -> pd.Series[str]:
    """From the profile's type property or, without one, from the labels that say nothing else.

    It is indexed by entity, and has one with several types several times.
    """
    spec, entities = snapshot.profile.nodes["entity"], snapshot.of_role("entity")
    stored = {entity: name for entity, name in values_of(entities, spec.type) if isinstance(name, str)}
    others = entities[~entities.index.isin(stored)] if stored else entities
    combinations, places = coded(others["labels"])
    kinds = [
        [label for label in labels or () if label not in spec.role_labels and not label.startswith("__")]
        for labels in combinations
    ]
    counts = numbers(map(len, kinds))
    at, chosen = Lists(np.arange(len(kinds)), np.append(0, counts.cumsum()), np.arange(counts.sum())).items(
        places
    )
    names = np.array([label for labels in kinds for label in labels], object)[chosen]
    if snapshot.profile.tenant_is_label:
        at, names = at[kept := names != others["label"].to_numpy()[at]], names[kept]
    typed = pd.Series(
        [*stored.values(), *names], joined([numbers(stored), others.index.to_numpy()[at]]), object
    )
    return typed.iloc[np.argsort(snapshot.places.of(typed.index.to_numpy(np.int64)), kind="stable")]


def _types(snapshot: GraphSnapshot) -> Iterator[tuple[str, pd.Series[str], Counter[str]]]:
    """For each role, the types of its elements, and how often each is used."""
    of_facts = snapshot.facts["type"]
    if name := snapshot.profile.facts.type:
        of_facts = pd.Series({fact: str(own) for fact, own in values_of(snapshot.facts, name)}, dtype=object)
    for role, typed in ("entity", _entity_types(snapshot)), ("fact", of_facts):
        places, names = pd.factorize(typed)
        yield role, typed, Counter(dict(zip(names, np.bincount(places).tolist(), strict=True)))


def _rows(snapshot: GraphSnapshot, role: str, typed: pd.Series[str], details: dict[str, str]) -> list[Row]:
    found = typed[typed.isin(details)]
    elements = found.index.to_numpy(np.int64)
    return [
        (f"{role} {name}", details[own], (role, number))
        for number, name, own in zip(elements.tolist(), snapshot.names_of(role, elements), found, strict=True)
    ]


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
