"""search, and keeping the index and the graph's file in step with the graph."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from msgspec import Meta, structs

from kgwork._api.arguments import checked
from kgwork._api.reading import Scope, read_to_look
from kgwork._base.deferred import pd
from kgwork._base.errors import KgworkError, Stopped
from kgwork._base.files import stamp_of
from kgwork._frameworks.connect import is_folder, open_graph
from kgwork._frameworks.load import require_no_import
from kgwork._graph.connect import locate
from kgwork._graph.store import GIVEN, Store, Vector
from kgwork._profiles.detect import is_in_own_schema, is_shared_with_a_framework, load_profile
from kgwork._provenance.contributions import was_committed_to
from kgwork._runs.folder import StrPath
from kgwork._runs.settings import read_settings
from kgwork._search.catalog import Catalog, pages_of
from kgwork._search.hits import COLUMNS, Hit, hits_for
from kgwork._search.indexing import (
    current_words,
    embed,
    may_have_index,
    space_of,
    update_index,
)
from kgwork._search.parts import Parts, Whole
from kgwork._search.query import terms_in, words_asked
from kgwork._search.ranking import by_words, with_meaning

_BY_WORDS = "kgwork did not write this graph, so it is searched only by words."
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

    A hit has all the words in some form or, with an `embedding_model` in kgwork.toml, a like meaning.
    `vector` is compared with the embeddings that came with the input, and `text` may then be empty. Both need
    a graph that kgwork wrote. `profile`, `sources` and `tenant` are those of `audit`.
    """
    hits, _, notes = Searcher(graph, Scope(profile, sources, tenant)).find(text, limit, vector)
    for note in notes:
        log.warning("%s", note)
    return pd.DataFrame([hit[: len(COLUMNS)] for hit in hits], columns=COLUMNS)


@checked
def rebuild_search(graph: StrPath | None = None) -> None:
    """Make the search index afresh from the graph, which does not change."""
    model = read_settings().embedding_model
    with open_graph(graph) as store:
        require_no_import(store)
        if not may_have_index(store):
            raise KgworkError(
                "kgwork did not write this graph, so it is searched without an index. Leave out --rebuild."
            )
        if model:
            embed(model, ["A model that fails must do so before the index is gone."])
        store.search_index().drop()
        store.word_index().drop()
        update_index(store, model)


class Results(NamedTuple):
    hits: list[Hit]
    counts: Counter[str]  # of all that was found, by kind
    notes: list[str]  # on what could not be searched


class _Query(NamedTuple):
    text: str
    limit: int
    vectors: dict[str, Vector]
    kinds: Collection[str]


