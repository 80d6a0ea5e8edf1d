"""Notebooks and widgets."""
