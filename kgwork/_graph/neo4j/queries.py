"""What a transaction on Neo4j reads and writes.

The driver's cost is per record, so each query returns one record of lists. Queries are Cypher 5, whose
`id()` is a dense integer: a scan can page by ranges of it with no index and no list of ids.
Where such a record is too large for the server's memory, the ids are streamed and then read in parts.

Neo4j plans a query again for each order of magnitude of a list parameter's length, and the query that reads
properties takes long to plan. So where its plan is the same for any length, its lists are inside maps.
"""

import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from functools import lru_cache
from itertools import repeat
from operator import attrgetter
from typing import Any, TypeAlias, TypeVar

from kgwork._base.errors import KgworkError
from kgwork._base.threads import ahead
from kgwork._graph.model import Lookup, Node, Probe, Projection, Relationship, Subgraph
from kgwork._graph.neo4j.channels import Channel
from kgwork._graph.neo4j.values import READ_COLUMN, from_columns, to_row, write_clause
from kgwork._graph.store import LABELS, PAGE_SIZE, TEXT, WHOLE_PAGE_SIZE, T, U
from kgwork._graph.values import Key, Properties

MARK_LABEL = "__KgworkMark__"
# How the name of a property begins that belongs to the search index, and is never read as part of the graph.
MODEL_VECTOR = "kgwork_vector_"

# Cypher has no lock statement, so these write and take back. On a node it must be a label:
# a property lock does not keep new relationships off a dense node.
_LOCK_NODE = "WITH x ORDER BY id(x) SET x:__KgworkLock__ REMOVE x:__KgworkLock__ WITH x"
_LOCK_RELATIONSHIP = "WITH x ORDER BY id(x) SET x.__kgwork_lock__ = true REMOVE x.__kgwork_lock__ WITH x"

_PAGE = "UNWIND range($first, $first + $size - 1) AS i"
_NODE_PAGE = f"{_PAGE} MATCH (x) WHERE id(x) = i AND NOT x:{MARK_LABEL}"
# On a graph with hardly any relationships, Neo4j plans to scan them all for each row, and keeps that plan
# while the graph grows. Given one end, behind a SKIP that it cannot plan across, it walks from there.
_RELATIONSHIP_PAGE = f"{_PAGE} MATCH (n) WHERE id(n) = i WITH n SKIP 0 MATCH (n)-[x]->()"
_FROM_NODES = "UNWIND $given.ids AS i MATCH (n) WHERE id(n) = i WITH n SKIP 0"
_NODE_BY_ID = "UNWIND $rows AS row MATCH (x) WHERE id(x) = row[2]"
_RELATIONSHIP_BY_ID = "UNWIND $rows AS row MATCH ()-[x]->() WHERE id(x) = row[2]"
_ONCE = " WITH DISTINCT x"

# Whether the value of the property `k` is wanted.
_COVERED = f"""k IN $wanted.names OR kind IN $wanted.whole
    OR k STARTS WITH $wanted.prefix AND NOT k STARTS WITH '{MODEL_VECTOR}' AND NOT k IN $wanted.without"""
_EVERYTHING = Projection(prefix="")

_BESIDE_SECONDS = 10
_PAGES_AHEAD = 2

Opener: TypeAlias = Callable[[float | None], AbstractContextManager["Neo4jTransaction"]]  # with a timeout
# Labels or a type, and lists in one order.
_Columns: TypeAlias = tuple[Any, list[Properties], list[list[int]]]
_Element = TypeVar("_Element", Node, Relationship)


def quoted(name: str) -> str:
    """A label, type or property name as Cypher. Backslashes are escaped since `\\u0060` ends a name."""
    return "`" + name.replace("\\", "\\u005C").replace("`", "``") + "`"


def pattern(lookup: Lookup) -> str:
    label = "" if lookup.label is None else f":{quoted(lookup.label)}"
    return f"()-[x{label}]->()" if lookup.relationships else f"(x{label})"


