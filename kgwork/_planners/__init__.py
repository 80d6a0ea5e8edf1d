"""From a snapshot to its repairs."""
