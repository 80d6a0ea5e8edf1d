"""The nodes that remember which folder a graph was imported from, and what has been forgotten since."""

import contextlib
from collections.abc import Iterable

import msgspec

from kgwork._base.errors import KgworkError, counted
from kgwork._graph.model import Node, Subgraph
from kgwork._graph.values import Properties

ORIGIN = "__Folder__"
FORGET = "__Forget__"
ENTITY_LEVEL = "__EntityLevel__"  # in old GraphRAG, a row for each entity at each level of communities
OF_ENTITY = "__entity_row__"
FORMAT_PROPERTY = "__format__"
WHOLE_PROPERTY = "__origin__"
_VERSION = 1
_FRAMEWORKS = {"graphrag": "GraphRAG", "lightrag": "LightRAG"}


class Origin(msgspec.Struct):
    format: str
    import_id: str  # drawn anew each time, so that two imports of one folder cannot overwrite each other
    digests: dict[str, str]  # of the store files, by name
    other_files: list[str]
    folder: str = ""  # kgwork 0.1 did not record it


class Forget(msgspec.Struct, frozen=True, order=True):
    """How an export finds a forget's run. It holds no text, nor the run's name, which may have some."""

    started: str  # the run's, which is to the microsecond
    runs: str  # the folder that had the run
    entities: bool = False  # whether it forgets any by name


def origin_node(number: int, origin: Origin) -> Node:
    whole = msgspec.json.encode(origin).decode()
    return Node(
        number, (ORIGIN,), {"__version__": _VERSION, FORMAT_PROPERTY: origin.format, WHOLE_PROPERTY: whole}
    )


def origin_of(graph: Subgraph, format: str) -> Origin:
    found = [node.properties for node in graph.nodes if ORIGIN in node.labels]
    if len(found) != 1:
        raise KgworkError(
            f"This graph was not imported from a {_FRAMEWORKS[format]} folder. Export it with --format apoc."
        )
    if found[0].get("__version__") != _VERSION:
        raise KgworkError("This graph was imported by another version of kgwork. Export it with that one.")
    try:
        origin = msgspec.json.decode(found[0].get(WHOLE_PROPERTY, ""), type=Origin)
    except (msgspec.DecodeError, TypeError) as error:
        raise KgworkError(f"The {ORIGIN} node was edited. Restore it, or use --format apoc.") from error
    if origin.format != format:
        raise KgworkError(
            f"This graph was imported from a {origin.format} folder. "
            f"Export it with --format {origin.format}, or apoc."
        )
    return origin


def forget_properties(forget: Forget) -> Properties:
    return {"id": forget.started, "runs": forget.runs, "entities": forget.entities}


def forgets_in(nodes: Iterable[Node]) -> list[Forget]:
    """Those that are in force, the oldest first."""
    found = (node.properties for node in nodes if FORGET in node.labels)
    forgets = (Forget(str(own.get("id")), str(own.get("runs")), bool(own.get("entities"))) for own in found)
    return sorted(forgets)


def origin_among(nodes: Iterable[Properties]) -> Origin | None:
    for properties in nodes:
        with contextlib.suppress(KeyError, TypeError, msgspec.DecodeError):
            return msgspec.json.decode(properties[WHOLE_PROPERTY], type=Origin)
    return None


def imported_files(nodes: Iterable[Properties]) -> set[str]:
    """The names in the folder that these nodes were imported from, if one of them says."""
    origin = origin_among(nodes)
    return {*origin.digests, *origin.other_files} if origin else set()


def left_out(graph: Subgraph, labels: set[str], facts: int, format: str) -> list[str]:
    """A note on what the folder has no place for, if it holds the nodes of `labels` and so many facts."""
    placed = {ORIGIN, FORGET, *labels}
    nodes = sum(placed.isdisjoint(node.labels) for node in graph.nodes)
    relationships = len(graph.relationships) - facts
    if not nodes and not relationships:
        return []
    return [
        f"Left out {counted(nodes, 'node')} and {counted(relationships, 'relationship')} "
        f"of kinds that {_FRAMEWORKS[format]} does not have. --format apoc writes them."
    ]
