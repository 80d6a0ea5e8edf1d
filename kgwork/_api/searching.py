"""search, and keeping the index and the graph's file in step with the graph."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Annotated, TypeAlias

import numpy as np
from msgspec import Meta

from kgwork._api.arguments import checked
from kgwork._base.deferred import pd
from kgwork._base.errors import KgworkError, counted, listing
from kgwork._base.files import command_line
from kgwork._frameworks.connect import is_folder, open_graph
from kgwork._frameworks.load import require_no_import
from kgwork._graph.connect import locate
from kgwork._graph.store import GIVEN, LABELS, Store, Vector
from kgwork._profiles.detect import require_own_schema
from kgwork._provenance.contributions import DOCUMENT, was_committed_to
from kgwork._runs.folder import StrPath
from kgwork._runs.settings import read_settings
from kgwork._search.hits import MOST_WORDS, Hit, find_hits, words_in
from kgwork._search.indexing import embed, should_have_index, space_of, try_to_update_index, update_index

Limit: TypeAlias = Annotated[int, Meta(ge=1, le=10_000, description="a whole number from 1 to 10,000")]

log = logging.getLogger("kgwork")


@checked
def search(
    text: str, graph: StrPath | None = None, *, limit: Limit = 10, vector: Sequence[float] | None = None
) -> pd.DataFrame:
    """Find entities, chunks and templates, best first, each with the sentence that supports it.

    A hit has all the words or, with an `embedding_model` in kgwork.toml, a like meaning. `vector` is
    compared with the embeddings that came with the input, and `text` may then be empty.
    """
    found, notes = hits_in(graph, text, limit, vector)
    for note in notes:
        log.warning("%s", note)
    return pd.DataFrame([hit for _, hit in found], columns=list(Hit._fields))


@checked
def rebuild_search(graph: StrPath | None = None) -> None:
    """Make the search index afresh from the graph, which does not change."""
    model = read_settings().embedding_model
    with open_graph(graph) as store:
        require_no_import(store)
        _unsearched_labels(store)
        if model:
            embed(model, ["A model that fails must do so before the index is gone."])
        store.search_index().drop()
        update_index(store, model)


@checked
def hits_in(
    graph: StrPath | None, text: str, limit: Limit, vector: Sequence[float] | None = None
) -> tuple[list[tuple[int, Hit]], list[str]]:
    """With notes on what could not be searched."""
    if vector is None and not text.strip():
        raise KgworkError("There is nothing to search for. Give some words.")
    vectors, notes = {} if vector is None else {GIVEN: _as_vector(vector)}, []
    model = read_settings().embedding_model
    rebuild = command_line("kgwork", "search", "--rebuild", "--graph", locate(graph))
    with open_graph(graph) as store:
        unsearched = _unsearched_labels(store)
        if not (index := store.search_index()).exists():
            raise KgworkError(f"This graph has no search index. Make one with `{rebuild}`.")
        if model and text.strip():
            try:
                vectors[space_of(model)] = embed(model, [text])[0]
            except KgworkError as error:
                notes.append(f"Only the words were searched. {error}")
        if waiting := index.waiting(space_of(model) if model and not notes else None):
            notes.append(
                f"Hits may be missing: the index lacks {counted(waiting, 'item')}. "
                f"`kgwork maintain` or `{rebuild}` brings it into step."
            )
        if unsearched:
            notes.append(f"Search does not know these labels, so hits may be missing: {listing(unsearched)}.")
        if len(words_in(text)) > MOST_WORDS:
            notes.append(f"Only the first {MOST_WORDS} words were searched for.")
        return find_hits(store, text, vectors, limit), notes


def keep_index_in_step(graph: str) -> None:
    """After a change: clear the file of what was removed, and index what waits if the graph is searched."""
    if is_folder(graph):
        return
    scrub_graph(graph)
    with open_graph(graph) as store:
        if should_have_index(store):
            try_to_update_index(store, read_settings().embedding_model)


def _unsearched_labels(store: Store) -> list[str]:
    """Refuses a graph in another schema, where "no hit" would be a false answer."""
    if was_committed_to(store):
        return []
    only = "search reads only the schema that `commit` and `ingest` write"
    require_own_schema(store, f"{only}. The dashboard finds its entities by name")
    labels = store.vocabulary()[0]
    if labels and labels.isdisjoint(LABELS):
        raise KgworkError(f"This graph has no node labelled {' or '.join(LABELS)}, and {only}.")
    return sorted(labels - {*LABELS, DOCUMENT})


def _as_vector(values: Sequence[float]) -> Vector:
    try:
        vector = np.asarray(values, np.float32)
    except (TypeError, ValueError):
        vector = np.zeros(0, np.float32)
    if vector.ndim != 1 or not vector.any() or not np.isfinite(vector).all():
        raise KgworkError("vector must be a list of finite numbers that are not all 0.")
    return vector


def scrub_graph(graph: str, *, always: bool = False) -> None:
    """The work that came before stands whatever goes wrong here, so a failure is a warning."""
    if "://" in graph or is_folder(graph):
        return
    try:
        with open_graph(graph) as store:
            store.scrub(always=always)
    except KgworkError as error:
        retry = "The next apply, undo, ingest, purge or round of `maintain` tries again."
        log.warning("Removed text may still be in the file %s. %s %s", graph, error, retry)
