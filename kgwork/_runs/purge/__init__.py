"""Take text out of runs: all of one run's, and a forget's out of the other runs of its graph."""
