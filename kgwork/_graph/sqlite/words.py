"""The embedded store's index of words: the stems of each node and fact, in FTS5.

As in `search.py`, triggers queue what any program writes. A row is twice a node's id, or twice a
relationship's and one. Terms are hashed: `verify` reads the file's bytes, where the stem of a surviving word
would pass for a forgotten word.
"""

import re
import sqlite3
import zlib
from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import Any

import Stemmer

from kgwork._base.text import as_json
from kgwork._base.words import words_of
from kgwork._graph.model import Node, Projection, Relationship
from kgwork._graph.store import LABELS, PAGE_SIZE, Store, text_of
from kgwork._graph.words import IN_FACTS, IN_NAMES, IN_NODES, JOINING, WITH_WORDS, Candidates, stemmer


def _trigger(table: str, event: str, *rows: str) -> tuple[tuple[str, str], str]:
    is_fact = table == "relationships"
    when = "WHEN " + " OR ".join(f"{row}.type != 'SOURCE'" for row in rows) if is_fact else ""
    values = ", ".join(f"(2 * {row}.id + {is_fact:d})" for row in rows)
    # A writer's own OR FAIL would override an OR IGNORE here, but not this clause.
    queuing = f"INSERT INTO search_words_queue VALUES {values} ON CONFLICT DO NOTHING"
    name = f"search_words_{table}_{event.lower()}"
    return ("TRIGGER", name), f"CREATE TRIGGER {name} AFTER {event} ON {table} {when} BEGIN {queuing}; END"


_VERSION = 1  # raise it when any text gets other terms, as through a change to `words_of`
_EVENTS = {"INSERT": ["new"], "UPDATE": ["old", "new"], "DELETE": ["old"]}
# In the order in which they are dropped. An index whose statements differ is made again.
_SCHEMA = dict(
    _trigger(table, event, *rows) for table in ("nodes", "relationships") for event, rows in _EVENTS.items()
) | {
    ("TABLE", "search_words_queue"): (
        f"CREATE TABLE search_words_queue (row INTEGER PRIMARY KEY /* {_VERSION}, {Stemmer.version()} */)"
    ),
    ("TABLE", "search_words"): (
        "CREATE VIRTUAL TABLE search_words "
        "USING fts5(names, rest, detail = column, columnsize = 0, tokenize = ascii)"
    ),
}
_GIVEN = "(SELECT value FROM json_each(?1))"
_ON_NODES = Projection(frozenset([*IN_NAMES, *IN_NODES, "id", "enabled"]))
_ON_FACTS = Projection(frozenset(IN_FACTS))
_PRIVATE_USE = range(0xE000, 0xF900)  # characters that are letters to FTS5, and to nothing else
_DISABLED = chr(_PRIVATE_USE[0])  # every other term has two
_BLANK_IN_JSON = re.compile(r"\\[bfnrt]|\\u00..")
_HASTY_MILLISECONDS = 1000


