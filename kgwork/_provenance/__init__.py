"""Profiles, and how references are read and pruned."""
