"""Tell a copy from chance. A word is worth less where it is likely to turn up anyway."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from kgwork._base.text import fold_for_search
from kgwork._verify.records import SOURCES, Place
from kgwork._verify.search import Hit, Searched, cites, in_its_key
from kgwork._verify.sought import Name, Sought
from kgwork._verify.terms import BY_CHANCE, OLD, Kind, is_ordinary_in
from kgwork._verify.words import Words, spelt, words_of

_SURELY_THE_SAME = 10  # phrases, under its old key. With fewer it may be a new version.


class Leftover(NamedTuple):
    place: Place
    where: str
    kinds: Counter[Kind]
    back: Literal["text", "name"] | None  # what it has again, if it is a source


def leftovers(sought: Sought, searched: Searched) -> tuple[list[Leftover], int]:
    """With the number of terms that do not count, since a source that was added says them itself."""
    hasher, kinds = searched.hasher, sought.kinds()
    known, rested = set(sought.known or ()), set(sought.rested)
    hits = [Hit(hit.record, own) for hit in searched.hits if (own := _own_terms(hit, sought, kinds))]
    keys = [hasher.of_keys(hit.record.names) for hit in hits]
    sources = {place for place, hit in enumerate(hits) if hit.record.setting in SOURCES}
    back = _come_back({place: (keys[place], hits[place]) for place in sources}, sought)
    added = searched.sources - known - {keys[place] for place in back}
    has_documents = "document" in sought.reach.roles and sought.reach.roles["document"].text

    said: set[int] = set()
    for place in sources - back:
        record, found = hits[place]
        # A known chunk that has more than its document was edited by hand.
        if keys[place] in added or record.setting == "document" or not has_documents:
            said.update(value for value in found if kinds[value] != "entity name")
    excused = len(said)
    chance: set[int] = set()
    for hit, key in zip(hits, keys, strict=True) if added else ():  # a model has written anew
        if hit.record.setting == "element":
            chance.update(() if key in rested else (v for v in hit.found if kinds[v] in BY_CHANCE))
            if cites(hit.record, added, hasher):
                said.update(value for value in hit.found if kinds[value] in OLD)
                said.update(in_its_key(hit, {value for value in hit.found if kinds[value] == "name"}))
    live = {value for record, found in hits if record.setting in (*SOURCES, "element") for value in found}

    def evidence_in(hit: Hit, is_near: bool) -> Iterator[int]:
        setting = hit.record.setting
        is_lone = not sought.is_short and sum(kinds[value] == "phrase" for value in hit.found) == 1
        for value, words in hit.found.items():
            kind = kinds[value]
            if setting == "new value" or (setting == "copy" and value in live):
                counts = False
            elif setting == "prompt" and kind == "entity name":
                counts = len(words) > 1
            elif setting == "stray" or not (kind in BY_CHANCE or (kind == "phrase" and is_lone)):
                counts = True
            elif setting in ("log", "prompt"):
                counts = kind == "phrase"
            elif sought.is_short:
                counts = (is_near or value not in chance) and (kind, setting) != ("old passage", "cache")
            elif kind == "rare word":
                counts = is_near and not added
            else:
                counts = setting != "cache" and not added
            if counts:
                yield value

    found_at: dict[tuple[Place, str], set[int]] = {}
    back_at: dict[tuple[Place, str], Literal["text", "name"]] = {}
    for place, hit in enumerate(hits):
        at = hit.record.place, hit.record.where
        is_near = place in sources or (hit.record.setting == "element" and keys[place] in rested)
        if left := set(hit.found) if place in back else set(evidence_in(hit, is_near)) - said:
            found_at.setdefault(at, set()).update(left)
        is_named = place in sources and any(kinds[value] == "entity name" for value in left)
        if is_named and keys[place] not in sought.still_named:
            back_at[at] = "name"
        elif place in back:
            back_at[at] = "text"
    result = [
        Leftover(*at, Counter(kinds[v] for v in left), back_at.get(at)) for at, left in found_at.items()
    ]
    return result, excused


def _own_terms(hit: Hit, sought: Sought, kinds: dict[int, Kind]) -> dict[int, Words]:
    def is_meant(value: int, words: Words) -> bool:
        if kinds[value] == "name":
            return not is_ordinary_in(hit.record.texts, words)
        if kinds[value] != "entity name":
            return True
        longer = [hit.found[other] for other in sought.longer_names if other in hit.found]
        names = [name for name in sought.names if name.hash == value]
        return any(_is_named(name, words, longer, text) for name in names for text in hit.record.texts)

    return {value: words for value, words in hit.found.items() if value in kinds and is_meant(value, words)}


def _is_named(name: Name, words: Words, longer: list[Words], text: str) -> bool:
    """Ann is not named in Ann Arbor, nor Rose by a rose, nor C++ by a C."""
    if name.before or name.after:
        folded = fold_for_search(text)
        if name.before + words[0] not in folded or words[-1] + name.after not in folded:
            return False
    written = [(word, spelling) for spelling in spelt(text) for word in words_of(spelling)]
    own = tuple(word for word, _ in written)

    def places(run: Words) -> list[range]:
        starts = (start for start, word in enumerate(own) if word == run[0])
        return [range(start, start + len(run)) for start in starts if own[start : start + len(run)] == run]

    taken = {place for other in longer for span in places(other) for place in span}
    return any(
        not (taken.issuperset(span) or (name.capitalised and all(written[at][1].islower() for at in span)))
        for span in places(words)
    )


def _come_back(sources: dict[int, tuple[int, Hit]], sought: Sought) -> set[int]:
    """Those that are a forgotten document again, under any key. One that only quotes from it is not."""
    back: set[int] = set()
    phrases, gone = set(sought.terms.get("phrase", ())), set(sought.gone)
    for own in map(set, sought.phrases):
        shared = {place: own & hit.found.keys() for place, (_, hit) in sources.items()}
        together = set[int]().union(*shared.values())
        if len(together) > 1 and 2 * len(together) >= len(own):
            back.update(place for place in shared if shared[place])
    for place, (key, hit) in sources.items():
        if key in gone and (len(phrases) <= 1 or len(phrases & hit.found.keys()) >= _SURELY_THE_SAME):
            back.add(place)
    return back
