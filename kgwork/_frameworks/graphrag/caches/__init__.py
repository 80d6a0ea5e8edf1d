"""GraphRAG's cache, copies and logs, and what a forget takes out of them."""
