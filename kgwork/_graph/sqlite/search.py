"""The embedded store's search index: FTS5 for text, and numpy for vectors.

Triggers put each node that is written into a queue, in the writer's own transaction. So no kill and no
failure can leave the index out of step without the queue saying so.
"""

import re
import sqlite3
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from kgwork._base.text import as_json, fold_name
from kgwork._graph.model import Node, Projection
from kgwork._graph.store import (
    BODY,
    GIVEN,
    LABELS,
    NAMES,
    PAGE_SIZE,
    RESEMBLING,
    STEM,
    TEXT,
    WORD,
    NamedNode,
    Store,
    Vector,
    stems_in,
    still_as_embedded,
    text_of,
)

_IS_SEARCHED = " OR ".join(f"""instr({{0}}.labels, '"{label}"')""" for label in LABELS)
_ENQUEUE = f"WHEN {_IS_SEARCHED} BEGIN INSERT OR IGNORE INTO search_queue VALUES ({{0}}.id); END"
# In the order in which they are dropped.
_SCHEMA = {
    ("TRIGGER", "search_insert"): f"TRIGGER {{}} AFTER INSERT ON nodes {_ENQUEUE.format('new')}",
    ("TRIGGER", "search_update"): f"TRIGGER {{}} AFTER UPDATE ON nodes {_ENQUEUE.format('new')}",
    ("TRIGGER", "search_delete"): f"TRIGGER {{}} AFTER DELETE ON nodes {_ENQUEUE.format('old')}",
    ("TABLE", "search_queue"): "TABLE {} (node INTEGER PRIMARY KEY)",
    ("TABLE", "search_vectors"): (
        "TABLE {} (node INTEGER, space TEXT, vector BLOB, PRIMARY KEY (node, space))"
    ),
    # Without the marks, M*, a Hindi word would be split at each vowel sign.
    ("TABLE", "search_text"): """VIRTUAL TABLE {} USING fts5(names, body UNINDEXED, stems,
        tokenize = "unicode61 remove_diacritics 2 categories 'L* N* Co M*'")""",
}
_GIVEN_IDS = "(SELECT value FROM json_each(?1))"
_QUEUED = "(SELECT node FROM search_queue)"
_UNEMBEDDED = """FROM search_text WHERE rowid NOT IN (SELECT node FROM search_queue)
    AND NOT EXISTS (SELECT 1 FROM search_vectors WHERE node = search_text.rowid AND space = ?2)"""
_WANTED = Projection(TEXT.names | {GIVEN})
_WRITTEN_WITHOUT_SPACES = re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f]")


