"""From an extraction result to a version of its source. No store is needed for that."""
