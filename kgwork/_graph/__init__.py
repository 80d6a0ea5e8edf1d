"""Nodes, relationships and the two stores. Only this package holds Cypher or SQL."""