class SqliteWords:
    def __init__(self, store: Store, db: sqlite3.Connection) -> None:
        self._store, self._db = store, db

    def update(self, *, in_haste: bool = False) -> None:
        (patience,) = self._column("PRAGMA busy_timeout")
        self._db.execute(f"PRAGMA busy_timeout = {_HASTY_MILLISECONDS if in_haste else patience}")
        try:
            self._catch_up()
        finally:
            self._db.execute(f"PRAGMA busy_timeout = {patience}")

    def _catch_up(self) -> None:
        terms = _Terms()
        while not self.is_complete():
            with self._store.write() as transaction:
                if not self._exists():
                    self._create()
                rows = self._column("SELECT row FROM search_words_queue LIMIT ?", PAGE_SIZE)
                nodes = transaction.nodes([row >> 1 for row in rows if not row & 1], _ON_NODES)
                facts = transaction.relationships([row >> 1 for row in rows if row & 1], _ON_FACTS)
                self._db.execute(f"DELETE FROM search_words WHERE rowid IN {_GIVEN}", [as_json(rows)])
                self._db.executemany(
                    "INSERT INTO search_words (rowid, names, rest) VALUES (?, ?, ?)",
                    sorted([*map(terms.of_node, nodes), *map(terms.of_fact, facts)]),
                )
                self._db.execute(f"DELETE FROM search_words_queue WHERE row IN {_GIVEN}", [as_json(rows)])

    def is_complete(self) -> bool:
        with self._store.read():
            return self._exists() and not self._column("SELECT row FROM search_words_queue LIMIT 1")

    def drop(self) -> None:
        with self._store.write():
            self._drop()

    def drop_removed_words(self) -> None:
        """As `SqliteSearch.drop_removed_words`. What is left of another version's index goes altogether."""
        with self._store.write():
            if not self._exists():
                self._drop()
                return
        self.update()
        with self._store.write():
            self._db.execute("INSERT INTO search_words (search_words) VALUES ('rebuild')")

    def having(self, word: str, limit: int) -> Candidates | None:
        parts = list(_pairs(word)) or [word] if JOINING.match(word) else [stemmer()(word)]
        query = " ".join(map(_term, parts))
        with self._store.read():
            if len(rows := self._matching(query, limit)) == limit:
                return None
            named = as_json([row >> 1 for row in self._matching(f"names: ({query})", limit)])
            at_named = self._column(
                f"""SELECT id FROM relationships
                WHERE (start_id IN {_GIVEN} OR end_id IN {_GIVEN}) AND type != 'SOURCE' LIMIT ?2""",
                named,
                limit,
            )
        if len(at_named) == limit:
            return None
        facts = {row >> 1 for row in rows if row & 1}
        return Candidates({row >> 1 for row in rows if not row & 1}, facts.union(at_named))

    def in_use(self, labels: Collection[str], types: Collection[str]) -> tuple[set[str], set[str]]:
        with self._store.read():
            return (
                {label for label in labels if self._matching(_term(f"label {label}"), 1)},
                {name for name in types if self._matching(_term(f"type {name}"), 1)},
            )

    def disabled(self) -> list[int]:
        with self._store.read():
            return [row >> 1 for row in self._matching(_DISABLED, -1)]

    def shared_by(self, documents: Collection[int]) -> list[int]:
        query = f"""SELECT DISTINCT start_id FROM relationships AS link
            WHERE end_id IN {_GIVEN} AND type = 'SOURCE' AND EXISTS (SELECT 1 FROM relationships
                WHERE start_id = link.start_id AND type = 'SOURCE' AND +end_id NOT IN {_GIVEN})"""
        with self._store.read():
            return self._column(query, as_json(list(documents)))

    def chunks_under(self, prefixes: Collection[str]) -> list[int]:
        key = """json_extract(properties, '$."id"')"""  # as the index of keys spells it
        query = f"""SELECT id FROM nodes WHERE {key} >= ?1 AND {key} < ?1 || char(1114111)
            AND (instr(labels, '"Chapter"') OR instr(labels, '"Paragraph"'))"""
        with self._store.read():
            return [node for prefix in prefixes for node in self._column(query, prefix)]

    def linked_to(self, nodes: Collection[int]) -> list[int]:
        query = f"SELECT start_id FROM relationships WHERE end_id IN {_GIVEN} AND type = 'SOURCE'"
        with self._store.read():
            return self._column(query, as_json(list(nodes)))

    def _matching(self, query: str, limit: int) -> list[int]:
        return self._column("SELECT rowid FROM search_words WHERE search_words MATCH ? LIMIT ?", query, limit)

    def _exists(self) -> bool:
        return set(_SCHEMA.values()).issubset(self._column("SELECT sql FROM sqlite_master"))

    def _create(self) -> None:
        self._drop()
        for statement in reversed(_SCHEMA.values()):
            self._db.execute(statement)
        self._db.execute("INSERT INTO search_words_queue SELECT 2 * id FROM nodes")
        self._db.execute(
            "INSERT INTO search_words_queue SELECT 2 * id + 1 FROM relationships WHERE type != 'SOURCE'"
        )

    def _drop(self) -> None:
        for kind, name in _SCHEMA:
            self._db.execute(f"DROP {kind} IF EXISTS {name}")

    def _column(self, query: str, *parameters: object) -> list[Any]:
        return [value for (value,) in self._db.execute(query, parameters)]


class _Terms:
    """The rows of the index. It works out each word's terms once."""

    def __init__(self) -> None:
        stem = stemmer()
        self._of_word: Callable[[str], str] = cache(
            lambda word: " ".join(
                map(_term, [word, *word, *_pairs(word)] if JOINING.search(word) else [stem(word)])
            )
        )

    def of_node(self, node: Node) -> tuple[int, str, str]:
        values, flags = node.properties, [_term(f"label {label}") for label in node.labels]
        if values.get("enabled") is False and "Document" in node.labels:
            flags.append(_DISABLED)
        if set(node.labels).isdisjoint(WITH_WORDS):
            return 2 * node.id, "", " ".join(flags)
        names = text_of(values, IN_NAMES)
        if "\\" in names:  # `merged_from` is JSON
            names += " " + _BLANK_IN_JSON.sub(" ", names)
        if type(values.get("name")) is not str and node.labels != ("Chapter",):  # it goes by what it has
            names += f" {' '.join(node.labels)} {values.get('name', '')} {values.get('id', '')} {node.id}"
        rest = " ".join([text_of(values, IN_NODES), *(label for label in node.labels if label not in LABELS)])
        return 2 * node.id, self._in(names), " ".join([self._in(rest), *flags])

    def of_fact(self, fact: Relationship) -> tuple[int, str, str]:
        said = self._in(f"{fact.type} {text_of(fact.properties, IN_FACTS)}")
        return 2 * fact.id + 1, "", " ".join([said, _term(f"type {fact.type}")])

    def _in(self, text: str) -> str:
        return " ".join(map(self._of_word, words_of(text)))


def _pairs(word: str) -> Iterator[str]:
    return (word[at : at + 2] for at in range(len(word) - 1))


def _term(text: str) -> str:
    """Two texts may share one, which only adds a candidate."""
    high, low = divmod(zlib.crc32(text.encode(errors="replace")), len(_PRIVATE_USE))
    return chr(_PRIVATE_USE[high % len(_PRIVATE_USE)]) + chr(_PRIVATE_USE[low])
