"""The known names, from a CSV list or the graph's entities, and finding them in a sentence."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import ahocorasick
from msgspec import structs

from kgwork._base.errors import KgworkError
from kgwork._base.text import fold_name
from kgwork._commit.previous import joinable
from kgwork._graph.model import Lookup, Projection, Relationship
from kgwork._graph.store import Store
from kgwork._graph.values import Properties
from kgwork._ingest.extractors.found import GUESSED, KNOWN, Occurrence
from kgwork._ingest.job import Thing
from kgwork._matching.tables import read_table
from kgwork._profiles.schema import EDITED, MERGED_FROM, Selector
from kgwork._provenance.contributions import (
    DOCUMENT,
    ENTITY,
    LINK,
    OWNER,
    contributions_in,
    merges_in,
    spellings_in,
)
from kgwork._provenance.edit_records import former_names

_ON_ENTITIES = frozenset(["id", "name", "type", "external_id", "aliases", OWNER, MERGED_FROM, EDITED])


def names_in_table(path: Path) -> list[Thing]:
    """A row's id is its external id. With none, its name is."""
    table = read_table(path, "names", headed=("name",))
    name = "name" if "name" in table.columns else table.columns[0]
    if name in ("aliases", "external_id"):
        raise KgworkError(f"{path} has no column called name. Add one.")
    things = (
        Thing(
            _tidy(row[name]),
            _tidy(row.get("type", "")),
            row.get("external_id") or row.get("id") or _tidy(row[name]),
            tuple(filter(None, map(_tidy, row.get("aliases", "").split("|")))),
        )
        for row in table.rows
        if name in row
    )
    return list(dict.fromkeys(things))


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def require_own_ids(store: Store, things: Sequence[Thing], path: Path) -> None:
    """Two lists may both number their rows from 1, and equal ids would make one node of two things."""
    listed = {(fold_name(thing.type), thing.external_id): thing for thing in things}
    with store.read() as transaction:
        found = transaction.find(Lookup(ENTITY, "external_id"), {key for _, key in listed})
        holders = transaction.nodes({node for _, node in found}, Projection(_ON_ENTITIES))
    for holder in holders:
        held = _thing(holder.properties, "")
        row = listed.get((fold_name(held.type), held.external_id))
        if row and _spellings(row).isdisjoint(
            [*_spellings(held), *map(fold_name, former_names(holder.properties))]
        ):
            raise KgworkError(
                f"{path} gives {row.name} the id {row.external_id}, which {held.name} has in the graph. "
                "If they are one, list that name among its aliases. If not, give it another id or type."
            )


def names_in_graph(store: Store, protect: Sequence[Selector]) -> list[Thing]:
    """Only a name that stands for its entity in any document joins it. The others are merely recognised.

    An ingest's own guesses are left out until a person has merged one, since a wrong guess would spread.
    """
    wanted = Projection(_ON_ENTITIES.union(*(selector.properties for selector in protect)))
    with store.read() as transaction:
        nodes = transaction.nodes(transaction.labelled(ENTITY), wanted)
        ingested = {
            _text(document.properties, "id")
            for document in transaction.nodes(
                transaction.labelled(DOCUMENT), Projection(frozenset(["id", "corpus"]))
            )
            if "corpus" in document.properties
        }
        nodes = [node for node in nodes if _text(node.properties, "name")]
        # The links of an entity with an external id may be many, and have nothing to tell of a lone name.
        asked = {n.id for n in nodes if "external_id" not in n.properties or "aliases" in n.properties}
        links = defaultdict(list)
        for link in transaction.relationships_from(asked, LINK):
            links[link.start].append(link)
        ids = Counter(_text(node.properties, "id") for node in nodes)
        known = [n for n in nodes if not _is_plain(n.properties, ingested) or len(links[n.id]) > 1]
        free = {n.id for n in joinable(transaction, known, protect) if ids[_text(n.properties, "id")] == 1}
    things = []
    for node in known:
        whole = _thing(node.properties, _text(node.properties, "id") if node.id in free else "")
        joining = _joining_names(node.properties, links[node.id]) if whole.entity or whole.external_id else []
        if joining:
            things.append(structs.replace(whole, name=joining[0], aliases=tuple(joining[1:])))
        own = set(map(fold_name, joining))
        things += [
            Thing(name, needs_capitals=_is_from_text(name, links[node.id], ingested))
            for name in (whole.name, *whole.aliases)
            if name.strip() and fold_name(name) not in own
        ]
    return sorted(set(_without_namesakes(things)), key=structs.astuple)


def _joining_names(entity: Properties, links: Sequence[Relationship]) -> list[str]:
    """Those that go with its external id, or that another writer gave an entity of several sources."""
    thing, given = _thing(entity, ""), contributions_in(links)
    is_established = OWNER not in entity and MERGED_FROM not in entity and len(links) - len(given) > 1
    if not (thing.external_id or is_established):
        return []
    local = {merge.name for merge in merges_in(entity)}
    identified: set[str] = set()
    for *_, values in given:
        names = _thing(values, "")
        is_identified = thing.external_id and names.external_id == thing.external_id
        (identified if is_identified else local).update([names.name, *names.aliases])
    local -= identified | ({thing.name} if OWNER not in entity else set())
    return [name for name in (thing.name, *thing.aliases) if name not in local]


