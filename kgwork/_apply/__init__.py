"""Apply and undo: lock, check again, write, and keep the journal."""
