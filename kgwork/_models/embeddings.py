"""An embedding service that speaks OpenAI's protocol."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from kgwork._base.errors import KgworkError
from kgwork._base.progress import progress
from kgwork._models.client import Client, Endpoint, ServiceError, require_plain_url

TOKEN = "KGWORK_EMBEDDING_TOKEN"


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
    service: EmbeddingService, environment: Mapping[str, str], texts: Sequence[str]
) -> list[NDArray[np.float32]]:
    token = environment.get(TOKEN, "").strip()
    endpoint = Endpoint("The embedding service", service.url, TOKEN, token, service.timeout, "`timeout`")
    vectors: list[NDArray[np.float32]] = []
    try:
        with closing(Client(endpoint)) as client, progress("Embedding", len(texts), "texts") as bar:
            for first in range(0, len(texts), service.texts_per_request):
                page = [text or " " for text in texts[first : first + service.texts_per_request]]
                vectors += list(_vectors(client, service, page))
                bar.update(len(page))
    except ServiceError as error:
        raise KgworkError(f"{error} Check [embedding_service] in kgwork.toml, and try again.") from None
    return vectors


def _vectors(client: Client, service: EmbeddingService, texts: list[str]) -> NDArray[np.float32]:
    length = {"dimensions": service.dimensions} if service.dimensions else {}
    body = client.embeddings(model=service.model, input=texts, encoding_format="float", **length)
    try:
        rows = sorted(msgspec.json.decode(body, type=_Rows).data, key=lambda row: row.index or 0)
        found = np.array([row.embedding for row in rows], np.float32)
    except (msgspec.DecodeError, RecursionError, ValueError):
        raise ServiceError("The embedding service did not answer with vectors.") from None
    if len(found) != len(texts) or not found.size or not np.isfinite(found).all():
        raise ServiceError("The embedding service did not give one vector for each text.")
    return found
