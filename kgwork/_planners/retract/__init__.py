"""`audit --facts`: each fact beside its text, and the retraction of those that no source states."""
