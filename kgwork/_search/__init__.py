"""Embeddings, indexing, and hits with the sentences that support them."""
