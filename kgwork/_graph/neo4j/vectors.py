"""Measure vectors on the server, which must load each to do so, but need not send it."""

from collections.abc import Sequence

from kgwork._graph.model import Lookup
from kgwork._graph.neo4j.queries import Neo4jTransaction, pattern, quoted
from kgwork._graph.vectors import Measured, measured

# A stored list holds one type. It differs from itself if it has a NaN, which is the quickest test for one.
_SIGNED_LENGTH = """CASE
    WHEN NOT v IS :: LIST<ANY> THEN 0
    WHEN NOT (v IS :: LIST<FLOAT> OR v IS :: LIST<INTEGER>) THEN -size(v)
    WHEN all(e IN v WHERE e = 0) OR NOT v = v THEN -size(v)
    ELSE size(v) END"""


def measure(transaction: Neo4jTransaction, name: str, ids: Sequence[int], *, relationships: bool) -> Measured:
    match = f"MATCH {pattern(Lookup(None, name, relationships))} WHERE id(x) IN $ids"
    # In a list of one, so that the server keeps no vector beyond its row.
    length = f"[v IN [x.{quoted(name)}] WHERE v IS NOT NULL | {_SIGNED_LENGTH}][0]"
    query = f"{match} WITH id(x) AS id, {length} AS n WHERE n IS NOT NULL RETURN collect([id, n])"
    pairs = transaction.in_parts(query, ids)
    return measured([element for element, _ in pairs], [length for _, length in pairs])
