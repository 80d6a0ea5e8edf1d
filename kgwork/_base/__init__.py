"""Errors, files, progress and stopping. Nothing here knows of graphs."""
