"""Microsoft GraphRAG's parquet folder."""
