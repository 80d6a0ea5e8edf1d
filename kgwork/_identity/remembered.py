"""What people have decided about pairs, by what survives a new ingest: names, types and documents.

A decision on two different names holds wherever those names meet. One on two bearers of the same name
holds only for the entities of those documents, since the name cannot tell them apart. Where only letter
case differs, the safer reading wins: a rejection holds everywhere, and a confirmation does not.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from kgwork._graph.values import digest
from kgwork._identity.records import Match, Record

_MOST_DOCUMENTS = 20


class Known(Struct, frozen=True, omit_defaults=True):
    """One side of a pair, in the decisions file."""

    name: str
    type: str = ""
    tenant: str = ""
    documents: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()  # in a plan only


class Verdict(NamedTuple):
    pair: tuple[Known, Known]
    same: bool
    reviewer: str


def pair_of(one: Record, other: Record) -> tuple[Known, Known]:
    alike = name_key(one.name) == name_key(other.name)

    def known(record: Record) -> Known:
        documents = sorted(record.sources)[:_MOST_DOCUMENTS] if alike else ()
        return Known(record.name, record.type, record.tenant, tuple(documents))

    return known(one), known(other)


def fingerprint_of(pair: tuple[Known, Known]) -> str:
    """Stored decisions depend on every detail here."""
    spelt = str if _differ_only_in_case(pair) else name_key
    return digest(
        sorted([spelt(each.name), name_key(each.type), each.tenant, each.documents] for each in pair)
    )


def known_as(record: Record) -> Known:
    return Known(
        record.name, record.type, record.tenant, tuple(sorted(record.sources)), tuple(record.aliases)
    )


def as_record(known: Known) -> Record:
    return Record(known.name, known.type, known.tenant, known.aliases, sources=frozenset(known.documents))


def decided_pairs(records: Sequence[Record], verdicts: Sequence[Verdict]) -> dict[tuple[int, int], Verdict]:
    """By their places, the lower first. A rejection wins over a confirmation that fits too."""
    bearers = defaultdict(list)
    for place, record in enumerate(records) if verdicts else ():
        for name in {name_key(each) for each in (record.name, *record.aliases)}:
            bearers[name].append(place)

    def fitting(known: Known, exactly: bool) -> list[int]:
        named = (place for place in bearers.get(name_key(known.name), ()) if _fits(records[place], known))
        return [n for n in named if not exactly or known.name in (records[n].name, *records[n].aliases)]

    decided: dict[tuple[int, int], Verdict] = {}
    for verdict in sorted(verdicts, key=lambda each: not each.same):
        exactly = _differ_only_in_case(verdict.pair)
        sides = [
            structs.replace(each, documents=()) if exactly and not verdict.same else each
            for each in verdict.pair
        ]
        ones, others = (fitting(each, exactly) for each in sides)
        decided |= {(min(a, b), max(a, b)): verdict for a in ones for b in others if a != b}
    return decided


def with_decisions(
    matches: Iterable[Match], decided: dict[tuple[int, int], Verdict], records: Sequence[Record]
) -> list[Match]:
    """Without the rejected pairs, and with each confirmed one as certain."""
    kept = [each for each in matches if (min(each[:2]), max(each[:2])) not in decided]
    return kept + [
        Match(a, b, 100, True, [f"{verdict.reviewer} confirmed this pair."])
        for (a, b), verdict in decided.items()
        if verdict.same and not differ_for_certain(records[a], records[b])
    ]


def differ_for_certain(one: Record, other: Record) -> bool:
    return bool(one.external_id and other.external_id and one.external_id != other.external_id)


def confirmed_names(verdicts: Iterable[Verdict]) -> dict[str, list[str]]:
    """For a name, by `name_key`, those that were confirmed to be the same."""
    partners = defaultdict(list)
    for one, other in (each.pair for each in verdicts if each.same):
        partners[name_key(one.name)].append(other.name)
        partners[name_key(other.name)].append(one.name)
    return partners


def _differ_only_in_case(pair: tuple[Known, Known]) -> bool:
    """As "US" and "us" do. The decision is then about that very difference."""
    return pair[0].name != pair[1].name and name_key(pair[0].name) == name_key(pair[1].name)


def _fits(record: Record, known: Known) -> bool:
    typed = not (record.type and known.type) or name_key(record.type) == name_key(known.type)
    placed = not known.documents or not record.sources.isdisjoint(known.documents)
    return typed and placed and record.tenant == known.tenant


def name_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
