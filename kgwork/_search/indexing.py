"""Bring the search index into step with the graph."""

import logging
from collections.abc import Collection

from kgwork._errors import Stopped
from kgwork._files import in_words
from kgwork._graph.search_index import TEXT, text_of
from kgwork._graph.store import Store
from kgwork._progress import progress
from kgwork._provenance.catalog import was_committed_to
from kgwork._search.model import embed, space_of
from kgwork._stop import checkpoint

_TEXTS_AT_ONCE = 64  # few enough for `maintain` to stop soon

log = logging.getLogger("kgwork")


def update_index(store: Store, model: str | None, among: Collection[int] | None = None) -> None:
    """`among` holds the model's work to these nodes. The others go on waiting."""
    index = store.search_index()
    index.create()
    index.catch_up()
    if model is None:
        return
    space = space_of(model)
    waiting = index.unembedded(space, among)
    with progress("Embedding", len(waiting), "items") as bar:
        for first in range(0, len(waiting), _TEXTS_AT_ONCE):
            checkpoint()
            with store.read() as transaction:
                nodes = transaction.nodes(waiting[first : first + _TEXTS_AT_ONCE], TEXT)
            texts = {node.id: text_of(node.properties) for node in nodes}
            index.set_vectors(space, texts, dict(zip(texts, embed(model, list(texts.values())), strict=True)))
            bar.update(len(nodes))


def try_to_update_index(store: Store, model: str | None, among: Collection[int] | None = None) -> bool:
    """The graph is safe whatever goes wrong here, so nothing that does may read as a failure of the work."""
    try:
        update_index(store, model, among)
    except Stopped:
        raise
    except Exception as error:
        retry = "`kgwork maintain` tries again, and `kgwork search --rebuild` starts afresh."
        log.warning("Some items wait to be indexed for search. %s %s", in_words(error), retry)
        return False
    return True


def should_have_index(store: Store) -> bool:
    """A graph that was committed to should, even if making it failed. Another gets one only on request."""
    return store.search_index().exists() or was_committed_to(store)
