"""Bring the search index into step with the graph, with a local embedding model if one is set."""

import logging
import os
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from kgwork._base.errors import KgworkError, Stopped
from kgwork._base.files import in_words
from kgwork._base.progress import progress
from kgwork._base.stop import checkpoint
from kgwork._graph.model import Probe
from kgwork._graph.store import TEXT, Store, Vector, text_of
from kgwork._graph.values import digest
from kgwork._graph.words import WordIndex
from kgwork._provenance.contributions import COMMITTED, DOCUMENT, VERSION, was_committed_to

_TEXTS_AT_ONCE = 64  # few enough for `maintain` to stop soon
_WEIGHTS = "onnx/model.onnx"
_FILES = [_WEIGHTS, "config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"]

log = logging.getLogger("kgwork")


def update_index(store: Store, model: str | None, among: Collection[int] | None = None) -> None:
    """`among` holds the model's work to these nodes. The others go on waiting."""
    index = store.search_index()
    index.create()
    index.catch_up()
    store.word_index().update()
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
    """A graph that was committed to should, even if making it failed."""
    return store.search_index().exists() or was_committed_to(store)


def may_have_index(store: Store) -> bool:
    """Only a graph that kgwork wrote may. It may have been exported and imported since."""
    return should_have_index(store) or _has_committed_source(store)


def current_words(store: Store) -> WordIndex | None:
    """None if kgwork did not write the graph, or if it has no index that can be brought up to date."""
    if not (was_committed_to(store) or _has_committed_source(store)):
        return None
    index = store.word_index()
    try:
        index.update(in_haste=True)
    except Stopped:
        raise
    except KgworkError as error:  # such as for an account that may only read
        log.debug("The index of words cannot be brought up to date. %s", error)
    return index if index.is_complete() else None


def _has_committed_source(store: Store) -> bool:
    with store.read() as transaction:
        return transaction.exists(Probe(DOCUMENT, (COMMITTED, VERSION)))


def space_of(model: str) -> str:
    return digest(model)[:8]


def embed(model: str, texts: Sequence[str]) -> list[Vector]:
    return [np.asarray(vector, np.float32) for vector in _loaded(model).embed(texts)]


@cache
def _loaded(model: str) -> Any:
    """`model` is a folder, or a repository on Hugging Face."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType
    except ImportError as error:
        raise KgworkError(
            "`embedding_model` needs an extra. In kgwork's folder, run: pip install '.[embeddings]'"
        ) from error
    name = f"kgwork/{space_of(model)}"
    try:
        folder = model if Path(model).is_dir() else _downloaded(model)
        if all(supported["model"] != name for supported in TextEmbedding.list_supported_models()):
            TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=model), 0, _WEIGHTS)
        return TextEmbedding(name, specific_model_path=folder)
    except Exception as error:  # the hub, the tokenizer and the runtime each have their own
        raise KgworkError(
            f"The model {model} cannot be loaded ({type(error).__name__}). "
            f"`embedding_model` must name a folder or a Hugging Face repository that has {_WEIGHTS}."
        ) from error


def _downloaded(repository: str) -> str:
    """Once it is here, the network is not asked again."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    cached = [try_to_load_from_cache(repository, name) for name in _FILES]
    if all(isinstance(path, str) for path in cached):
        return str(Path(str(cached[-1])).parent)
    return str(snapshot_download(repository, allow_patterns=_FILES))
