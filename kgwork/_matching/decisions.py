"""What people have decided about pairs, by what survives a new index: names, types and documents.

A confirmation binds only the two entities that were shown. For other bearers of their names it is a proposal.
A rejection of two different names, or spellings, holds wherever they meet, except between other entities that
a confirmation binds. One of two bearers of the same name holds for the entities of their documents, since the
name cannot tell them apart.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, KeysView, Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from kgwork._base.text import fold_name
from kgwork._graph.values import digest
from kgwork._matching.records import Match, Matching, Places, Record
from kgwork._matching.scoring import below_confident

_MOST_DOCUMENTS = 20  # of each namesake. They are part of the fingerprint.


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
    most = _MOST_DOCUMENTS if fold_name(one.name) == fold_name(other.name) else None

    def known(record: Record) -> Known:
        return Known(record.name, record.type, record.tenant, tuple(sorted(record.sources)[:most]))

    return known(one), known(other)


def fingerprint_of(pair: tuple[Known, Known]) -> str:
    """What a rejection is about. Stored decisions depend on every detail here."""
    spelt = str if _differ_only_in_case(pair) else fold_name
    sides = pair if _are_namesakes(pair) else _anywhere(pair)
    return digest(
        sorted([spelt(side.name), fold_name(side.type), side.tenant, side.documents] for side in sides)
    )


def standing_verdicts(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """Of those in the order of the file. Verdicts on one pair of names add up, since each is about its own
    entities. A rejection ends the confirmations of those entities, and a confirmation ends rejections."""
    confirmed: dict[str, dict[frozenset[Known], Verdict]] = defaultdict(dict)
    rejected: dict[str, dict[frozenset[Known], Verdict]] = defaultdict(dict)
    for verdict in verdicts:
        names, sides = fingerprint_of(verdict.pair), frozenset(verdict.pair)
        if verdict.same:
            confirmed[names][sides] = verdict
            rejected.pop(names, None)
        else:
            rejected[names][sides] = verdict
            earlier = confirmed[names].items()
            confirmed[names] = {key: old for key, old in earlier if not _overlap(old.pair, verdict.pair)}
    return [verdict for some in (*confirmed.values(), *rejected.values()) for verdict in some.values()]


def _overlap(pair: tuple[Known, Known], other: tuple[Known, Known]) -> bool:
    """Whether two pairs of the same names may be the same entities: both sides must share a document."""

    def may_be(a: Known, b: Known) -> bool:
        share = not (a.documents and b.documents) or not set(a.documents).isdisjoint(b.documents)
        return share and fold_name(a.name) == fold_name(b.name)

    return all(map(may_be, pair, other)) or all(map(may_be, pair, other[::-1]))


def known_as(record: Record) -> Known:
    return Known(
        record.name, record.type, record.tenant, tuple(sorted(record.sources)), tuple(record.aliases)
    )


def as_record(known: Known) -> Record:
    return Record(known.name, known.type, known.tenant, known.aliases, sources=frozenset(known.documents))


class VerdictIndex:
    """Verdicts by their names and documents, so that those on other entities cost nothing."""

    def __init__(self, verdicts: Iterable[Verdict]) -> None:
        self._verdicts = list(verdicts)
        # By name and document, their places in that list. A side that names no document is under "".
        self._by_document: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        # By both names, and without their documents: what holds or is proposed anywhere.
        self._by_names: dict[str, dict[str, dict[object, Verdict]]] = defaultdict(lambda: defaultdict(dict))
        for place, verdict in enumerate(self._verdicts):
            one, other = verdict.pair
            for side in verdict.pair:
                for document in side.documents or ([] if verdict.same else [""]):
                    self._by_document[fold_name(side.name)][document].append(place)
            # The resolver proposes two bearers of one name by itself.
            if one.name != other.name:
                anywhere = verdict._replace(pair=_anywhere(verdict.pair))
                for near, far in ((one, other), (other, one)):
                    self._by_names[fold_name(near.name)][fold_name(far.name)][anywhere[:2]] = anywhere

    def __bool__(self) -> bool:
        return bool(self._verdicts)

    def about(self, records: Iterable[Record]) -> list[Verdict]:
        """Those that name one of these entities with one of its documents, and rejections that name none."""
        places: set[int] = set()
        for record in records:
            for by_document in filter(None, map(self._by_document.get, _keys_of(record))):
                for document in ("", *record.sources):
                    places.update(by_document.get(document, ()))
        return [self._verdicts[place] for place in sorted(places)]

    def among(self, names: KeysView[str]) -> Iterator[Verdict]:
        """Those that apply in any document, and have both of their names among these."""
        for name in names:
            partners = self._by_names.get(name, {})
            for partner in sorted(partners.keys() & names) if partners else ():
                if name <= partner:
                    yield from partners[partner].values()

    def confirmed_as(self, name: str) -> Iterator[str]:
        """The names that a bearer of this one was confirmed as, the latest first."""
        for verdicts in reversed(self._by_names.get(fold_name(name), {}).values()):
            for verdict in verdicts.values():
                if verdict.same:
                    yield from (side.name for side in verdict.pair if side.name != name)


def decided_pairs(
    records: Sequence[Record], verdicts: VerdictIndex, *, anywhere: bool = True
) -> dict[Places, Verdict]:
    """The rejected pairs, and those that a confirmation binds.

    A rejection of these very entities wins over a confirmation, and that over a rejection of other bearers
    of their names. Without `anywhere`, the last kind does not count.
    """
    if not verdicts:
        return {}
    bearers = _Bearers(records)
    of_others = [
        verdict for verdict in verdicts.among(bearers.by_name.keys()) if anywhere and not verdict.same
    ]
    of_these = sorted(verdicts.about(records), key=lambda verdict: not verdict.same)
    decided: dict[Places, Verdict] = {}
    for verdict in (*of_others, *of_these):
        sides = bearers.shown(verdict.pair) if verdict.same else bearers.fitting(verdict.pair)
        decided |= dict.fromkeys(_pairs(*sides), verdict)
    return decided


def with_decisions(
    matches: Iterable[Match], records: Sequence[Record], verdicts: VerdictIndex, settings: Matching
) -> tuple[list[Match], list[Places]]:
    """The matches as people's decisions leave them, and the rejected pairs."""
    found = {(min(match[:2]), max(match[:2])): match for match in matches}
    if not verdicts:
        return list(found.values()), []
    for pair, verdict in _to_propose(list(found), _Bearers(records), verdicts):
        one, other = (records[place] for place in pair)
        if not _differ_for_certain(one, other):
            match = found.get(pair) or Match(*pair, 0, False, [])
            found[pair] = _proposed(match, one, other, verdict, settings)
    decided = decided_pairs(records, verdicts)
    for pair, verdict in decided.items():
        found.pop(pair, None)
        if verdict.same and not _differ_for_certain(*(records[place] for place in pair)):
            found[pair] = Match(*pair, 100, True, [f"{verdict.reviewer} confirmed this pair."])
    return list(found.values()), [pair for pair, verdict in decided.items() if not verdict.same]


