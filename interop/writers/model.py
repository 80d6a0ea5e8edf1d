"""What stands in for the language model and the embedding model."""

import hashlib

from interop.corpus import DOCUMENTS, SEPARATOR, Chunk

DIMENSIONS = 16


def extract(prompt: str) -> Chunk:
    """All that the corpus's chunks quoted in the prompt state, as one chunk."""
    quoted = [chunk for chunks in DOCUMENTS.values() for chunk in chunks if chunk.text in prompt]
    entities = dict.fromkeys(name for chunk in quoted for name in chunk.entities)
    text = SEPARATOR.join(chunk.text for chunk in quoted)
    return Chunk(text, list(entities), [fact for chunk in quoted for fact in chunk.facts])


def embed(text: str) -> list[float]:
    """Equal texts get equal vectors. No component is negative, so any two are near enough to be retrieved."""
    return [(1 + byte) / 256 for byte in hashlib.sha256(text.encode()).digest()[:DIMENSIONS]]
