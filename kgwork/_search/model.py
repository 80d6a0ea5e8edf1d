"""A local embedding model, which the `embeddings` extra runs."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from kgwork._errors import KgworkError
from kgwork._graph.search_index import Vector
from kgwork._graph.values import digest

_WEIGHTS = "onnx/model.onnx"
_FILES = [_WEIGHTS, "config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"]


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
