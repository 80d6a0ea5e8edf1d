"""The pictures of a graph, which Cytoscape.js draws."""
