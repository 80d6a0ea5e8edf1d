"""Once, after the apply: leave out of the search what turns out not to be the forgotten text's alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from msgspec import structs

from kgwork._verify.records import SOURCES, Place, Record
from kgwork._verify.search import Hit, Searched, cites
from kgwork._verify.sought import Sought
from kgwork._verify.terms import BY_CHANCE, OLD, Kind, stem_of
from kgwork._verify.values import Content
from kgwork._verify.words import words_of

_FEW = 50  # rare words: among more, a model that writes about anything else will hit on some


@dataclass
class Clues:
    """What is known only while the run has its text. None of it is stored."""

    lost_stems: set[str] = field(default_factory=set)  # of the forgotten text's words, common ones aside
    changed: set[frozenset[str]] = field(default_factory=set)  # the keys of nodes, and of facts' ends
    written: Content = field(default_factory=lambda: Content([], []))  # the apply's new values
    gone: set[str] = field(default_factory=set)  # the keys of sources
    kept_stems: set[str] = field(default_factory=set)  # of the sources that stay

    def noting(self, records: Iterable[Record]) -> Iterator[Record]:
        """The same records. An old value that was written again came from the surviving sources."""
        yield Record(Place("", ""), "", "new value", *self.written)
        for record in records:
            if record.setting in SOURCES and record.names[0] not in self.gone:
                self.kept_stems.update(map(stem_of, set(words_of("\n".join(record.texts)))))
            yield record


def narrowed(sought: Sought, searched: Searched, clues: Clues) -> Sought:
    hasher, kinds = searched.hasher, sought.kinds()
    gone, rested = set(sought.gone), set(sought.rested)
    forgotten, staying = {*gone, *sought.trimmed}, searched.sources - gone
    own_stems = clues.lost_stems - clues.kept_stems
    said: set[int] = set()
    seen: set[int] = set()  # rare words, in what may or may not have rested on the forgotten text
    harmless: set[tuple[str, ...]] = set()  # the keys of such rows in snapshots

    def among(hit: Hit, *wanted: Kind) -> list[int]:
        return [value for value in hit.found if kinds.get(value) in wanted]

    def from_the_others(hit: Hit) -> list[int]:
        """The old values that have no word of the forgotten text, and so may have come from the rest."""
        old = among(hit, "old value", "old sentence")
        return [value for value in old if own_stems.isdisjoint(map(stem_of, hit.found[value]))]

    for hit in searched.hits:
        record, keys = hit.record, [hasher.of_text(name) for name in hit.record.names]
        rare = among(hit, "rare word")
        said.update(
            v for v in rare if len(hit.found[v]) == 1 and stem_of(hit.found[v][0]) in clues.kept_stems
        )
        if record.place.keeper:
            continue
        if record.setting in SOURCES and keys[0] not in gone:
            said.update(value for value in hit.found if kinds.get(value) != "entity name")
        elif record.setting == "new value":
            said.update(among(hit, *OLD))
        elif record.setting == "prompt":
            said.update(among(hit, "name", *BY_CHANCE))
        elif record.setting == "element" and not cites(record, gone, hasher):  # or else the plan missed it
            if not (rested.issuperset(keys) or cites(record, forgotten, hasher)):
                said.update(among(hit, "rare word", *OLD))
            elif frozenset(record.names) not in clues.changed:
                said.update(from_the_others(hit))
        elif record.setting == "row" and keys[0] in staying:
            said.update(from_the_others(hit) if keys[0] in forgotten else among(hit, "rare word", *OLD))
        elif record.setting in ("row", "cache", "stray"):
            seen.update(rare)
            if record.setting == "cache" and (others := from_the_others(hit)):
                said.update(others)
                if record.names and others == among(hit, "old value", "old sentence"):
                    harmless.add(record.names)
    for hit in searched.hits:
        if hit.record.setting == "cache" and hit.record.names in harmless:
            said.update(among(hit, "old vector"))
    is_short = len(set(sought.terms.get("rare word", ())) - said) <= _FEW
    said |= set() if is_short else seen
    return structs.replace(
        sought,
        terms={kind: [value for value in own if value not in said] for kind, own in sought.terms.items()},
        phrases=sorted(filter(None, ([v for v in own if v not in said] for own in sought.phrases))),
        known=sorted(staying),
        is_short=is_short,
    )
