"""Profiles: what the labels and properties of a graph mean."""
