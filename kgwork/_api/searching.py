"""search, and keeping the index and the graph's file in step with the graph."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Annotated, TypeAlias

import numpy as np
from msgspec import Meta

from kgwork._api.arguments import checked
from kgwork._api.reading import Scope, read_to_look
from kgwork._base.deferred import pd
from kgwork._base.errors import KgworkError, counted, listing
from kgwork._base.files import command_line
from kgwork._frameworks.connect import is_folder, open_graph
from kgwork._frameworks.load import require_no_import
from kgwork._graph.connect import locate
from kgwork._graph.store import GIVEN, LABELS, Store, Vector
from kgwork._profiles.detect import is_in_own_schema, load_profile, require_own_schema
from kgwork._provenance.contributions import DOCUMENT, was_committed_to
from kgwork._runs.folder import StrPath
from kgwork._runs.settings import read_settings
from kgwork._search.by_role import find_by_role
from kgwork._search.hits import MOST_WORDS, Hit, find_hits, words_in
from kgwork._search.indexing import embed, should_have_index, space_of, try_to_update_index, update_index

Limit: TypeAlias = Annotated[int, Meta(ge=1, le=10_000, description="a whole number from 1 to 10,000")]

log = logging.getLogger("kgwork")


@checked
def search(
    text: str,
    graph: StrPath | None = None,
    *,
    limit: Limit = 10,
    vector: Sequence[float] | None = None,
    profile: StrPath | None = None,
    sources: StrPath | None = None,
    tenant: str | None = None,
) -> pd.DataFrame:
    """Find entities, facts, chunks and templates, best first, each with the sentence that supports it.

    A hit has all the words or, with an `embedding_model` in kgwork.toml, a like meaning. `vector` is
    compared with the embeddings that came with the input, and `text` may then be empty. Both need kgwork's
    own schema. `profile`, `sources` and `tenant` are those of `audit`.
    """
    found, notes = hits_in(graph, text, limit, vector, Scope(profile, sources, tenant))
    for note in notes:
        log.warning("%s", note)
    return pd.DataFrame([hit for _, hit in found], columns=list(Hit._fields))


@checked
def rebuild_search(graph: StrPath | None = None) -> None:
    """Make the search index afresh from the graph, which does not change."""
    model = read_settings().embedding_model
    with open_graph(graph) as store:
        require_no_import(store)
        _require_indexable(store)
        if model:
            embed(model, ["A model that fails must do so before the index is gone."])
        store.search_index().drop()
        update_index(store, model)


@checked
def hits_in(
    graph: StrPath | None, text: str, limit: Limit, vector: Sequence[float] | None, scope: Scope
) -> tuple[list[tuple[int, Hit]], list[str]]:
    """With notes on what could not be searched."""
    if vector is None and not text.strip():
        raise KgworkError("There is nothing to search for. Give some words.")
    location = locate(graph)
    with open_graph(location) as store:
        if _goes_by_index(store, scope) or (vector is not None and is_in_own_schema(store, scope.profile)):
            hits, notes = _from_index(store, location, text, limit, vector)
        elif vector is not None:
            raise KgworkError(
                "This graph has no search index, so it is searched by words. Leave out `vector`."
            )
        else:
            rules, texts, notes = read_to_look(store, location, scope)
            hits = find_by_role(store, rules, texts, text, limit)
            if rules.snapshot.profile.is_own_schema:
                notes.append(
                    f"Templates, tags and meaning need an index. Make one with `{_rebuild(location)}`."
                )
            elif read_settings().embedding_model:
                notes.append("Only the words were searched, since this graph has no search index.")
    if len(words_in(text)) > MOST_WORDS:
        notes.append(f"Only the first {MOST_WORDS} words were searched for.")
    return hits, notes


def _goes_by_index(store: Store, scope: Scope) -> bool:
    if scope.sources or scope.tenant is not None or not should_have_index(store):
        return False
    return not scope.profile or load_profile(scope.profile).is_own_schema


def _rebuild(location: str) -> str:
    return command_line("kgwork", "search", "--rebuild", "--graph", location)


def _from_index(
    store: Store, location: str, text: str, limit: int, vector: Sequence[float] | None
) -> tuple[list[tuple[int, Hit]], list[str]]:
    vectors, notes = {} if vector is None else {GIVEN: _as_vector(vector)}, []
    model = read_settings().embedding_model
    rebuild = _rebuild(location)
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
    if unsearched := [] if was_committed_to(store) else sorted(store.vocabulary()[0] - {*LABELS, DOCUMENT}):
        notes.append(f"Search does not know these labels, so hits may be missing: {listing(unsearched)}.")
    return find_hits(store, text, vectors, limit), notes


def keep_index_in_step(graph: str) -> None:
    """After a change: clear the file of what was removed, and index what waits if the graph is searched."""
    if is_folder(graph):
        return
    scrub_graph(graph)
    with open_graph(graph) as store:
        if should_have_index(store):
            try_to_update_index(store, read_settings().embedding_model)


def _require_indexable(store: Store) -> None:
    """A framework's database gets no index of ours."""
    if was_committed_to(store):
        return
    unneeded = "it is searched without an index. Leave out --rebuild"
    require_own_schema(store, unneeded)
    labels = store.vocabulary()[0]
    if labels and labels.isdisjoint(LABELS):
        raise KgworkError(f"This graph has no node labelled {' or '.join(LABELS)}, and {unneeded}.")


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
