"""LightRAG's stores as companions: JSON files, FAISS and PostgreSQL."""
