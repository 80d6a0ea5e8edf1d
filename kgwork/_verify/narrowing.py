"""Once, after the apply: leave out of the search what turns out not to be the forgotten text's alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec import structs

from kgwork._verify.records import SOURCES, Place, Record
from kgwork._verify.search import Hit, Searched, cites, in_its_key
from kgwork._verify.sought import Sought
from kgwork._verify.stale_vectors import Rewritten
from kgwork._verify.terms import BY_CHANCE, OLD, Kind, is_ordinary_in, stem_of
from kgwork._verify.values import Content
from kgwork._verify.words import words_of

_FEW = 25  # rare words: among more, a model that writes about anything else will hit on some


@dataclass
class Clues:
    """What is known only while the run has its text. None of it is stored."""

    # For each old value, the stems that it shares with the forgotten text.
    old_stems: dict[int, set[str]] = field(default_factory=dict)
    sentences: dict[int, set[int]] = field(default_factory=dict)  # of each
    changed: set[frozenset[str]] = field(default_factory=set)  # the keys of nodes, and of facts' ends
    written: Content = field(default_factory=lambda: Content([], []))  # the apply's new values
    gone: set[str] = field(default_factory=set)  # the keys of sources
    rewritten: Rewritten = field(default_factory=Rewritten)
    # What the reading adds.
    suspects: list[tuple[Record, Any]] = field(default_factory=list)  # the vectors of rewritten texts
    kept_stems: set[str] = field(default_factory=set)  # of the sources that stay

    def noting(self, records: Iterable[Record]) -> Iterator[Record]:
        """The same records. An old value that was written again came from the surviving sources."""
        yield Record(Place("", ""), "", "new value", *self.written)
        for record in records:
            if record.setting in SOURCES and record.names[0] not in self.gone:
                self.kept_stems.update(map(stem_of, set(words_of("\n".join(record.texts)))))
            self.suspects += [(record, vector) for vector in self.rewritten.vectors_in(record)]
            yield record


def narrowed(sought: Sought, searched: Searched, clues: Clues) -> Sought:
    hasher, kinds = searched.hasher, sought.kinds()
    stale = set()
    written = set(map(hasher.of_vector, clues.written.vectors))
    for record, vector in clues.suspects:
        if (value := hasher.of_vector(vector)) and value not in written and value not in kinds:
            stale.add(value)
            searched.hits.append(Hit(record, {value: ()}))
    gone, trimmed, rested = set(sought.gone), set(sought.trimmed), set(sought.rested)
    staying = searched.sources - gone
    # An old value without any word that only the forgotten text had may have come from the other sources.
    vague = {value for value, stems in clues.old_stems.items() if stems <= clues.kept_stems}
    said: set[int] = set()  # by the other sources, in their own words
    derived: set[int] = set()  # by a model, from those
    seen: set[int] = set()  # in what may or may not have rested on the forgotten text, and alone
    harmless: set[tuple[str, ...]] = set()  # the keys of snapshots' rows whose old values are all vague
    still_named: set[int] = set()

    def among(hit: Hit, *wanted: Kind) -> set[int]:
        return {value for value in hit.found if kinds.get(value) in wanted}

    for hit in (hit for hit in searched.hits if not hit.record.place.keeper):
        record, key = hit.record, hasher.of_keys(hit.record.names)
        rare, old = among(hit, "rare word"), among(hit, "old value", "old passage")
        lone = phrases if len(phrases := among(hit, "phrase")) == 1 else set()
        said |= {v for v in rare if len(hit.found[v]) == 1 and stem_of(hit.found[v][0]) in clues.kept_stems}
        if record.setting in SOURCES and key not in gone:
            said |= hit.found.keys() - (names := among(hit, "entity name"))
            still_named |= {key} if names else set()
        elif record.setting == "new value":
            derived |= among(hit, *OLD)
        elif record.setting == "prompt":
            derived |= among(hit, "name", *BY_CHANCE)
        elif record.setting == "element" and not cites(record, gone, hasher):  # or else the plan missed it
            derived |= {v for v in among(hit, "name") if is_ordinary_in(record.texts, hit.found[v])}
            if trimmed:  # a source that only loses sentences goes on naming the same people
                pairs = (v for v in among(hit, "name") if len(hit.found[v]) > 1)
                derived |= {v for v in pairs if clues.kept_stems.issuperset(map(stem_of, hit.found[v]))}
            if key not in rested:
                derived |= rare | among(hit, *OLD)
                seen |= lone
                # Another name in an erased sentence says nothing of the entity, and a model may know it.
                derived |= set() if sought.counts["document"] else among(hit, "name")
            elif frozenset(record.names) not in clues.changed:
                derived |= old & vague
            if cites(record, staying - trimmed, hasher):
                derived |= in_its_key(hit, among(hit, "name", "rare word"))
        elif record.setting == "row" and key in staying:
            derived |= old & vague if key in trimmed else rare | among(hit, *OLD)
            seen |= lone
        elif record.setting in ("row", "cache", "stray"):
            seen |= rare | lone
            if record.setting == "cache":
                derived |= old & vague
                harmless |= {record.names} if record.names and old and old <= vague else set()
    for hit in searched.hits:
        if hit.record.setting == "cache" and hit.record.names in harmless:
            derived |= among(hit, "old vector")
        if hit.record.setting == "element" and len(rare := among(hit, "rare word") - said - derived) == 1:
            seen |= rare
    is_short = len(set(sought.terms.get("rare word", ())) - said) <= _FEW
    left_out = said | derived | (set() if is_short else seen)
    innocent = left_out | vague
    vague |= {value for value, sentences in clues.sentences.items() if sentences <= innocent}
    terms = defaultdict[Kind, list[int]](list)
    for value in sorted(kinds.keys() - left_out):
        terms["old passage" if value in vague and kinds[value] == "old value" else kinds[value]].append(value)
    terms["old vector"] = sorted({*terms["old vector"], *stale})
    return structs.replace(
        sought,
        terms=dict(terms),
        phrases=sorted(filter(None, ([v for v in own if v not in left_out] for own in sought.phrases))),
        known=sorted(staying),
        still_named=sorted(still_named),
        is_short=is_short,
    )
