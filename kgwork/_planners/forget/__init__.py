"""What a forget adds to the deletions: rebuilt text, clean caches, and the erasure of an entity."""
