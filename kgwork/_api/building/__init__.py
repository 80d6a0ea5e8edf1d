"""The functions that build a graph: extract, commit and ingest."""
