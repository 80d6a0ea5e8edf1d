"""The copies of its tables that GraphRAG writes and never reads again.

Files that belong together go together, since a report or a vector does not name its sources.
"""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from kgwork._frameworks.companions.files import FileTable
from kgwork._frameworks.companions.protocol import Leftover
from kgwork._frameworks.companions.traces import Traces
from kgwork._frameworks.graphrag.caches.answers import name_of

_SNAPSHOT = re.compile(
    r"(?P<vectors>embeddings\.[\w.]+\.parquet)"
    r"|(?P<raw>raw_(?:entities|relationships)\.parquet)"
    r"|(?P<graph>graph\.graphml)"
    r"|(?P<context>context\.json)"
    # The steps of version 0 and 1, and their tables in a folder that was upgraded
    r"|(?P<earlier>(?:create_(?:base|final|summarized)|join_text_units_to)_\w+\.(?:parquet|json|csv)"
    r"|base_(?:entity_nodes|relationship_edges|communities|text_units)\.parquet"
    r"|(?:merged|summarized|clustered|embedded)_graph(?:\.[0-9]+)?\.graphml"
    r"|(?:raw_extracted_entities|top_level_nodes)\.json)"
)
_FINAL = re.compile(
    r"create_final_(?:entities|relationships|text_units|documents|covariates|communities|community_reports"
    r"|nodes)\.parquet"
)
UPDATE = re.compile(r"[0-9]{8}-[0-9]{6}/(?:previous|delta)/(?:[^/]+\.parquet|graph\.graphml|context\.json)")
# Before version 3 more could be embedded, and each row had its text.
_VECTOR_TABLE = re.compile(
    r"(?:default-(?:entity|relationship|document|community|text_unit)-\w+|entity_description_embeddings)\.lance"
)
_NODE = re.compile(r'<node id="([^"]*)"')


def snapshots_in(output: Path) -> Callable[[str], object]:
    is_upgraded = (output / "entities.parquet").exists()
    return lambda key: _SNAPSHOT.fullmatch(key) and (is_upgraded or not _FINAL.fullmatch(key))


def vectors_besides(searched: Collection[str]) -> Callable[[str], object]:
    return lambda key: (table := key.partition("/")[0]) not in searched and _VECTOR_TABLE.fullmatch(table)


def snapshot_leftovers(files: FileTable, traces: Traces) -> Iterator[Leftover]:
    """Vectors cannot be searched for a text, and a forget always changes some."""
    groups = _grouped(files, lambda key: (match := _SNAPSHOT.fullmatch(key)) and match.lastgroup)
    yield from map(Leftover, groups.pop("vectors", ()))
    touched = {name_of(name) for names in traces.touched for name in names}
    for key in groups.get("graph", ()):  # it has names and weights, and no sources
        nodes = _NODE.findall((files.content(key) or b"").decode(errors="replace"))
        if not touched.isdisjoint(name_of(html.unescape(node)) for node in nodes):
            yield from map(Leftover, groups.pop("graph"))
    yield from _holding(files, groups, traces)


def update_leftovers(files: FileTable, traces: Traces) -> Iterator[Leftover]:
    return _holding(files, _grouped(files, lambda key: key.rpartition("/")[0]), traces)


def _grouped(files: FileTable, group: Callable[[str], object]) -> dict[object, list[str]]:
    groups = defaultdict(list)
    for key in files.scan():
        groups[group(key)].append(key)
    return groups


def _holding(files: FileTable, groups: dict[object, list[str]], traces: Traces) -> Iterator[Leftover]:
    # An earlier version of a document has another id and other words, and the same file name.
    titles = {name for source in traces.forgotten.sources if source.goes for name in source.files}
    cells = {("documents", "title"): titles, ("reports", "full_content"): set(traces.forgotten.old_texts)}
    for keys in groups.values():
        likely_first = sorted(keys, key=lambda key: "documents" not in key)
        if any(_holds(files.root / key, traces, cells) for key in likely_first):
            yield from map(Leftover, keys)


def _holds(path: Path, traces: Traces, cells: Mapping[tuple[str, str], set[str]]) -> bool:
    """`cells` are whole values, by table and column. A file that cannot be read may hold anything."""
    if path.suffix != ".parquet":
        return traces.has_passage(path.read_text(encoding="utf-8", errors="replace"))
    try:
        with path.open("rb") as file:
            stored = pq.ParquetFile(file)
            columns = [field.name for field in stored.schema_arrow if "string" in str(field.type)]
            for page in stored.iter_batches(1_000, columns=columns):
                for (table, name), values in cells.items():
                    if table in path.name and name in columns and not values.isdisjoint(_texts(page[name])):
                        return True
                if any(traces.has_passage("\n".join(_texts(column))) for column in page.columns):
                    return True
    except (pa.ArrowException, OSError):
        return True
    return False


def _texts(column: Any) -> Iterator[str]:
    while pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        column = column.flatten()
    return map(str, column.drop_null().to_pylist())