def _is_from_text(name: str, links: Sequence[Relationship], ingested: set[str]) -> bool:
    """An ingest read it, or a person has renamed what an ingest read. No list or other program gave it."""
    given = [
        (source in ingested and "external_id" not in values, name in spellings_in(values))
        for source, _, values in contributions_in(links)
    ]
    return any(is_read for is_read, _ in given) and (False, True) not in given


def _without_namesakes(things: Sequence[Thing]) -> Iterator[Thing]:
    """A commit takes two of one name and type for one. So each of their spellings stands alone."""
    keys = [(fold_name(thing.name), fold_name(thing.type), thing.external_id) for thing in things]
    bearers = Counter(keys)
    for key, thing in zip(keys, things, strict=True):
        if bearers[key] == 1 or thing.external_id:
            yield thing
        else:
            spellings = filter(str.strip, (thing.name, *thing.aliases))
            yield from (Thing(spelling, needs_capitals=thing.needs_capitals) for spelling in spellings)


def _is_plain(entity: Properties, ingested: set[str]) -> bool:
    return _text(entity, OWNER) in ingested and {"external_id", MERGED_FROM}.isdisjoint(entity)


def _spellings(thing: Thing) -> set[str]:
    return set(map(fold_name, (thing.name, *thing.aliases)))


def _thing(entity: Properties, key: str) -> Thing:
    given = entity.get("aliases")
    aliases = tuple(alias for alias in given if type(alias) is str) if type(given) is list else ()
    return Thing(_text(entity, "name"), _text(entity, "type"), _text(entity, "external_id"), aliases, key)


def _text(properties: Properties, name: str) -> str:
    return value.strip() if type(value := properties.get(name)) is str else ""


_SHORT = 4  # characters. WAS is a gene, and Will a person.
# These keep the length, so that places in the lowered text are places in the sentence.
_ALIKE = str.maketrans("\u0130\u2019\u2010\u2011\u2013\n", "I'--- ")


class Lexicon:
    def __init__(self, things: Sequence[Thing]) -> None:
        self._bearers: dict[str, list[tuple[str, Thing]]] = defaultdict(list)
        for thing in things:
            for given in (thing.name, *thing.aliases):
                spelling = _tidy(given)
                if len(spelling) > 1 and any(map(str.isalpha, spelling)):
                    self._bearers[_lower_in_place(spelling)].append((spelling, thing))
        self._automaton = ahocorasick.Automaton()
        for key in self._bearers:
            self._automaton.add_word(key, len(key))
        self._automaton.make_automaton()

    def mentions(self, sentence: str) -> list[Occurrence]:
        """Whole words only. Of two that overlap the first holds, and then the longer."""
        hits = self._automaton.iter(_lower_in_place(sentence)) if self._bearers else ()
        found: list[Occurrence] = []
        spans = ((last + 1 - size, last + 1) for last, size in hits)
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            is_free = not found or found[-1].end <= start
            if is_free and is_whole(sentence, start, end) and (meant := self.meaning(sentence[start:end])):
                found.append(Occurrence(start, end, *meant))
        return found

    def meaning(self, written: str) -> tuple[Thing, float] | None:
        """A name that several bear is none of them, since nothing here can tell which is meant."""
        things = {
            thing
            for spelling, thing in self._bearers.get(_lower_in_place(written), ())
            if _fits(written, spelling, thing)
        }
        # What a text and another program both gave is one name.
        things -= {
            structs.replace(thing, needs_capitals=True) for thing in things if not thing.needs_capitals
        }
        if len(things) <= 1:
            return (things.pop(), KNOWN) if things else None
        types = {thing.type for thing in things}
        return Thing(written, types.pop() if len(types) == 1 else ""), GUESSED


def _fits(written: str, spelling: str, thing: Thing) -> bool:
    if len(spelling) <= _SHORT and not spelling.islower():
        return spelling == written
    pairs = zip(spelling, written, strict=False)
    return not (thing.needs_capitals and any(own.isupper() and not other.isupper() for own, other in pairs))


def has_name(text: str, name: str) -> bool:
    return bool(name) and any(is_whole(text, *hit.span()) for hit in re.finditer(re.escape(name), text))


def is_whole(text: str, start: int, end: int) -> bool:
    return not any(
        0 < edge < len(text) and _in_word(text[edge - 1]) and _in_word(text[edge]) for edge in (start, end)
    )


def _in_word(character: str) -> bool:
    """Chinese and Japanese put no space between words."""
    return unicodedata.category(character)[0] in "LMN" and unicodedata.east_asian_width(character) != "W"


def _lower_in_place(text: str) -> str:
    return text.translate(_ALIKE).lower()
