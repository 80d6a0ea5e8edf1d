"""The columns that count other rows: degrees, frequencies and sizes.

Tables may come with counts that are not true, as after GraphRAG's own update. Such a count is kept while
the true one is what it was. So a row that no repair touches stays as it is, and an undo is exact.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from kgwork._graph.values import Properties, Value, same

_SUMS = "combined_degree", "rank"  # the second is its name before version 1

Tables: TypeAlias = Mapping[str, list[Properties]]
Miscounts: TypeAlias = dict[str, Value]  # what a table says, by its row, its column and the true count


def miscounts_in(tables: Tables, columns: Mapping[str, list[str]], earlier: Miscounts) -> Miscounts:
    """With those of `earlier` that are about rows or true counts which the tables do not have now."""
    found = dict(earlier)
    for key, row, column, count in _counts(tables, columns):
        found.pop(key, None)
        if not same(row.get(column), count):
            found[key] = row.get(column)
    return found


def recount(tables: Tables, columns: Mapping[str, list[str]], miscounts: Miscounts) -> Miscounts:
    """Edit the rows. Returns the miscounts that no row has any more, and that an undo will need."""
    unused = dict(miscounts)
    for key, row, column, count in _counts(tables, columns):
        row[column] = miscounts.get(key, count)
        unused.pop(key, None)
    return unused


def _counts(tables: Tables, columns: Mapping[str, list[str]]) -> Iterator[tuple[str, Properties, str, int]]:
    neighbours = defaultdict(set)
    for fact in tables["relationships"]:
        neighbours[fact.get("source")].add(fact.get("target"))
        neighbours[fact.get("target")].add(fact.get("source"))
    # As NetworkX counts: two facts between the same entities are one, and a self-loop has two ends.
    degrees = Counter({name: len(others) + (name in others) for name, others in neighbours.items()})
    communities = (row for row in tables.get("communities", ()) if "entity_ids" in row)
    sizes = {str(row.get("community")): len(row["entity_ids"]) for row in communities}

    def counts_of(table: str, row: Properties) -> dict[str, int]:
        degree = degrees[row.get("title", row.get("name"))]
        match table:
            case "entities":
                return {"degree": degree, "frequency": len(row.get("text_unit_ids", ()))}
            case "nodes":
                return {"degree": degree, "size": degree}
            case "relationships":
                start, end = degrees[row.get("source")], degrees[row.get("target")]
                return {"source_degree": start, "target_degree": end} | dict.fromkeys(_SUMS, start + end)
            case "communities" | "community_reports" if str(row.get("community")) in sizes:
                return {"size": sizes[str(row.get("community"))]}
        return {}

    for table, present in columns.items():
        names = [f"{table}/{row.get('id')}/{row.get('level')}" for row in tables[table]]
        uses = Counter(names)
        for name, row in zip(names, tables[table], strict=True):
            for column, count in counts_of(table, row).items() if uses[name] == 1 else ():
                if column in present:
                    yield f"{name}/{column}/{count}", row, column, count
