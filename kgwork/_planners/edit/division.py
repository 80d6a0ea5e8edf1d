"""Work out what a split moves: which sources, which facts, and which parts of each description."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from kgwork._base.errors import listing
from kgwork._base.mentions import Mentions
from kgwork._base.sentences import sentences_in
from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._graph.values import Key, digest, is_key
from kgwork._plan.edit import Division
from kgwork._planners.edit.file import EditRow, RowError
from kgwork._planners.edit.names import Names
from kgwork._planners.edit.preview import Preview
from kgwork._planners.edit.splitting import divided_prose
from kgwork._planners.edit.types import unquoted
from kgwork._planners.edit.values import Values
from kgwork._planners.forget.rebuilding.planner import cached_extractions
from kgwork._planners.forget.rebuilding.wording import chosen, one_line
from kgwork._planners.forget.stated import Text, words_of
from kgwork._provenance.edit_records import former_names, set_by_hand
from kgwork._rules.forget_names import handle, names_of
from kgwork._snapshot.columns import ids
from kgwork._snapshot.requests import Asking, ReadTexts

_SHORTEST_PREFIX = 8  # of a chunk's id, which pages show cut short
_HASH = re.compile("[0-9a-f]{16}")
_ROOM = 600  # characters of a description that is made of its sources' sentences


class Splitter:
    def __init__(self, preview: Preview, names: Names, values: Values) -> None:
        self._preview, self._names, self._values = preview, names, values
        self._snapshot, self._profile = preview.snapshot, preview.profile
        self._extracted: dict[int, set[str]] = {}  # by chunk, the descriptions in its cached extraction

    def sources_named(self, row: EditRow) -> set[int]:
        """A document comes with its chunks."""
        if row.chunks and self._profile.is_own_schema:
            raise RowError("In this graph an entity cites whole documents. Name them in `documents`.")
        role = self._profile.source_role if row.chunks else "document"
        named = {node for name in row.chunks or row.documents for node in self._source(role, name)}
        return named.union(*(self._preview.rules.chunks_by_document().get(node, ()) for node in named))

    def divide(self, node: int, named: set[int], new_name: str) -> Asking[tuple[Division, list[str]]]:
        """With notes for the reviewer."""
        preview, snapshot, profile = self._preview, self._snapshot, self._profile
        moved, kept = preview.sources[node] & named, preview.sources[node] - named
        ends = ((fact, fact.end if fact.start == node else fact.start) for fact in preview.region.at(node))
        facts = [(fact, end) for fact, end in ends if snapshot.roles.get(end, "entity") == "entity"]
        shared = {end: preview.sources.get(end, set()) & preview.sources[node] for _, end in facts}
        uncited = {} if profile.facts_cite_sources else shared
        going = [claim for claim in self._claims if preview.sources[claim] & moved]
        files = [set[str]().union(*(names_of(snapshot, source) for source in side)) for side in (kept, moved)]
        texts = yield from self._descriptions(
            node, [fact.properties for fact, _ in facts], kept, moved, new_name
        )
        division = Division(
            preview.new_node(node),
            sorted(source for source in (*named, *going) if source in preview.read.nodes),
            self._ids(moved),
            self._ids(kept),
            (sorted(files[0] - files[1]), sorted(files[1] - files[0])),
            texts,
            sorted(end for end, own in uncited.items() if own and own <= moved),
            (self._values.free_numbers("entity", 1), self._values.free_numbers("fact", len(facts))),
        )
        preview.sources[node], preview.sources[division.new] = kept, moved
        unclear = [
            preview.name(end)
            for fact, end in facts
            if end in uncited and shared[end] & moved and shared[end] & kept and "id" not in fact.properties
        ]
        note = (
            f"Its facts with {listing(unclear)} record no source, and both sides may state them. They stay."
        )
        return division, [note] * bool(unclear)

    def shown(self, source: int) -> str:
        """As a row can name it."""
        short, name = (
            self._snapshot.properties[source].get(self._profile.short_id or ""),
            self._snapshot.names[source],
        )
        if not _HASH.fullmatch(name[:16]):
            return name
        return f"{name[:12]}…" + f" (number {short})" * (short is not None)

    def _source(self, role: str, name: str) -> list[int]:
        """Chunks that have no document answer to their file's name."""
        snapshot, known = self._snapshot, self._sources[role]
        found = known.get(name) or known.get(name.casefold(), set())
        if not found and len(start := name.removesuffix("…")) >= _SHORTEST_PREFIX:
            found = {node for key, nodes in known.items() if key.startswith(start) for node in nodes}
        if not found:
            nearest = self._names.nearest(name, (own for own in known if not _HASH.search(own)))
            raise RowError(f"No {role} has the key or name {name!r}.{nearest}")
        if len(found) > 1 and any(snapshot.roles[node] == role for node in found):
            keys = listing(sorted(handle(snapshot, node) for node in found))
            raise RowError(f"{name!r} fits {len(found):,} {role}s. Name one by its key: {keys}.")
        return sorted(found)

    @cached_property
    def _claims(self) -> list[int]:
        return [node for node in self._preview.sources if self._snapshot.roles.get(node) == "claim"]

    @cached_property
    def _sources(self) -> dict[str, dict[str, set[int]]]:
        snapshot, found = self._snapshot, defaultdict[str, dict[str, set[int]]](lambda: defaultdict(set))
        documents, chunks = (ids(snapshot.of_role(role)) for role in ("document", "chunk"))
        held = set[int]().union(*self._preview.rules.chunks_by_document().values())
        for node in chunks | documents:
            short = snapshot.properties[node].get(self._profile.short_id or "") if node in chunks else None
            for name in {handle(snapshot, node), snapshot.names[node], str(short)} - {"None"}:
                found[str(snapshot.roles[node])][name].add(node)
            is_loose = node not in held and not (documents and self._profile.chunks_need_documents)
            is_file = node in documents or is_loose or self._profile.documents_are_optional
            for path in names_of(snapshot, node) if is_file else ():
                for name in path, re.split(r"[/\\]", path)[-1]:
                    found["document"][name].add(node)
                    found["document"][name.casefold()].add(node)
        return found

    def _ids(self, sources: Collection[int]) -> dict[str, list[Key]]:
        names = {"id", *(rule.by for rule in self._profile.references)}
        own = sorted(sources, key=lambda source: handle(self._snapshot, source))
        every = [self._snapshot.properties[source] for source in own]
        return {
            name: [values[name] for values in every if is_key(values.get(name))] for name in sorted(names)
        }

    def _chunks(self, sources: Iterable[int]) -> set[int]:
        chunks_of = self._preview.rules.chunks_by_document()
        return set[int]().union(*(chunks_of.get(source) or [source] for source in sources))

    def _extractions(self, chunks: Collection[int]) -> Asking[dict[int, set[str]]]:
        """Each reading goes through the whole cache, so the first one serves all the splits."""
        read, known = self._preview.read, self._extracted
        if any(chunk not in known for chunk in chunks):
            later = self._chunks(source for node in read.to_split for source in read.sources.get(node, ()))
            wanted = later.union(chunks) - known.keys()
            cached = yield from cached_extractions(self._snapshot, wanted, Forgotten())
            known |= {n: {one_line(line.description) for line in cached.get(n, ())} for n in wanted}
        return {chunk: known[chunk] for chunk in chunks}

    def _descriptions(
        self, node: int, facts: Iterable[Mapping[str, object]], kept: set[int], moved: set[int], new_name: str
    ) -> Asking[dict[str, tuple[str, str]]]:
        preview, profile = self._preview, self._profile
        sides = [self._chunks(side) for side in (kept, moved)]
        texts: dict[int, str] = yield ReadTexts(sorted(sides[0] | sides[1]))
        judge = _Judge(texts, (yield from self._extractions(texts.keys())), sides[1])
        separator = profile.merge.separator if profile.merge.joined_lists else None
        divided = {}
        for fact in facts:
            for text in (str(fact[name]) for name in divided_prose(profile, "fact", dict(fact))):
                halves = judge.divide(text, separator)
                divided[digest(text)] = halves[0] or text, halves[1] or text  # both have a source for it
        values, name = preview.region.node(node).properties, unquoted(preview.name(node))
        mentions = Mentions([name, new_name, *map(unquoted, former_names(values))])
        for field in divided_prose(profile, "entity", values):
            text = values[field]
            halves = (text, "") if field in set_by_hand(values) else judge.divide(text, separator)
            naming = (
                (s for n in sorted(side & texts.keys()) for s in sentences_in(texts[n]) if mentions(s))
                for side in sides
            )
            old, new = (
                half or " ".join(chosen(own, _ROOM)) for half, own in zip(halves, naming, strict=True)
            )
            divided[digest(text)] = (old or name if text else ""), new or new_name
        return divided


