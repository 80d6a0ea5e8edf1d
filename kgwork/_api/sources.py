"""The sources of a graph, and hiding one."""

from __future__ import annotations

import difflib
import logging
from collections import Counter, defaultdict
from typing import Any

from kgwork._api.arguments import checked
from kgwork._api.reading import Scope, read_to_look
from kgwork._base.deferred import pd
from kgwork._base.errors import KgworkError, counted, listing
from kgwork._commit.input.notes import COUNTERS
from kgwork._frameworks.connect import open_graph
from kgwork._graph.connect import locate, written_as
from kgwork._graph.model import Node, Projection
from kgwork._graph.store import Store, Transaction
from kgwork._graph.values import plain
from kgwork._profiles.detect import is_in_own_schema, require_own_schema
from kgwork._provenance.contributions import COMMITTED, DOCUMENT, ENABLED, is_disabled, was_committed_to
from kgwork._rules.origins import Origin, Origins
from kgwork._runs.folder import StrPath
from kgwork._runs.notify import notify
from kgwork._runs.settings import read_settings
from kgwork._snapshot.columns import ids

_TEXTS = ("id", "name", "type", "ingested_at")
_FIGURES = (
    *(f"{what}_created" for what in ("nodes", "edges", "chunks", "templates", "citations")),
    COMMITTED,
    *COUNTERS,
)


@checked
def sources(
    graph: StrPath | None = None,
    *,
    profile: StrPath | None = None,
    sources: StrPath | None = None,
    tenant: str | None = None,
) -> pd.DataFrame:
    """A row for each source: id, name, type, ingested_at, enabled, its statistics and quality counters.

    The other arguments are those of `audit`. In another schema, the figures count what rests on a document.
    """
    location = locate(graph)
    with open_graph(location) as store:
        is_committed = was_committed_to(store) and not profile
        if is_committed or is_in_own_schema(store, profile or read_settings().profile):
            with store.read() as transaction:
                rows = [_row(node) for node in _documents(transaction)]
        else:
            rows = _rows_by_role(store, location, Scope(profile, sources, tenant))
    frame = pd.DataFrame(sorted(rows, key=lambda row: row["id"]), columns=[*_TEXTS, ENABLED, *_FIGURES])
    return frame.astype(dict.fromkeys(_FIGURES, "Int64") | {ENABLED: "bool"})


def enable_source(source: str, graph: StrPath | None = None) -> bool:
    """Show a source again, by its id or name. Returns whether it was disabled."""
    return _switch(source, graph, enabled=True)


def disable_source(source: str, graph: StrPath | None = None) -> bool:
    """Hide a source from search and exploration. Nothing is removed. Returns whether it was enabled."""
    return _switch(source, graph, enabled=False)


@checked
def _switch(source: str, graph: StrPath | None, *, enabled: bool) -> bool:
    location = locate(graph)
    with open_graph(location) as store:
        if not was_committed_to(store):
            require_own_schema(
                store, "that has no way to disable a source. To remove one, audit with --forget"
            )
        with store.read() as transaction:
            chosen = _named(source, _documents(transaction))
        with store.write() as transaction:
            locked = transaction.nodes([chosen.id])
            if not locked or locked[0].properties.get("id") != chosen.properties.get("id"):
                raise KgworkError(f"The source {source!r} has just been removed.")
            if is_disabled(locked[0].properties) != enabled:
                return False
            transaction.update_nodes({chosen.id: {ENABLED: enabled}})
    notify("enable" if enabled else "disable", written_as(location))
    return True


def _rows_by_role(store: Store, location: str, scope: Scope) -> list[dict[str, Any]]:
    rules, texts, notes = read_to_look(store, location, scope)
    for note in notes:
        logging.getLogger("kgwork").warning("%s", note)
    snapshot, counts = rules.snapshot, defaultdict[Origin, Counter[str]](Counter)
    origins = Origins(rules)
    for role in "document", "chunk":
        for source in sorted(ids(snapshot.of_role(role))):
            for origin in origins.of(source):
                counts[origin]["chunks_created"] += role == "chunk"
    for role, figure in ("entity", "nodes_created"), ("fact", "edges_created"):
        for cited in texts.sources([(role, number) for number in ids(snapshot.of_role(role))]).values():
            for origin in {origin for source in cited for origin in origins.of(source)}:
                counts[origin][figure] += 1
    return [
        {"id": key, "name": name, "type": "", "ingested_at": "", ENABLED: True}
        | {figure: own[figure] for figure in ("nodes_created", "edges_created", "chunks_created")}
        for (key, name), own in counts.items()
    ]


def _documents(transaction: Transaction) -> list[Node]:
    nodes = transaction.nodes(
        transaction.labelled(DOCUMENT), Projection(frozenset([*_TEXTS, ENABLED, *_FIGURES]))
    )
    return [node for node in nodes if "id" in node.properties]


def _row(document: Node) -> dict[str, Any]:
    values = document.properties
    texts = {name: str(plain(values.get(name, ""))) for name in _TEXTS}
    figures = {name: values[name] for name in _FIGURES if type(values.get(name)) is int}
    return texts | {ENABLED: not is_disabled(values)} | figures


def _named(given: str, documents: list[Node]) -> Node:
    """An id wins over a name."""
    for field in ("id", "name"):
        found = [document for document in documents if str(document.properties.get(field, "")) == given]
        if len(found) > 1:
            ids = listing(document.properties["id"] for document in found)
            raise KgworkError(
                f"{given!r} names {counted(len(found), 'source')}: {ids}. Give an id that is one's alone."
            )
        if found:
            return found[0]
    known = {
        str(document.properties[field])
        for document in documents
        for field in ("id", "name")
        if field in document.properties
    }
    near = [repr(name) for name in difflib.get_close_matches(given, known)]
    way_out = f"The nearest: {', '.join(near)}" if near else "`kgwork source list` shows them all"
    raise KgworkError(f"No source has the id or name {given!r}. {way_out}.")