def _to_propose(
    matched: Iterable[Places], bearers: "_Bearers", verdicts: VerdictIndex
) -> Iterator[tuple[Places, Verdict]]:
    """Pairs of bearers of two confirmed names: those that are matched, and a few more for each bearer."""
    partners = defaultdict(set)
    for a, b in matched:
        partners[a].add(b)
        partners[b].add(a)
    for verdict in verdicts.among(bearers.by_name.keys()):
        if not verdict.same:
            continue
        ones, others = bearers.fitting(verdict.pair)
        wanted = set(others)
        pairs = {pair for place in ones for pair in _pairs([place], partners[place] & wanted)}
        # The first and the last, so that each of two tables has a partner in the other.
        pairs.update(_pairs(ones, others[:1] + others[-1:]), _pairs(others, ones[:1] + ones[-1:]))
        yield from ((pair, verdict) for pair in sorted(pairs))


def _differ_for_certain(one: Record, other: Record) -> bool:
    return bool(one.external_id and other.external_id and one.external_id != other.external_id)


class _Bearers:
    """Records by their names and aliases."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._records = records
        self.by_name: dict[str, list[int]] = defaultdict(list)
        for place, record in enumerate(records):
            for name in _keys_of(record):
                self.by_name[name].append(place)

    def fitting(self, pair: tuple[Known, Known]) -> list[list[int]]:
        """For each side, all the records that it may mean."""
        exactly = _differ_only_in_case(pair)
        return [
            [
                place
                for place in self.by_name.get(fold_name(side.name), ())
                if _fits(self._records[place], side, exactly=exactly)
            ]
            for side in pair
        ]

    def shown(self, pair: tuple[Known, Known]) -> list[list[int]]:
        """For each side, the records that it is known to mean."""
        return [
            self._known_as(side, other, places)
            for side, other, places in zip(pair, pair[::-1], self.fitting(pair), strict=True)
        ]

    def _known_as(self, side: Known, other: Known, places: list[int]) -> list[int]:
        """Only a document in which no namesake occurs tells which entity was meant."""
        documents = {place: self._records[place].sources.intersection(side.documents) for place in places}
        bearers = Counter(document for some in documents.values() for document in some)
        return [
            place
            for place in places
            if any(bearers[document] == 1 for document in documents[place])
            and not _may_hold_later_bearers(self._records[place], side, other)
        ]


def _may_hold_later_bearers(record: Record, side: Known, other: Known) -> bool:
    """Most frameworks put every John into one node. So the shorter name must not have gained a document."""
    is_shorter = fold_name(record.name) == fold_name(side.name) and len(fold_name(side.name)) < len(
        fold_name(other.name)
    )
    return is_shorter and not record.sources.issubset((*side.documents, *other.documents))


def _proposed(match: Match, one: Record, other: Record, verdict: Verdict, settings: Matching) -> Match:
    """Its own evidence can make the pair confident, but not an alias that the confirmed merge left."""
    names = {side.name for side in verdict.pair}
    keys = set(map(fold_name, names))
    by_alias = {fold_name(one.name), fold_name(other.name)} != keys or any(
        names.issubset((record.name, *record.aliases)) for record in (one, other)
    )
    if match.confident and (not by_alias or (one.external_id and other.external_id)):
        return match
    score = min(max(match.score, settings.by_name), below_confident(settings))
    reason = f"{verdict.reviewer} confirmed a pair with these names, but these may be other bearers of them."
    return Match(*match[:2], score, False, list(dict.fromkeys([*match.reasons, reason])))


def _pairs(ones: Iterable[int], others: Collection[int]) -> Iterator[Places]:
    return ((min(a, b), max(a, b)) for a in ones for b in others if a != b)


def _keys_of(record: Record) -> Collection[str]:
    return dict.fromkeys(fold_name(name) for name in (record.name, *record.aliases))


def _anywhere(pair: tuple[Known, Known]) -> tuple[Known, Known]:
    return structs.replace(pair[0], documents=()), structs.replace(pair[1], documents=())


def _are_namesakes(pair: tuple[Known, Known]) -> bool:
    return fold_name(pair[0].name) == fold_name(pair[1].name)


def _differ_only_in_case(pair: tuple[Known, Known]) -> bool:
    """As "US" and "us" do. The decision is then about that very difference."""
    return pair[0].name != pair[1].name and _are_namesakes(pair)


def _fits(record: Record, known: Known, *, exactly: bool) -> bool:
    spelt = not exactly or known.name in (record.name, *record.aliases)
    typed = not (record.type and known.type) or fold_name(record.type) == fold_name(known.type)
    placed = not known.documents or not record.sources.isdisjoint(known.documents)
    return spelt and typed and placed and record.tenant == known.tenant
