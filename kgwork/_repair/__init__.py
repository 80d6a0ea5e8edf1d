"""Plans, approvals, and the journaled way that changes reach a graph."""
