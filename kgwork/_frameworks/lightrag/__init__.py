"""LightRAG's working folder."""
