"""The index of words on Neo4j: full-text indexes, which the server keeps in step with every writer.

No analyzer of Lucene's parts, folds and stems words as kgwork does. So these index what stands between
spaces, as it is written, and are asked with a pattern for every way to write a word.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache, cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any

from kgwork._base.text import fold_for_search
from kgwork._base.words import words_of
from kgwork._graph.neo4j.queries import quoted
from kgwork._graph.store import LABELS
from kgwork._graph.values import digest
from kgwork._graph.words import (
    IN_FACTS,
    IN_NAMES,
    IN_NODES,
    JOINING,
    WITH_WORDS,
    Candidates,
    is_form_of,
    stemmer,
)

if TYPE_CHECKING:
    from kgwork._graph.neo4j.store import Neo4jStore

_NODES, _FACTS = "kgwork_search_words", "kgwork_search_facts_"
_OPTIONS = (
    "OPTIONS {indexConfig: {`fulltext.analyzer`: 'whitespace', `fulltext.eventually_consistent`: false}}"
)
_FEWEST_NODES = 2000  # a smaller graph is read whole in about the time that it takes to compile the patterns
# An index of relationships names its types. Those of newer types are all read, until there are this many.
_UNINDEXED = 200
_MOST_INDEXES = 8
_WAIT_SECONDS, _HASTY_SECONDS = 600, 10
_LONGEST = 6  # letters of a word, which keeps its pattern small
_LAST_USUAL = "\u1fff"  # the letters with accents end here
_ACCENTS = "[\u0300-\u036f]*"


class Neo4jWords:
    def __init__(self, store: "Neo4jStore") -> None:
        self._store = store

    def update(self, *, in_haste: bool = False) -> None:
        if self._is_small:
            return
        before = self._indexes
        for name in (name for name, (state, _) in before.items() if state == "FAILED"):
            self._command(f"DROP INDEX {quoted(name)} IF EXISTS")
        if _NODES not in self._indexes:
            self._create(_NODES, f"(x:{'|'.join(WITH_WORDS)})", [*IN_NAMES, *IN_NODES, "id"])
        if len(self._of_types(self._unindexed(), _UNINDEXED)) == _UNINDEXED:
            if len(self._indexes) > _MOST_INDEXES:
                for name in self._indexes.keys() - {_NODES}:
                    self._command(f"DROP INDEX {quoted(name)} IF EXISTS")
            types = _any_of(self._unindexed())
            self._create(_FACTS + digest(types)[:8], f"()-[x:{types}]-()", IN_FACTS)
        seconds = _HASTY_SECONDS if in_haste else _WAIT_SECONDS
        for name in [name for name, (state, _) in self._indexes.items() if state != "ONLINE"]:
            self._command(f"CALL db.awaitIndex($name, {seconds})", name=name)

    def drop(self) -> None:
        for name in self._indexes:
            self._command(f"DROP INDEX {quoted(name)} IF EXISTS")

    def is_complete(self) -> bool:
        if self._is_small:
            return False
        return _NODES in self._indexes and all(state == "ONLINE" for state, _ in self._indexes.values())

    def having(self, word: str, limit: int) -> Candidates | None:
        patterns, is_form = _patterns(word), is_form_of(word)
        labels, types = (
            {name for name in names if any(map(is_form, words_of(name)))} for names in self._vocabulary
        )

        def within(fields: Iterable[str]) -> str:
            return " ".join(f"{field}:/{pattern}/" for field in fields for pattern in patterns)

        query = "CALL db.index.fulltext.queryNodes($index, $text, {limit: $limit}) YIELD node AS x"
        named, others = (
            self._ids(query, index=_NODES, text=within(fields), limit=limit)
            for fields in ([*IN_NAMES, "id"], IN_NODES)
        )
        if labels or word.isdigit():  # one with no text for a name goes by its label and a number
            nameless = "MATCH (x:Entity|Innovator|Template) WHERE NOT x.name IS :: STRING NOT NULL"
            named += self._ids(f"{nameless} WITH x LIMIT $limit", limit=limit)
        if labels := labels.difference(LABELS):  # an entity without a type goes by these
            others += self._ids(f"MATCH (x:{_any_of(labels)}) WITH x LIMIT $limit", limit=limit)
        if len(named) + len(others) >= limit:
            return None
        facts = self._of_types(types - {"SOURCE"} | self._unindexed(), limit)
        facts += self._ids(
            """UNWIND $indexes AS name CALL db.index.fulltext.queryRelationships(name, $text, {limit: $limit})
            YIELD relationship AS x""",
            indexes=sorted(self._indexes.keys() - {_NODES}),
            text=within(IN_FACTS),
            limit=limit,
        )
        facts += self._ids(
            "MATCH (n) WHERE id(n) IN $ids WITH n SKIP 0 MATCH (n)-[x:!SOURCE]-() WITH x LIMIT $limit",
            ids=named,
            limit=limit,
        )
        return Candidates({*named, *others}, set(facts)) if len(facts) < limit else None

    def in_use(self, labels: Collection[str], types: Collection[str]) -> tuple[set[str], set[str]]:
        return self._vocabulary[0].intersection(labels), self._vocabulary[1].intersection(types)

    def disabled(self) -> list[int]:
        return self._ids("MATCH (x:Document) WHERE x.enabled = false")

    def shared_by(self, documents: Collection[int]) -> list[int]:
        return self._ids(
            """MATCH (n) WHERE id(n) IN $ids WITH n SKIP 0 MATCH (n)<-[:SOURCE]-(x) WITH DISTINCT x
            WHERE EXISTS { (x)-[:SOURCE]->(other) WHERE NOT id(other) IN $ids }""",
            ids=list(documents),
        )

    def chunks_under(self, prefixes: Collection[str]) -> list[int]:
        query = "UNWIND $prefixes AS prefix MATCH (x:{}) WHERE x.id STARTS WITH prefix"
        labels = self._vocabulary[0] & {"Chapter", "Paragraph"} if prefixes else ()
        return [node for label in labels for node in self._ids(query.format(label), prefixes=list(prefixes))]

    def linked_to(self, nodes: Collection[int]) -> list[int]:
        query = "MATCH (n) WHERE id(n) IN $ids WITH n SKIP 0 MATCH (n)<-[:SOURCE]-(x)"
        return self._ids(query, ids=list(nodes))

    @cached_property
    def _is_small(self) -> bool:
        return len(self._ids("MATCH (x) WITH x LIMIT $limit", limit=_FEWEST_NODES)) < _FEWEST_NODES

    @cached_property
    def _vocabulary(self) -> tuple[set[str], set[str]]:
        return self._store.vocabulary()

    @cached_property
    def _indexes(self) -> dict[str, tuple[str, list[str]]]:
        """Each with its state, and its labels or types."""
        found = self._store.command("SHOW FULLTEXT INDEXES YIELD name, state, labelsOrTypes")
        return {name: (state, on) for name, state, on in found if name.startswith((_NODES, _FACTS))}

    def _unindexed(self) -> set[str]:
        indexed = (types for name, (_, types) in self._indexes.items() if name != _NODES)
        return self._vocabulary[1].difference(["SOURCE"], *indexed)

    def _of_types(self, types: Collection[str], limit: int) -> list[int]:
        return self._ids(f"MATCH ()-[x:{_any_of(types)}]->() WITH x LIMIT {limit}") if types else []

    def _create(self, name: str, pattern: str, properties: Iterable[str]) -> None:
        each = ", ".join(f"x.{own}" for own in properties)
        self._command(f"CREATE FULLTEXT INDEX {name} IF NOT EXISTS FOR {pattern} ON EACH [{each}] {_OPTIONS}")

    def _command(self, query: str, **parameters: Any) -> None:
        self.__dict__.pop("_indexes", None)
        self._store.command(query, **parameters)

    def _ids(self, match: str, **parameters: Any) -> list[int]:
        with self._store.read() as transaction:
            return transaction.ids(match, **parameters)


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(quoted, sorted(names)))


def beginnings(word: str) -> list[str]:
    """Every form of the word begins with one of these. A stem's last letter may be the stemmer's own."""
    if not (word.isascii() and word.isalpha()):
        return [word[:_LONGEST]]
    stem = stemmer()(word)
    if len(stem) == 3 and stem.endswith("ie"):
        return [stem[:2], f"{stem[0]}ying"]
    return [(stem[:-1] if len(stem) > 2 and stem[-1] in "eily" else stem)[:_LONGEST]]


def _patterns(word: str) -> list[str]:
    """In Lucene's syntax. A folded word has only letters and digits, so nothing needs an escape.

    The server compiles each for every property, in a time that grows fast with its classes of characters.
    So the rare ways to write a letter, such as in a circle, are not spelt out: any term with one will do.
    """
    before = ".*" if JOINING.match(word) else r"(.*([^a-zA-Z0-9]|\\[nrt]))?"  # `merged_from` is JSON
    after = "([^a-zA-Z0-9].*)?" if word.isascii() and not word.isalpha() and len(word) <= _LONGEST else ".*"
    starts, (ways, several) = beginnings(word), _ways_to_write()

    def letter(own: str) -> str:
        usual = "".join(sign for sign in ways.get(own, "") if sign <= _LAST_USUAL)
        whole, parts = f"[{own}{usual}]", unicodedata.normalize("NFD", own)
        return f"({whole}|{''.join(map(letter, parts))})" if len(parts) > 1 else whole + _ACCENTS

    spelt = "|".join("".join(map(letter, start)) for start in starts)
    letters = {*"".join(starts), *unicodedata.normalize("NFD", "".join(starts))}
    pairs = {start[at : at + 2] for start in starts for at in range(len(start) - 1)}
    rare = {sign for own in letters for sign in ways.get(own, "") if sign > _LAST_USUAL} - letters
    ligatures = [sign for sign, folded in several.items() if any(pair in folded for pair in pairs)]
    signs = _as_ranges(rare) + "".join(sign for sign in ligatures if sign not in rare)
    # Lucene cuts a long run of characters, perhaps within the word.
    cut = f".{{120,}}[!-{_LAST_USUAL}{''.join(sorted(own for own in letters if own > _LAST_USUAL))}]"
    return [f"{before}({spelt}){after}", cut, *([f".*[{signs}].*"] if signs else [])]


def _as_ranges(signs: Iterable[str]) -> str:
    """With those that lie between them in a block of 256."""
    blocks = (list(block) for _, block in groupby(sorted(signs), lambda sign: ord(sign) >> 8))
    return "".join(f"{block[0]}-{block[-1]}" for block in blocks)


@cache
def _ways_to_write() -> tuple[dict[str, str], dict[str, str]]:
    """The characters that give each folded letter. And those that give several, with what they give."""
    ways, several = defaultdict[str, str](str), {}
    for sign in map(chr, range(ord("A"), 0x30000)):
        if sign.casefold() != sign or unicodedata.decomposition(sign):
            folded = fold_for_search(sign)
            for letter in set(folded):
                ways[letter] += sign
            if len(folded) > 1:
                several[sign] = folded
    return dict(ways), several