class Searcher:
    """Of a graph that kgwork wrote, it reads what the index finds.

    Any other it reads whole at its first search, and again only after someone has written to it.
    """

    def __init__(self, graph: StrPath | None, scope: Scope) -> None:
        self._location, self._scope = locate(graph), scope
        self._read: tuple[object, Catalog, list[str]] | None = None
        self._indexed: object = None

    def find(
        self, text: str, limit: int, vector: Sequence[float] | None = None, kinds: Collection[str] = ()
    ) -> Results:
        _require_query(text, limit, vector)
        with open_graph(self._location) as store:
            require_no_import(store)
            vectors, lacking = self._vectors(store, text, vector)
            query = _Query(text, limit, vectors, kinds)
            try:
                if parts := self._parts(store):
                    return Results(*_search(store, parts, query), lacking)
            except Stopped:
                raise
            except KgworkError as error:  # the index is damaged, or someone has just dropped it
                lacking.append(f"The whole graph was read, since its index failed. {error}")
            catalog, notes = self._catalog(store)
            return Results(*_search(store, Whole(catalog), query), [*notes, *lacking])

    def _parts(self, store: Store) -> Parts | None:
        """The index has what the built-in profile searches. A framework's part is told apart by a scan."""
        named, sources, tenant = self._scope
        if sources or tenant is not None or is_folder(self._location):
            return None
        links, asked = load_profile("links"), named or read_settings(self._location).profile
        profile = load_profile(asked) if asked else links
        is_usual = structs.replace(profile, name=links.name, protect=links.protect) == links
        if not is_usual and (named or profile.is_own_schema):
            return None
        index = current_words(store)
        return Parts(store, index, links) if index and not is_shared_with_a_framework(store, index) else None

    def _catalog(self, store: Store) -> tuple[Catalog, list[str]]:
        sources = Path(self._scope.sources).glob("**/kv_store_*.json") if self._scope.sources else ()
        revision = store.revision(), {path: stamp_of(path) for path in sources if "cache" not in path.name}
        if not self._read or self._read[0] != revision:
            self._read = None  # two would take twice the memory
            rules, texts, notes = read_to_look(store, self._location, self._scope_in(store))
            if others := sorted(set(rules.snapshot.left_out.values())):
                notes.append(f"A part of this graph is searched only with --profile {' or '.join(others)}.")
            self._read = revision, Catalog(pages_of(store, rules.snapshot.profile), rules, texts), notes
        return self._read[1:]

    def _scope_in(self, store: Store) -> Scope:
        """What was committed is searched as that, whatever else the database holds."""
        scope = self._scope
        if scope != Scope() or not was_committed_to(store):
            return scope
        return scope if is_in_own_schema(store, read_settings(self._location).profile) else Scope("links")

    def _vectors(
        self, store: Store, text: str, vector: Sequence[float] | None
    ) -> tuple[dict[str, Vector], list[str]]:
        """The query in each space, with notes. It brings the index into step for them."""
        vectors, notes = {} if vector is None else {GIVEN: _as_vector(vector)}, []
        model = read_settings().embedding_model if text.strip() else None
        if (vectors or model) and not may_have_index(store):
            if vectors:
                raise KgworkError(f"{_BY_WORDS} Leave out `vector`.")
            return {}, [_BY_WORDS]
        if model:
            try:
                vectors[space_of(model)] = embed(model, [text])[0]
            except KgworkError as error:
                model, notes = None, [f"Only the words were searched. {error}"]
        if vectors and self._indexed != (store.revision(), model):
            try:
                update_index(store, model)
                self._indexed = store.revision(), model
            except Stopped:
                raise
            except KgworkError as error:  # such as for an account that may only read
                notes.append(f"Hits by meaning may be missing, since the index is not up to date. {error}")
        return vectors if vectors and store.search_index().exists() else {}, notes


def _search(store: Store, graph: Parts | Whole, query: _Query) -> tuple[list[Hit], Counter[str]]:
    text, limit, vectors, kinds = query
    words = words_asked(text)
    catalog = graph.having(words)
    found = by_words(catalog, text, terms_in(text, catalog.vocabulary))
    if vectors:
        found = with_meaning(found, graph.of_nodes, store.search_index(), vectors, limit)
    found = [own for own in found if not kinds or own.entry.role in kinds]
    counts, best = Counter(own.entry.role for own in found), found[:limit]
    if not best:
        return [], counts
    catalog = graph.with_sources([own.entry.element for own in best])
    best = [own for own in best if catalog.has(own.entry)]  # a writer may have come between the readings
    return hits_for(store, catalog, best, terms_in(text, catalog.vocabulary.union(words))), counts


@checked
def _require_query(text: str, limit: Limit, vector: Sequence[float] | None) -> None:
    if vector is None and not text.strip():
        raise KgworkError("There is nothing to search for. Give some words.")


def _as_vector(values: Sequence[float]) -> Vector:
    try:
        vector = np.asarray(values, np.float32)
    except (TypeError, ValueError):
        vector = np.zeros(0, np.float32)
    if vector.ndim != 1 or not vector.any() or not np.isfinite(vector).all():
        raise KgworkError("vector must be a list of finite numbers that are not all 0.")
    return vector
