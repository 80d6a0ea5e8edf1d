"""What people have decided about pairs, by what survives a new index: names, types and documents."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, KeysView, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from kgwork._base.text import fold_name
from kgwork._graph.values import digest
from kgwork._matching.hidden_names import by_hash, is_hidden
from kgwork._matching.records import Record

_MOST_DOCUMENTS = 20  # of each namesake. They are part of the fingerprint.


class Known(Struct, frozen=True, omit_defaults=True):
    """One side of a pair, in the decisions file."""

    name: str
    type: str = ""
    tenant: str = ""
    documents: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()  # in a plan only
    digests: tuple[str, ...] = ()  # of each document's text. Without them, the documents go by name alone.


class Verdict(NamedTuple):
    pair: tuple[Known, Known]
    same: bool
    reviewer: str
    survivor: Known | None = None  # one of the pair, unless both went into a third


def text_digest(texts: Iterable[object]) -> str:
    """Of a document's distinct words, which a new index leaves the same even if its chunks overlap otherwise.

    Stored decisions depend on every detail here.
    """
    return digest(sorted({word for text in texts if isinstance(text, str) for word in text.split()}))[:12]


def pair_of(one: Record, other: Record) -> tuple[Known, Known]:
    most = _MOST_DOCUMENTS if fold_name(one.name) == fold_name(other.name) else None

    def known(record: Record) -> Known:
        documents = tuple(sorted(record.sources)[:most])
        digests = tuple(record.digests[document] for document in documents) if record.digests else ()
        return Known(record.name, record.type, record.tenant, documents, digests=digests)

    return known(one), known(other)


def fingerprint_of(pair: tuple[Known, Known]) -> str:
    """What a rejection is about. Stored decisions depend on every detail here."""
    spelt = str if differ_only_in_case(pair) else fold_name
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


def names_in(pair: tuple[Known, Known]) -> list[str]:
    return [name for side in pair for name in (side.name, *side.documents)]


def revealed(verdict: Verdict, known: Mapping[str, str]) -> Verdict:
    """With these names, by their hashes, where a purge has left only those."""

    def side(old: Known) -> Known:
        documents = tuple(known.get(document, document) for document in old.documents)
        return structs.replace(old, name=known.get(old.name, old.name), documents=documents)

    one, other = verdict.pair
    return verdict._replace(
        pair=(side(one), side(other)), survivor=verdict.survivor and side(verdict.survivor)
    )


class VerdictIndex:
    """Verdicts by their names and documents, so that those on other entities cost nothing."""

    def __init__(self, verdicts: Iterable[Verdict]) -> None:
        self._index(list(verdicts))

    def _index(self, verdicts: list[Verdict]) -> None:
        self._verdicts = verdicts
        self._hidden = {name for verdict in verdicts for name in names_in(verdict.pair) if is_hidden(name)}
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

    def meet(self, records: Iterable[Record]) -> None:
        """Put these entities' names and documents in the place of their hashes."""
        if self._hidden:
            known = by_hash({name for r in records for name in (r.name, *r.aliases, *r.sources)})
            if not self._hidden.isdisjoint(known):
                self._index([revealed(verdict, known) for verdict in self._verdicts])

    def documents(self, records: Iterable[Record]) -> set[str]:
        """All that the verdicts name, as these entities call them."""
        self.meet(records)
        return {
            document for verdict in self._verdicts for side in verdict.pair for document in side.documents
        }

    def about(self, records: Sequence[Record]) -> list[Verdict]:
        """Those that name one of these entities with one of its documents, and rejections that name none."""
        self.meet(records)
        places: set[int] = set()
        for record in records:
            for by_document in filter(None, map(self._by_document.get, folded_names(record))):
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
        self.meet([Record(name)])
        for verdicts in reversed(self._by_names.get(fold_name(name), {}).values()):
            for verdict in verdicts.values():
                if verdict.same:
                    yield from (side.name for side in verdict.pair if side.name != name)


def folded_names(record: Record) -> Collection[str]:
    return dict.fromkeys(fold_name(name) for name in (record.name, *record.aliases))


def _anywhere(pair: tuple[Known, Known]) -> tuple[Known, Known]:
    one, other = (structs.replace(side, documents=(), digests=()) for side in pair)
    return one, other


def _are_namesakes(pair: tuple[Known, Known]) -> bool:
    return fold_name(pair[0].name) == fold_name(pair[1].name)


def differ_only_in_case(pair: tuple[Known, Known]) -> bool:
    """As "US" and "us" do. The decision is then about that very difference."""
    return pair[0].name != pair[1].name and _are_namesakes(pair)
