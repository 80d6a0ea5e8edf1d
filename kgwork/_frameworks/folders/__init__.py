"""A framework's folder: which one a path names, and how its files are read and replaced."""