class SqliteSearch:
    def __init__(self, store: Store, db: sqlite3.Connection) -> None:
        self._store, self._db = store, db

    def exists(self) -> bool:
        with self._store.read():
            return self._is_complete()

    def create(self) -> None:
        if self.exists():
            return
        with self._store.write():
            if not self._is_complete():
                self._drop()
                for (_, name), statement in reversed(_SCHEMA.items()):
                    self._db.execute(f"CREATE {statement.format(name)}")
                self._db.execute("INSERT INTO search_queue SELECT id FROM nodes")

    def drop(self) -> None:
        with self._store.write():
            self._drop()

    def catch_up(self) -> None:
        while self._is_behind():
            with self._store.write() as transaction:
                ids = self._column("SELECT node FROM search_queue LIMIT ?", PAGE_SIZE)
                nodes = transaction.nodes(ids, _WANTED)
                self._index(as_json(ids), [node for node in nodes if not set(node.labels).isdisjoint(LABELS)])

    def drop_removed_words(self) -> None:
        """FTS5 only marks a deleted row's words as deleted, so the index is made again from its rows.

        `optimize` leaves some of those words, and `secure-delete` makes it unreadable to SQLite before 3.42.
        """
        with self._store.write():
            self._db.execute("INSERT INTO search_text (search_text) VALUES ('rebuild')")

    def _is_behind(self) -> bool:
        with self._store.read():
            return bool(self._column("SELECT node FROM search_queue LIMIT 1"))

    def unembedded(self, space: str, among: Collection[int] | None) -> list[int]:
        only = "" if among is None else f"AND rowid IN {_GIVEN_IDS}"
        with self._store.read():
            return self._column(f"SELECT rowid {_UNEMBEDDED} {only}", as_json(list(among or ())), space)

    def set_vectors(self, space: str, texts: Mapping[int, str], vectors: Mapping[int, Vector]) -> None:
        with self._store.write() as transaction:
            current = still_as_embedded(transaction.nodes(vectors, TEXT), texts)
            self._put_vectors(space, {node: vectors[node] for node in current})

    def named(self, name: str, limit: int) -> list[int]:
        query = f"SELECT rowid, names FROM search_text WHERE names MATCH ? AND +rowid NOT IN {_QUEUED}"
        wanted = fold_name(_spaced(name))
        with self._store.read():
            found = self._db.execute(query, [_phrase(name)])
            return [node for node, names in found if wanted in map(fold_name, names.split("\n"))][:limit]

    def resembling(self, names: Sequence[str]) -> list[list[NamedNode]]:
        # Ranking would read every node that has a word, so each way of asking takes the first few.
        query = (
            f"SELECT rowid, names FROM search_text WHERE stems MATCH ? AND +rowid NOT IN {_QUEUED} LIMIT ?"
        )

        @cache
        def first(text: str) -> list[NamedNode]:
            return [(node, own.split("\n")) for node, own in self._db.execute(query, [text, RESEMBLING])]

        def like(name: str) -> list[NamedNode]:
            stems = [_phrase(" ".join(_stem_terms(_spaced(stem)))) for stem in stems_in(name)]
            found = list(map(first, stems))
            if any(len(row) == RESEMBLING for row in found):  # so there may be more
                found.append(first(_phrase(_name_term(name))))
            if len(stems) > 1 and all(len(row) == RESEMBLING for row in found[: len(stems)]):
                found.append(first(" ".join(stems)))
            return list({node: (node, own) for row in found for node, own in row}.values())

        with self._store.read():
            return list(map(like, names))

    def nearest(self, space: str, vector: Vector, limit: int) -> list[int]:
        query = f"""SELECT node, vector FROM search_vectors
            WHERE space = ? AND length(vector) = ? AND node NOT IN {_QUEUED}"""
        scored: list[tuple[float, int]] = []
        with self._store.read():
            cursor = self._db.execute(query, [space, vector.nbytes])
            while rows := cursor.fetchmany(PAGE_SIZE):
                matrix = np.frombuffer(b"".join(blob for _, blob in rows), "<f4").reshape(len(rows), -1)
                cosines = matrix @ vector
                best = np.argsort(-cosines, kind="stable")[:limit]
                scored += [(-float(cosines[place]), rows[place][0]) for place in best if cosines[place] > 0]
        return [node for _, node in sorted(scored)[:limit]]

    def _index(self, ids: str, nodes: Sequence[Node]) -> None:
        """Replace the entries of these ids with those of the nodes."""
        rows = {
            node.id: (_spaced(text_of(node.properties, NAMES)), _spaced(text_of(node.properties, BODY)))
            for node in nodes
        }
        stored = self._db.execute(
            f"SELECT rowid, names, body FROM search_text WHERE rowid IN {_GIVEN_IDS}", [ids]
        )
        unchanged = {node for node, names, body in stored if rows.get(node) == (names, body)}
        stale = [ids, as_json(unchanged)]
        kept = "(SELECT value FROM json_each(?2))"
        self._db.execute(
            f"DELETE FROM search_text WHERE rowid IN {_GIVEN_IDS} AND +rowid NOT IN {kept}", stale
        )
        self._db.execute(
            f"DELETE FROM search_vectors WHERE node IN {_GIVEN_IDS} AND (space = ?3 OR node NOT IN {kept})",
            [*stale, GIVEN],
        )
        self._db.executemany(
            "INSERT INTO search_text (rowid, names, body, stems) VALUES (?, ?, ?, ?)",
            [(node, *texts, stems_of(texts[0])) for node, texts in rows.items() if node not in unchanged],
        )
        given = {node.id: node.properties[GIVEN] for node in nodes if _is_vector(node.properties.get(GIVEN))}
        self._put_vectors(GIVEN, {node: np.array(values) for node, values in given.items()})
        self._db.execute(f"DELETE FROM search_queue WHERE node IN {_GIVEN_IDS}", [ids])

    def _put_vectors(self, space: str, vectors: Mapping[int, Vector]) -> None:
        """At unit length, so that a product is a cosine."""
        rows = [
            (node, space, (vector / (np.linalg.norm(vector) or 1)).astype("<f4").tobytes())
            for node, vector in vectors.items()
        ]
        self._db.executemany("INSERT OR REPLACE INTO search_vectors VALUES (?, ?, ?)", rows)

    def _is_complete(self) -> bool:
        return {name for _, name in _SCHEMA}.issubset(self._column("SELECT name FROM sqlite_master"))

    def _drop(self) -> None:
        for kind, name in _SCHEMA:
            self._db.execute(f"DROP {kind} IF EXISTS {name}")

    def _column(self, query: str, *parameters: object) -> list[Any]:
        return [value for (value,) in self._db.execute(query, parameters)]


def stems_of(names: str) -> str:
    """Terms for whole names and for how words begin. A prefix query would walk through the chunks too."""
    return " ".join([*_stem_terms(names), *map(_name_term, names.splitlines())])


def _stem_terms(text: str) -> list[str]:
    return [f"0k{word[:STEM]}" for word in WORD.findall(text)]


def _name_term(name: str) -> str:
    return f"0n{''.join(WORD.findall(name))}"


def _phrase(text: str) -> str:
    return '"{}"'.format(_spaced(text).replace('"', '""'))


def _spaced(text: str) -> str:
    """FTS5 would take a whole Chinese or Japanese sentence for one word."""
    return text if text.isascii() else _WRITTEN_WITHOUT_SPACES.sub(r" \g<0> ", text)


def _is_vector(value: object) -> bool:
    return type(value) is list and bool(value) and {*map(type, value)} <= {int, float}
