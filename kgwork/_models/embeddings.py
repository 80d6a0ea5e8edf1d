"""An embedding service that speaks OpenAI's protocol."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from kgwork._base.errors import KgworkError
from kgwork._base.progress import progress
from kgwork._models.answers import Answer, drop_answers, keep_answer, kept_answer, key_of
from kgwork._models.client import Client, Endpoint, ServiceError, require_plain_url, sendable

TOKEN = "KGWORK_EMBEDDING_TOKEN"
_VECTORS = "vectors"  # in the cache of answers


class EmbeddingService(Struct, forbid_unknown_fields=True, frozen=True):
    url: str  # there is no default: text goes only where the user sends it
    model: Annotated[str, Meta(min_length=1)]
    dimensions: Annotated[int, Meta(ge=1)] | None = None
    texts_per_request: Annotated[int, Meta(ge=1, le=2048)] = 32
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = 300

    def __post_init__(self) -> None:
        require_plain_url(self.url, TOKEN)


class _Row(Struct):
    embedding: list[float]
    index: int | None = None  # some services leave it out, and keep the order


class _Rows(Struct):
    data: list[_Row]


def embed(
    service: EmbeddingService, environment: Mapping[str, str], cache: Path, texts: Sequence[str]
) -> list[NDArray[np.float32]]:
    """Each request's vectors are kept in the `cache` of answers until all have come."""
    token = environment.get(TOKEN, "").strip()
    endpoint = Endpoint("The embedding service", service.url, TOKEN, token, service.timeout, "`timeout`")
    size, folder = service.texts_per_request, cache / _VECTORS
    pages = [[sendable(text) or " " for text in texts[n : n + size]] for n in range(0, len(texts), size)]
    keys = [key_of(service.url, service.model, service.dimensions, page) for page in pages]
    vectors: list[NDArray[np.float32]] = []
    try:
        with (
            contextlib.closing(Client(endpoint)) as client,
            progress("Embedding", len(texts), "texts") as bar,
        ):
            for key, page in zip(keys, pages, strict=True):
                kept = kept_answer(folder, key, _Rows)
                rows = kept.value if kept else _rows(client, service, page)
                vectors += list(_vectors(rows, len(page)))
                if not kept and len(vectors) < len(texts):
                    with contextlib.suppress(OSError):  # an apply does not depend on the reports folder
                        keep_answer(folder, key, Answer(rows, service.model))
                bar.update(len(page))
    except ServiceError as error:
        raise KgworkError(f"{error} Check [embedding_service] in kgwork.toml, and try again.") from None
    drop_answers(folder, keys)
    return vectors


def _rows(client: Client, service: EmbeddingService, texts: list[str]) -> _Rows:
    length = {"dimensions": service.dimensions} if service.dimensions else {}
    body = client.embeddings(model=service.model, input=texts, encoding_format="float", **length)
    try:
        return msgspec.json.decode(body, type=_Rows)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        raise ServiceError("The embedding service did not answer with vectors.") from None


def _vectors(rows: _Rows, count: int) -> NDArray[np.float32]:
    with contextlib.suppress(ValueError):  # of unequal lengths
        found = np.array(
            [row.embedding for row in sorted(rows.data, key=lambda row: row.index or 0)], np.float32
        )
        if len(found) == count and found.size and np.isfinite(found).all():
            return found
    raise ServiceError("The embedding service did not give one vector for each text.")
