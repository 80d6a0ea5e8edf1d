"""Search on Neo4j, through its own full-text and vector indexes.

The server keeps those in step with every writer. What can wait is an index that is not there or not yet
online, and a model's vector, which kgwork keeps in a property that its reads leave out.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from kgwork._base.errors import KgworkError
from kgwork._graph.model import Projection
from kgwork._graph.neo4j.queries import MODEL_VECTOR, quoted
from kgwork._graph.store import (
    GIVEN,
    LABELS,
    NAMES,
    PAGE_SIZE,
    RESEMBLING,
    STEM,
    TEXT,
    NamedNode,
    Vector,
    stems_in,
    still_as_embedded,
    text_of,
    whole_pages,
)
from kgwork._graph.values import digest

if TYPE_CHECKING:
    from kgwork._graph.neo4j.store import Neo4jStore

_PREFIX = "kgwork_search_"
_TEXT_INDEX = f"{_PREFIX}text"
_ANY_LABEL = "|".join(LABELS)
_WAIT_SECONDS = 600
_OF_TEXT = "_of"
_FEWEST_NEIGHBOURS = 100  # the vector index is approximate, and misses less when it is asked for more


class Neo4jSearch:
    def __init__(self, store: "Neo4jStore") -> None:
        self._store = store

    def exists(self) -> bool:
        return _TEXT_INDEX in self._states()

    def create(self) -> None:
        states = self._states()
        for name in (name for name, state in states.items() if state == "FAILED"):
            self._store.command(f"DROP INDEX {quoted(name)} IF EXISTS")
        if states.get(_TEXT_INDEX, "FAILED") == "FAILED":
            self._create_vector_indexes(GIVEN)
            # This analyzer keeps words such as "was" and "will", which can be names.
            self._store.command(
                f"""CREATE FULLTEXT INDEX {_TEXT_INDEX} IF NOT EXISTS FOR (x:{_ANY_LABEL})
                ON EACH [{", ".join(f"x.{name}" for name in NAMES)}]
                OPTIONS {{indexConfig: {{`fulltext.analyzer`: 'standard-no-stop-words'}}}}"""
            )
            if not self.exists():
                raise KgworkError(
                    "Neo4j has a full-text index just like kgwork's, under another name. Drop it."
                )

    def drop(self) -> None:
        for name in self._states():
            self._store.command(f"DROP INDEX {quoted(name)} IF EXISTS")
        own = f"[k IN keys(x) WHERE k STARTS WITH '{MODEL_VECTOR}']"
        self._store.command(
            f"""MATCH (x:{_ANY_LABEL}) WHERE {own} <> []
            CALL (x) {{ FOREACH (k IN {own} | SET x[k] = null) }} IN TRANSACTIONS OF {PAGE_SIZE} ROWS"""
        )

    def catch_up(self) -> None:
        for name in (name for name, state in self._states().items() if state != "ONLINE"):
            self._store.command(f"CALL db.awaitIndex($name, {_WAIT_SECONDS})", name=name)

    def unembedded(self, space: str, among: Collection[int] | None) -> list[int]:
        """Another program may reword a node and leave its vector, so each has the digest of its text."""
        which = f"MATCH (x:{_ANY_LABEL})" if among is None else "MATCH (x) WHERE id(x) IN $ids"
        made_of = _property(space) + _OF_TEXT
        with self._store.read() as transaction:
            ids = transaction.ids(f"{which} WITH x WHERE x:{_ANY_LABEL}", ids=list(among or ()))
            return [
                node.id
                for page in whole_pages(ids)
                for node in transaction.nodes(page, Projection(TEXT.names | {made_of}))
                if node.properties.get(made_of) != digest(text_of(node.properties))
            ]

    def set_vectors(self, space: str, texts: Mapping[int, str], vectors: Mapping[int, Vector]) -> None:
        if len(self._vector_indexes(space)) < len(LABELS):
            self._create_vector_indexes(space)
            self.catch_up()
        with self._store.write() as transaction:
            current = still_as_embedded(transaction.nodes(vectors, TEXT), texts)
            transaction.run(
                """UNWIND $rows AS row MATCH (x) WHERE id(x) = row[0] SET x[$made_of] = row[2] WITH x, row
                CALL db.create.setNodeVectorProperty(x, $name, row[1]) RETURN count(x)""",
                rows=[[node, vectors[node].tolist(), digest(texts[node])] for node in current],
                made_of=_property(space) + _OF_TEXT,
                name=_property(space),
            )

    def named(self, name: str, limit: int) -> list[int]:
        spellings = " + ".join(f"coalesce(node.{name}, [])" for name in NAMES)
        query = f"""CALL db.index.fulltext.queryNodes($index, $text) YIELD node
            WHERE any(spelling IN [] + {spellings} WHERE toLower(toStringOrNull(spelling)) = toLower($name))
            WITH node LIMIT $limit RETURN collect(id(node))"""
        text = " ".join(f'{field}:"{_escaped(name)}"' for field in NAMES)
        return list(self._read(query, index=_TEXT_INDEX, text=text, name=name, limit=limit))

    def resembling(self, names: Sequence[str]) -> list[list[NamedNode]]:
        query = """UNWIND $texts AS text WITH COLLECT {
            CALL db.index.fulltext.queryNodes($index, text, {limit: $limit}) YIELD node
            RETURN [id(node), [coalesce(node.name, '')] + coalesce(node.aliases, [])]
            } AS found RETURN collect(found)"""
        # A stem scores alike in every name. The phrase puts the very name first.
        texts = [
            " ".join([f'name:"{_escaped(name[:200])}"', *map(_in_a_name, stems_in(name))]) for name in names
        ]
        found = self._read(query, index=_TEXT_INDEX, texts=texts, limit=2 * RESEMBLING)
        return [[(node, list(map(str, own))) for node, own in rows] for rows in found]

    def nearest(self, space: str, vector: Vector, limit: int) -> list[int]:
        # The score is (1 + cosine) / 2.
        query = """UNWIND $indexes AS name CALL db.index.vector.queryNodes(name, $count, $vector)
            YIELD node, score
            WITH id(node) AS node, max(score) AS score WHERE score > 0.5
            ORDER BY score DESC, node LIMIT $limit RETURN collect(node)"""
        size = {"count": max(limit, _FEWEST_NEIGHBOURS), "limit": limit}
        return list(self._read(query, indexes=self._vector_indexes(space), vector=vector.tolist(), **size))

    def _create_vector_indexes(self, space: str) -> None:
        """With no length fixed, an index keeps the vectors of each length apart."""
        for label in LABELS:
            self._store.command(
                f"""CREATE VECTOR INDEX {_PREFIX}{label.lower()}_{space} IF NOT EXISTS
                FOR (x:{label}) ON x.{_property(space)}
                OPTIONS {{indexConfig: {{`vector.similarity_function`: 'cosine'}}}}"""
            )

    def _vector_indexes(self, space: str) -> list[str]:
        """An index of the user's own may have been there first, and then serves."""
        found = self._store.command("SHOW VECTOR INDEXES YIELD name, entityType, labelsOrTypes, properties")
        return [
            name
            for name, kind, labels, properties in found
            if kind == "NODE" and labels[0] in LABELS and properties == [_property(space)]
        ]

    def _states(self) -> dict[str, str]:
        found = self._store.command("SHOW INDEXES YIELD name, state")
        return {name: state for name, state in found if name.startswith(_PREFIX)}

    def _read(self, query: str, **parameters: Any) -> Any:
        with self._store.read() as transaction:
            return transaction.run(query, **parameters)[0]


def _property(space: str) -> str:
    return space if space == GIVEN else f"{MODEL_VECTOR}{space}"


def _escaped(phrase: str) -> str:
    return phrase.replace("\\", "\\\\").replace('"', '\\"')


def _in_a_name(stem: str) -> str:
    term = f'"{stem}" {stem.lower()}*' if len(stem) >= STEM else f'"{stem}"'
    return f"name:({term}) aliases:({term})"
