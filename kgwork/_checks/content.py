"""Checks on what the nodes and facts hold: their types and their embeddings."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from kgwork._snapshot.findings import Checked, Row
from kgwork._snapshot.snapshot import GraphSnapshot, rows


def check_content(snapshot: GraphSnapshot) -> dict[str, Checked]:
    return {"type_spellings": _type_spellings(snapshot), **_embeddings(snapshot)}


def _embeddings(snapshot: GraphSnapshot) -> dict[str, Checked]:
    """A property that none of a role's elements has is not in use, and is missing nowhere."""
    missing: list[Row] = []
    mixed: list[Row] = []
    expected = present = 0
    for (role, name), lengths in snapshot.embedding_lengths.items():
        frame = snapshot.of_role(role)
        if not lengths:
            continue
        ((usual, _),) = Counter(lengths.values()).most_common(1)
        expected, present = expected + len(frame), present + len(lengths)
        missing += [
            (snapshot.subject((role, element)), f"no {name}")
            for element, values in rows(frame, "properties")
            if name not in values
        ]
        mixed += [
            (snapshot.subject((role, element)), f"{name} has {length:,} values, and most have {usual:,}")
            for element, length in lengths.items()
            if length != usual
        ]
    return {"missing_embeddings": Checked(expected, missing), "mixed_embeddings": Checked(present, mixed)}


def _type_spellings(snapshot: GraphSnapshot) -> Checked:
    examined, found = 0, []
    for role, types_in in ("entity", _entity_types), ("fact", _fact_types):
        uses = Counter(name for _, name in types_in(snapshot))
        usual = _usual_spellings(name for name, _ in uses.most_common())
        examined += len(uses)
        found += [
            (snapshot.subject((role, element)), f"{name}, beside {uses[usual[name]]:,} of {usual[name]}")
            for element, name in (types_in(snapshot) if usual else ())
            if name in usual
        ]
    return Checked(examined, found)


def _entity_types(snapshot: GraphSnapshot) -> Iterator[tuple[int, str]]:
    """From the profile's type property or, without one, from the labels that say nothing else."""
    spec = snapshot.profile.nodes["entity"]

    @cache
    def types(labels: tuple[str, ...], own: str) -> list[str]:
        return [
            label
            for label in labels
            if label != own and label not in spec.labels and not label.startswith("__")
        ]

    for entity, labels, label, values in rows(snapshot.of_role("entity"), "labels", "label", "properties"):
        if isinstance(name := values.get(spec.type), str):
            yield entity, name
        else:
            yield from (
                (entity, type_name)
                for type_name in types(labels, label if snapshot.profile.tenant_is_label else "")
            )


def _fact_types(snapshot: GraphSnapshot) -> Iterator[tuple[int, str]]:
    if name := snapshot.profile.facts.type:
        return (
            (fact, str(values[name])) for fact, values in rows(snapshot.facts, "properties") if name in values
        )
    return rows(snapshot.facts, "type")


def _usual_spellings(commonest_first: Iterable[str]) -> dict[str, str]:
    """Each rarer spelling, with the commonest one."""
    spellings = defaultdict(list)
    for name in commonest_first:
        plain = re.sub(r"[\s_\-\"'\u0300-\u036f]", "", unicodedata.normalize("NFKD", name).casefold())
        spellings[re.sub("ies$", "y", plain).replace("iz", "is").removesuffix("s")].append(name)
    return {name: usual for usual, *rarer in spellings.values() for name in rarer}
