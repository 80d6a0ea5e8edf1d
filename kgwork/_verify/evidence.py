"""Tell a copy from chance. A word is worth less where it is likely to turn up anyway."""

from collections import Counter
from typing import NamedTuple

from kgwork._base.mentions import Mentions
from kgwork._verify.records import SOURCES, Place, Setting
from kgwork._verify.search import Hit, Searched, cites
from kgwork._verify.sought import Sought
from kgwork._verify.terms import BY_CHANCE, OLD, Kind
from kgwork._verify.words import Words


class Leftover(NamedTuple):
    place: Place
    where: str
    kinds: Counter[Kind]
    is_back: bool  # it is a source, and has the forgotten text again


def leftovers(sought: Sought, searched: Searched) -> tuple[list[Leftover], int]:
    """With the number of terms that do not count, since a source that was added says them itself."""
    hasher, kinds = searched.hasher, sought.kinds()
    known, rested = set(sought.known or ()), set(sought.rested)
    hits = [Hit(hit.record, own) for hit in searched.hits if (own := _own_terms(hit, sought, kinds))]
    keys = [[hasher.of_text(name) for name in hit.record.names] for hit in hits]
    sources = [place for place, hit in enumerate(hits) if hit.record.setting in SOURCES]
    back = {place for place in sources if _is_back(hits[place], keys[place][0], sought)}
    added = searched.sources - known - {keys[place][0] for place in back}
    has_documents = "document" in sought.reach.roles and sought.reach.roles["document"].text

    # A known chunk that says more than it did was edited, unless its document says so too.
    said: set[int] = set()
    for place in set(sources) - back:
        record, found = hits[place]
        if keys[place][0] not in known:
            said.update(found)
        elif record.setting == "document" or not has_documents:
            said.update(value for value in found if kinds[value] != "entity name")
    excused = len(said)
    # Once a source is added, a model has written anew.
    chance: set[int] = set()
    for (record, found), names in zip(hits, keys, strict=True):
        if added and record.setting == "element":
            if not rested.issuperset(names):
                chance.update(value for value in found if kinds[value] in BY_CHANCE)
            if cites(record, added, hasher):
                said.update(value for value in found if kinds[value] in OLD)
    live = {value for record, found in hits if record.setting in (*SOURCES, "element") for value in found}

    def counts(value: int, words: Words, setting: Setting, is_near: bool) -> bool:
        kind = kinds[value]
        if setting == "new value" or (setting == "copy" and value in live):
            return False
        if setting == "prompt" and kind == "entity name":
            return len(words) > 1
        if kind not in BY_CHANCE or setting == "stray":
            return True
        if setting in ("log", "prompt") or (value in chance and not is_near):
            return False
        if kind == "old sentence":
            return setting != "cache"
        return sought.is_short or (is_near and not added)

    found_at: dict[tuple[Place, str], set[int]] = {}
    back_at = {(hits[place].record.place, hits[place].record.where) for place in back}
    for place, (record, found) in enumerate(hits):
        is_near = record.setting in SOURCES or (
            record.setting == "element" and rested.issuperset(keys[place])
        )
        if left := {
            value
            for value, words in found.items()
            if (value not in said or place in back) and counts(value, words, record.setting, is_near)
        }:
            found_at.setdefault((record.place, record.where), set()).update(left)
    result = [Leftover(*at, Counter(kinds[v] for v in left), at in back_at) for at, left in found_at.items()]
    return result, excused


def _own_terms(hit: Hit, sought: Sought, kinds: dict[int, Kind]) -> dict[int, Words]:
    """Ann is not named in Ann Arbor, nor Rose by a rose."""
    own = {value: hit.found[value] for value in hit.found if value in kinds}
    for value in [value for value in own if kinds[value] == "entity name"]:
        longer = [" ".join(hit.found[other]) for other in sought.longer_names if other in hit.found]
        names = [name for name in sought.names if name.hash == value]
        if longer or all(name.capitalised or name.before or name.after for name in names):
            spellings = [f"{name.before}{' '.join(own[value])}{name.after}" for name in names]
            capitalised = spellings if all(name.capitalised for name in names) else ()
            if not any(map(Mentions(spellings, capitalised, longer), hit.record.texts)):
                del own[value]
    return own


def _is_back(hit: Hit, key: int, sought: Sought) -> bool:
    """Whether a source is a forgotten one, under any key. One that only quotes from it is not."""
    words = sum(len(text.split()) for text in hit.record.texts)
    for phrases in sought.phrases:
        found = [hit.found[value] for value in phrases if value in hit.found]
        if len(found) > 1 and (2 * len(found) >= len(phrases) or 4 * sum(map(len, found)) >= words > 100):
            return True
    is_tiny = max(map(len, sought.phrases), default=0) <= 1
    return key in sought.gone and (is_tiny or any(set(own) <= hit.found.keys() for own in sought.phrases))
