"""Checks on what the nodes and facts hold: their types and their embeddings."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from kgwork._audit.findings import Checked, Row
from kgwork._audit.snapshot import Snapshot, rows
from kgwork._graph.values import Value


def check_content(snapshot: Snapshot) -> dict[str, Checked]:
    return {**_embeddings(snapshot), "type_spellings": _type_spellings(snapshot)}


def _embeddings(snapshot: Snapshot) -> dict[str, Checked]:
    """A property that none of a role's elements has is not in use, and is missing nowhere."""
    profile = snapshot.profile
    named = {"fact": profile.facts.embeddings} | {
        role: spec.embeddings for role, spec in profile.nodes.items()
    }
    missing: list[Row] = []
    mixed: list[Row] = []
    expected = present = 0
    for role, name in ((role, name) for role, names in named.items() for name in names):
        frame = snapshot.of_role(role)
        lengths = {
            each: _length(values[name]) for each, values in rows(frame, "properties") if name in values
        }
        if not lengths:
            continue
        ((usual, _),) = Counter(lengths.values()).most_common(1)
        expected, present = expected + len(frame), present + len(lengths)
        missing += [
            (snapshot.subject((role, n)), f"no {name}") for n in frame.index.tolist() if n not in lengths
        ]
        mixed += [
            (snapshot.subject((role, each)), f"{name} has {length:,} values, and most have {usual:,}")
            for each, length in lengths.items()
            if length != usual
        ]
    return {"missing_embeddings": Checked(expected, missing), "mixed_embeddings": Checked(present, mixed)}


def _length(value: Value) -> int:
    return len(value) if isinstance(value, list) else value.get("length", 0) if isinstance(value, dict) else 0


def _type_spellings(snapshot: Snapshot) -> Checked:
    examined, found = 0, []
    for role, typed in ("entity", list(_entity_types(snapshot))), ("fact", _fact_types(snapshot)):
        uses = Counter(name for _, name in typed)
        usual = _usual_spellings(name for name, _ in uses.most_common())
        examined += len(uses)
        found += [
            (snapshot.subject((role, each)), f"{name}, beside {uses[usual[name]]:,} of {usual[name]}")
            for each, name in typed
            if name in usual
        ]
    return Checked(examined, found)


def _entity_types(snapshot: Snapshot) -> Iterator[tuple[int, str]]:
    """From the profile's type property or, without one, from the labels that say nothing else."""
    spec = snapshot.profile.nodes["entity"]

    @cache
    def types(labels: tuple[str, ...], own: str) -> list[str]:
        return [
            each for each in labels if each != own and each not in spec.labels and not each.startswith("__")
        ]

    for entity, labels, label, values in rows(snapshot.of_role("entity"), "labels", "label", "properties"):
        if isinstance(name := values.get(spec.type), str):
            yield entity, name
        else:
            yield from (
                (entity, each) for each in types(labels, label if snapshot.profile.tenant_is_label else "")
            )


def _fact_types(snapshot: Snapshot) -> list[tuple[int, str]]:
    if name := snapshot.profile.facts.type:
        return [
            (fact, str(values[name])) for fact, values in rows(snapshot.facts, "properties") if name in values
        ]
    return list(rows(snapshot.facts, "type"))


def _usual_spellings(commonest_first: Iterable[str]) -> dict[str, str]:
    """Each rarer spelling, with the commonest one."""
    spellings = defaultdict(list)
    for name in commonest_first:
        plain = re.sub(r"[\s_\-\"'\u0300-\u036f]", "", unicodedata.normalize("NFKD", name).casefold())
        spellings[re.sub("ies$", "y", plain).replace("iz", "is").removesuffix("s")].append(name)
    return {name: usual for usual, *rarer in spellings.values() for name in rarer}