class Neo4jTransaction:
    def __init__(self, channel: Channel, *, locking: bool, beside: Opener) -> None:
        self._channel = channel
        self._beside = beside
        self._lock_node = _LOCK_NODE if locking else ""
        self._lock_relationship = _LOCK_RELATIONSHIP if locking else ""

    def run(self, query: str, **parameters: Any) -> list[Any]:
        """The values of the query's only record, if it has one."""
        return self._channel.attempt(lambda: self._run(query, **parameters))

    def ids(self, match: str, **parameters: Any) -> list[int]:
        """Of each `x` that is matched."""
        return self._channel.attempt(
            lambda: list(self._run(f"{match} RETURN collect(id(x))", **parameters)[0]),
            lambda: self._streamed_ids(match, parameters),
        )

    def scan(self, on_nodes: Projection | None, on_relationships: Projection | None) -> Iterator[Subgraph]:
        """Two more connections read ahead of the caller. One would see no steadier a graph."""
        pages = list(self._pages(WHOLE_PAGE_SIZE if on_nodes is None else PAGE_SIZE))
        with self._beside(None) as first, self._beside(None) as second:
            nodes = (first._nodes(_NODE_PAGE, on_nodes, **page) for page in pages)
            related = (second._relationships(_RELATIONSHIP_PAGE, on_relationships, **page) for page in pages)
            with closing(ahead(nodes, _PAGES_AHEAD)) as one, closing(ahead(related, _PAGES_AHEAD)) as other:
                yield from map(Subgraph, one, other)

    def scan_nodes(self, wanted: Projection) -> Iterator[list[Node]]:
        return (self._nodes(_NODE_PAGE, wanted, **page) for page in self._pages(WHOLE_PAGE_SIZE))

    def exists(self, probe: Probe) -> bool:
        label = "" if probe.label is None else f":{quoted(probe.label)}"
        onward = "" if probe.starts is None else f"-[:{quoted(probe.starts)}]->()"
        tests = " AND ".join(["true", *(f"x.{quoted(name)} IS NOT NULL" for name in probe.has)])
        return bool(self.run(f"MATCH (x{label}){onward} WHERE {tests} RETURN 1 LIMIT 1"))

    def nodes(self, ids: Collection[int], wanted: Projection | None = None) -> list[Node]:
        match = "UNWIND $given.ids AS i MATCH (x) WHERE id(x) = i"
        return self._channel.in_parts(
            lambda part: self._read_nodes(match, wanted, given={"ids": part}), sorted({*ids})
        )

    def relationships(self, ids: Collection[int], wanted: Projection | None = None) -> list[Relationship]:
        match = "MATCH ()-[x]->() WHERE id(x) IN $ids"
        return self._channel.in_parts(
            lambda part: self._read_relationships(match, wanted, ids=part), list(dict.fromkeys(ids))
        )

    def relationships_at(self, ids: Collection[int], wanted: Projection | None = None) -> list[Relationship]:
        match = f"{_FROM_NODES} MATCH (n)-[x]-(){_ONCE}"
        return self._relationships(match, wanted, given={"ids": sorted({*ids})}) if ids else []

    def relationships_from(
        self, ids: Collection[int], type: str | None = None, having: tuple[str, str] | None = None
    ) -> list[Relationship]:
        typed = "" if type is None else f":{quoted(type)}"
        name, value = having or (None, None)
        match = f"{_FROM_NODES} MATCH (n)-[x{typed}]->()"
        match += "" if name is None else f" WHERE x.{quoted(name)} = $given.value"
        return self._relationships(match, None, given={"ids": sorted({*ids}), "value": value}) if ids else []

    def relationships_between(self, pairs: Collection[tuple[int, int]]) -> list[Relationship]:
        # From one end, as in _RELATIONSHIP_PAGE. The other may be a hub.
        match = """UNWIND $given.pairs AS pair
            MATCH (a) WHERE id(a) = pair[0] MATCH (b) WHERE id(b) = pair[1]
            WITH a, b, CASE WHEN COUNT { (a)--() } < COUNT { (b)--() } THEN a ELSE b END AS quieter SKIP 0
            MATCH (quieter)-[x]-() WHERE startNode(x) = a AND endNode(x) = b"""
        return self._relationships(match, None, given={"pairs": list(map(list, pairs))}) if pairs else []

    def find(self, lookup: Lookup, keys: Collection[Key]) -> list[tuple[Key, int]]:
        key = f"x.{quoted(lookup.property)}"
        query = f"MATCH {pattern(lookup)} WHERE {key} IN $keys RETURN collect([{key}, id(x)])"
        found = self._channel.in_parts(lambda part: self._run(query, keys=part)[0], list(dict.fromkeys(keys)))
        return [(value, element) for value, element in found]

    def meanwhile(self, search: Callable[["Neo4jTransaction"], T], work: Callable[[], U]) -> tuple[T, U]:
        def search_beside() -> T:
            # Behind a new index, it can wait for a writer who waits for us. Neo4j sees no deadlock in that.
            with self._beside(_BESIDE_SECONDS) as second:
                return search(second)

        with ThreadPoolExecutor(1) as thread:
            found, done = thread.submit(search_beside), work()
        try:
            return found.result(), done
        except KgworkError:
            return search(self), done

    def in_parts(self, query: str, ids: Sequence[int]) -> list[Any]:
        """The list that the query returns for `$ids`, which are halved while they are too many."""
        return self._channel.in_parts(lambda part: self._run(query, ids=part)[0], ids)

    def labelled(self, label: str) -> list[int]:
        return self.ids(f"MATCH (x:{quoted(label)})")

    def take_turn(self) -> None:
        # Under a uniqueness constraint the name stays locked until the transaction ends, and no node is left.
        self.run(f"CREATE (x:{MARK_LABEL} {{name: 'kgwork_turn'}}) DELETE x")

    def create_nodes(self, nodes: Sequence[Node]) -> list[int]:
        rows = [to_row(node.properties, list(node.labels)) for node in nodes]
        query = f"UNWIND $rows AS row CREATE (x:$(row[2])) {write_clause(rows)} RETURN collect(id(x))"
        return self.run(query, rows=rows)[0] if rows else []

    def create_relationships(self, relationships: Sequence[Relationship]) -> None:
        rows = [to_row(r.properties, r.type, r.start, r.end) for r in relationships]
        ends = "UNWIND $rows AS row MATCH (a) WHERE id(a) = row[3] MATCH (b) WHERE id(b) = row[4]"
        self._write(f"{ends} CREATE (a)-[x:$(row[2])]->(b) {write_clause(rows)}", rows)

    def update_nodes(self, edits: Mapping[int, Properties]) -> None:
        self._update(_NODE_BY_ID, edits)
        self._drop_vectors([node for node, edit in edits.items() if not TEXT.names.isdisjoint(edit)])

    def set_labels(self, labels: Mapping[int, Sequence[str]]) -> None:
        match = "UNWIND $rows AS row MATCH (x) WHERE id(x) = row.id"
        going = "WITH x, row, [label IN labels(x) WHERE NOT label IN row.labels] AS going"
        rows = [{"id": node, "labels": list(names)} for node, names in labels.items()]
        self._write(f"{match} {going} REMOVE x:$(going) SET x:$(row.labels)", rows)
        self._drop_vectors([node for node, names in labels.items() if set(names).isdisjoint(LABELS)])

    def update_relationships(self, edits: Mapping[int, Properties]) -> None:
        self._update(_RELATIONSHIP_BY_ID, edits)

    def delete_nodes(self, ids: Collection[int]) -> None:
        self._write("MATCH (x) WHERE id(x) IN $rows DELETE x", list(ids))

    def delete_relationships(self, ids: Collection[int]) -> None:
        self._write("MATCH ()-[x]->() WHERE id(x) IN $rows DELETE x", list(ids))

    def mark(self, name: str) -> int | None:
        query = f"MATCH (x:{MARK_LABEL} {{name: $name}}) {self._lock_node} RETURN max(x.value)"
        value: int | None = self.run(query, name=name)[0]
        return value

    def marks(self) -> list[str]:
        return list(self.run(f"MATCH (x:{MARK_LABEL}) RETURN collect(x.name)")[0])

    def set_mark(self, name: str, value: int | None) -> None:
        node = f"(x:{MARK_LABEL} {{name: $name}})"
        query = f"MATCH {node} DELETE x" if value is None else f"MERGE {node} SET x.value = $value"
        self.run(query, name=name, value=value)

    def _pages(self, size: int) -> Iterator[dict[str, int]]:
        (last,) = self.run("MATCH (x) RETURN coalesce(max(id(x)), -1)")
        return ({"first": first, "size": size} for first in range(0, last + 1, size))

    def _update(self, match: str, edits: Mapping[int, Properties]) -> None:
        rows = [to_row(edit, element) for element, edit in edits.items()]
        self._write(f"{match} {write_clause(rows)}", rows)

    def _drop_vectors(self, ids: list[int]) -> None:
        stale = f"FOREACH (k IN [k IN keys(x) WHERE k STARTS WITH '{MODEL_VECTOR}'] | SET x[k] = null)"
        self._write(f"MATCH (x) WHERE id(x) IN $rows {stale}", ids)

    def _write(self, query: str, rows: list[Any]) -> None:
        if rows:
            self.run(query, rows=rows)

    def _run(self, query: str, **parameters: Any) -> list[Any]:
        records = self._channel.send(query, parameters)
        return list(records[0]) if records else []

    def _streamed_ids(self, match: str, parameters: dict[str, Any]) -> list[int]:
        """A record for each is slow, but the server need not hold them."""
        query = f"{match.removesuffix(_ONCE)} RETURN id(x)"
        records = self._channel.attempt(lambda: self._channel.send(query, parameters))
        return list(dict.fromkeys(record[0] for record in records))

    def _nodes(self, match: str, wanted: Projection | None, **parameters: Any) -> list[Node]:
        return self._channel.attempt(
            lambda: self._read_nodes(match, wanted, **parameters),
            lambda: self.nodes(self._streamed_ids(match, parameters), wanted),
        )

    def _relationships(self, match: str, wanted: Projection | None, **parameters: Any) -> list[Relationship]:
        return self._channel.attempt(
            lambda: self._read_relationships(match, wanted, **parameters),
            lambda: self.relationships(self._streamed_ids(match, parameters), wanted),
        )

    def _read_nodes(self, match: str, wanted: Projection | None, **parameters: Any) -> list[Node]:
        groups, torn = self._by_kind(f"{match} {self._lock_node}", "labels(x)", ["id(x)"], wanted, parameters)
        nodes: list[Node] = []
        for labels, properties, (ids,) in groups:
            nodes += map(Node, ids, repeat(_sorted_once(tuple(labels))), properties)
        return sorted(self._still_there(nodes, torn, "(x)"), key=attrgetter("id"))

    def _read_relationships(
        self, match: str, wanted: Projection | None, **parameters: Any
    ) -> list[Relationship]:
        numbers = ["id(x)", "id(startNode(x))", "id(endNode(x))"]
        groups, torn = self._by_kind(
            f"{match} {self._lock_relationship}", "type(x)", numbers, wanted, parameters
        )
        relationships: list[Relationship] = []
        for name, properties, (ids, starts, ends) in groups:
            relationships += map(Relationship, ids, repeat(sys.intern(name)), starts, ends, properties)
        return self._still_there(relationships, torn, "()-[x]->()")

    def _by_kind(
        self, match: str, kind: str, numbers: list[str], wanted: Projection | None, given: dict[str, Any]
    ) -> tuple[list[_Columns], set[int]]:
        """The elements by their labels or type, and the ids of those that lost a property meanwhile.

        What Cypher does for each value costs more than reading it. So it makes a column for each name.
        """
        wanted = wanted or _EVERYTHING
        asked = {"names": list(wanted.names), "prefix": wanted.prefix, "whole": list(wanted.whole_types)}
        asked |= {"noted": list(wanted.noted), "without": list(wanted.without)}
        collected = ", ".join(f"collect({number})" for number in numbers)
        values = f"CASE WHEN {_COVERED} THEN {READ_COLUMN} END"
        query = f"""{match}
            WITH {kind} AS kind, collect([x, keys(x)]) AS named, [{collected}] AS numbers
            CALL (kind, named) {{
                UNWIND named AS pair UNWIND pair[1] AS k
                WITH k, collect(pair[0]) AS elements WHERE {_COVERED} OR k IN $wanted.noted
                RETURN collect([k, [x IN elements | id(x)], {values}]) AS columns
            }}
            RETURN collect([kind, numbers, columns])"""
        groups, torn = [], set[int]()
        for shared, lists, columns in self._run(query, wanted=asked, **given)[0]:
            properties, lost = from_columns(lists[0], columns)
            groups.append((shared, properties, lists))
            torn |= lost
        return groups, torn

    def _still_there(self, elements: list[_Element], doubtful: set[int], shape: str) -> list[_Element]:
        """One that another writer deletes while it is read would come back with only some of its values."""
        if not doubtful:
            return elements
        (there,) = self._run(f"MATCH {shape} WHERE id(x) IN $ids RETURN collect(id(x))", ids=list(doubtful))
        gone = doubtful.difference(there)
        return [element for element in elements if element.id not in gone]


@lru_cache(maxsize=4096)
def _sorted_once(labels: tuple[str, ...]) -> tuple[str, ...]:
    """Nodes with equal labels share one tuple."""
    return tuple(sorted(labels))
