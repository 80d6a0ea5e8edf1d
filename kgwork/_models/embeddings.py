"""An embedding service that speaks OpenAI's protocol."""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated
from urllib.parse import urlsplit

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from kgwork._base.errors import KgworkError
from kgwork._base.progress import progress
from kgwork._base.stop import checkpoint

TOKEN = "KGWORK_EMBEDDING_TOKEN"
_RETRIES = 6


class EmbeddingService(Struct, forbid_unknown_fields=True, frozen=True):
    url: str  # there is no default: text goes only where the user sends it
    model: Annotated[str, Meta(min_length=1)]
    dimensions: Annotated[int, Meta(ge=1)] | None = None
    texts_per_request: Annotated[int, Meta(ge=1, le=2048)] = 32

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc or parts.query:
            raise ValueError(f"`url` must be a plain http:// or https:// address. The token goes in {TOKEN}")


def embed(
    service: EmbeddingService, environment: Mapping[str, str], texts: Sequence[str]
) -> list[NDArray[np.float32]]:
    import openai  # it is slow to import

    token = environment.get(TOKEN, "").strip()
    url = service.url.rstrip("/").removesuffix("/embeddings")
    vectors: list[NDArray[np.float32]] = []
    # Left to itself, the client would send the key and the headers that are set for OpenAI to any service.
    custom = (
        line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    )
    headers: dict[str, str | openai.Omit] = {
        name: openai.omit for name in ("OpenAI-Organization", "OpenAI-Project", *custom) if name
    }
    headers["Authorization"] = f"Bearer {token or 'none'}"
    with (
        openai.OpenAI(base_url=url, api_key=token or "none", max_retries=_RETRIES) as client,
        progress("Embedding", len(texts), "texts") as bar,
    ):
        for first in range(0, len(texts), service.texts_per_request):
            checkpoint()
            page = [text or " " for text in texts[first : first + service.texts_per_request]]
            try:
                answer = client.embeddings.create(
                    model=service.model,
                    input=page,
                    encoding_format="float",
                    dimensions=service.dimensions or openai.omit,
                    extra_headers=headers,
                )
                found = np.array([row.embedding for row in sorted(answer.data, key=_index)], np.float32)
            except openai.APIStatusError as error:
                said = error.message.replace(token, "…") if token else error.message
                raise _failed(f"refused the request ({said[:200]})") from None
            except openai.APIError as error:
                raise _failed("cannot be reached") from error
            except (AttributeError, TypeError, ValueError) as error:
                raise _failed("did not answer with vectors") from error
            if found.ndim != 2 or len(found) != len(page) or not np.isfinite(found).all():
                raise _failed("did not give one vector for each text")
            vectors += list(found)
            bar.update(len(page))
    return vectors


def _index(row: object) -> int:
    return getattr(row, "index", None) or 0  # some services leave it out, and keep the order


def _failed(what: str) -> KgworkError:
    return KgworkError(
        f"The embedding service {what}. Check [embedding_service] in kgwork.toml and {TOKEN}, and try again."
    )