class _Judge:
    """A part of a description goes with the source that gave it, or else that has most of its rarer words."""

    def __init__(self, texts: Mapping[int, str], given: Mapping[int, set[str]], moved: set[int]) -> None:
        self._words = {source: Text([text]).words for source, text in texts.items()}
        self._uses = Counter(word for words in self._words.values() for word in words)
        self._given, self._moved = given, moved

    def divide(self, text: str, separator: str | None) -> tuple[str, str]:
        """What is kept, and what moves."""
        is_joined = bool(separator and separator in text)
        parts = text.split(separator) if is_joined else [text] if self._givers(text) else sentences_in(text)
        sides = [(part, self._sides(part)) for part in parts if part.strip()]
        glue = separator if separator and is_joined else ""
        kept, moved = (
            glue.join(part for part, own in sides if side in own).strip() for side in (False, True)
        )
        return (kept, moved) if moved else (text, "")

    def _givers(self, part: str) -> set[int]:
        return {source for source, lines in self._given.items() if one_line(part) in lines}

    def _sides(self, part: str) -> set[bool]:
        """True stands for the new entity. Where nothing tells, a part stays."""
        if givers := self._givers(part):
            return {source in self._moved for source in givers}
        words, best = words_of(part), {False: 0.0, True: 0.0}
        for source, own in self._words.items():
            score = math.fsum(math.log(len(self._words) / self._uses[word]) for word in words & own)
            best[source in self._moved] = max(best[source in self._moved], score)
        return {best[True] > best[False]}
