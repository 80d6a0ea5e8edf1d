"""Checks that compare the graph with the stores beside it."""

from kgwork._base.errors import listing
from kgwork._checks.check import Examined, check
from kgwork._snapshot.embeddings import embeddings_in
from kgwork._snapshot.findings import Checked, Row
from kgwork._snapshot.snapshot import stand_ins_in


@check(
    "Lost from the graph",
    "Entities and facts that a store beside the graph still describes, and whose sources are not gone.",
    among="rows",
    fails=True,
)
def lost_from_graph(graph: Examined) -> Checked:
    found: list[Row] = [
        (
            f"{'entity' if len(item.lost.names) == 1 else 'fact'} {item.name}",
            f"It is missing from the graph, and has a row in {listing(table for table, _ in item.rows)}.",
            None,
        )
        for item in graph.rules.comparison.lost
        if item.is_last_copy and item.lost.names
    ]
    return Checked(graph.rules.comparison.rows, found)


@check("Stale vectors", "Vectors whose entity, fact, chunk or report is gone.", among="vectors")
def stale_vectors(graph: Examined) -> Checked:
    tables = graph.snapshot.beside.framework.VECTOR_TABLES if graph.snapshot.beside else ()
    found: list[Row] = [
        (item.name, table, None)
        for item in graph.rules.comparison.lost
        for table, _ in item.rows
        if table in tables and not (item.is_last_copy and item.lost.names)
    ]
    return Checked(graph.rules.comparison.rows, found)


@check(
    "Stand-in vectors",
    "Vectors that a repair took from related items, because no embedding service was set.",
    among="vectors",
)
def stand_in_vectors(graph: Examined) -> Checked:
    found: list[Row] = [
        (graph.snapshot.subject(element), place.table, element)
        for element, place in graph.rules.comparison.stand_ins.items()
    ]
    found += [
        (graph.snapshot.subject(element), name, element) for element, name in stand_ins_in(graph.snapshot)
    ]
    in_graph = sum(len(measured.ids) for _, _, measured in embeddings_in(graph.snapshot))
    return Checked(graph.rules.comparison.vectors + in_graph, found)
