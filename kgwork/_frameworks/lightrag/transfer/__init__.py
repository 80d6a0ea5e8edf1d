"""The import of a LightRAG working folder, and its export."""
