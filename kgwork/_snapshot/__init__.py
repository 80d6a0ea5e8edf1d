"""What one audit reads of a graph."""
