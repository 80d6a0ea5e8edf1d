"""Which records the verdicts are about, and what that makes of their matches.

A confirmation binds only the two entities that were shown. For other bearers of their names it is a proposal.
A rejection of two different names, or spellings, holds wherever they meet, except between other entities that
a confirmation binds. One of two bearers of the same name holds for the entities of their documents, since the
name cannot tell them apart.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from kgwork._base.text import fold_name
from kgwork._matching.records import Match, Matching, Pair, Record
from kgwork._matching.scoring import below_confident
from kgwork._matching.verdicts import Known, Verdict, VerdictIndex, differ_only_in_case, folded_names


def decided_pairs(
    records: Sequence[Record], verdicts: VerdictIndex, *, anywhere: bool = True
) -> dict[Pair, Verdict]:
    """The rejected pairs, and those that a confirmation binds.

    A rejection of these very entities wins over a confirmation, and that over a rejection of other bearers
    of their names. Without `anywhere`, the last kind does not count.
    """
    if not verdicts:
        return {}
    verdicts.meet(records)
    bearers = _Bearers(records)
    of_others = [
        verdict for verdict in verdicts.among(bearers.by_name.keys()) if anywhere and not verdict.same
    ]
    of_these = sorted(verdicts.about(records), key=lambda verdict: not verdict.same)
    decided: dict[Pair, Verdict] = {}
    for verdict in (*of_others, *of_these):
        sides = bearers.shown(verdict.pair) if verdict.same else bearers.fitting(verdict.pair, merged=True)
        decided |= dict.fromkeys(_pairs(*sides), verdict)
    return decided


def with_decisions(
    matches: Iterable[Match], records: Sequence[Record], verdicts: VerdictIndex, settings: Matching
) -> tuple[list[Match], list[Pair]]:
    """The matches as people's decisions leave them, and the rejected pairs."""
    found = {(min(match[:2]), max(match[:2])): match for match in matches}
    if not verdicts:
        return list(found.values()), []
    verdicts.meet(records)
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
    matched: Iterable[Pair], bearers: "_Bearers", verdicts: VerdictIndex
) -> Iterator[tuple[Pair, Verdict]]:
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
    """Records by their names and aliases, and by their documents, so that no verdict reads every namesake."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._records = records
        self.by_name: dict[str, list[int]] = defaultdict(list)
        for place, record in enumerate(records):
            for name in folded_names(record):
                self.by_name[name].append(place)
        self._by_document: dict[str, dict[str, list[int]]] = {}  # by name, once a verdict asks for it

    def _in_documents_of(self, side: Known) -> list[int]:
        name = fold_name(side.name)
        if not side.documents:
            return self.by_name.get(name, [])
        if name not in self._by_document:
            self._by_document[name] = defaultdict(list)
            for place in self.by_name.get(name, ()):
                for document in self._records[place].sources:
                    self._by_document[name][document].append(place)
        return sorted({place for document in side.documents for place in self._by_document[name][document]})

    def fitting(self, pair: tuple[Known, Known], *, merged: bool = False) -> list[list[int]]:
        """For each side, all the records that it may mean, also if it was `merged` into another type."""
        exactly = differ_only_in_case(pair)
        return [
            [
                place
                for place in self._in_documents_of(side)
                if _fits(self._records[place], side, exactly=exactly, merged=merged)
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
        documents = {place: _documents_shown(self._records[place], side) for place in places}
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
    return is_shorter and not record.sources <= _documents_shown(record, side) | _documents_shown(
        record, other
    )


def _documents_shown(record: Record, side: Known) -> frozenset[str]:
    """Another graph may have a document of the same name, with another text."""
    if record.digests is None or not side.digests:
        return record.sources.intersection(side.documents)
    shown = zip(side.documents, side.digests, strict=False)  # a person may have edited one of the lists
    return record.sources.intersection(name for name, digest in shown if record.digests.get(name) == digest)


def confirmed_survivor(records: Sequence[Record], pair: Pair, verdict: Verdict) -> int | None:
    """Which of two records that the verdict binds was chosen to survive."""
    if not (side := verdict.survivor):
        return None
    chosen = [
        place
        for place in pair
        if fold_name(side.name) in folded_names(records[place])
        and _fits(records[place], side, exactly=differ_only_in_case(verdict.pair))
        and _documents_shown(records[place], side)
    ]
    return chosen[0] if len(chosen) == 1 else None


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


def _pairs(ones: Iterable[int], others: Collection[int]) -> Iterator[Pair]:
    return ((min(a, b), max(a, b)) for a in ones for b in others if a != b)


def _fits(record: Record, known: Known, *, exactly: bool, merged: bool = False) -> bool:
    spelt = not exactly or known.name in (record.name, *record.aliases)
    typed = not (record.type and known.type) or fold_name(record.type) == fold_name(known.type)
    is_alias = merged and fold_name(known.name) in map(fold_name, record.aliases)
    return spelt and (typed or is_alias) and record.tenant == known.tenant
