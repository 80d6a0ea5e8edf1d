"""What a framework keeps beside its graph: vectors, key-value rows, and their upkeep."""
