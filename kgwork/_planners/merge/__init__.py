"""Finding duplicates, and planning their merges."""
