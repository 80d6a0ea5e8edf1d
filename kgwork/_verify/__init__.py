"""Look for what a forget should have removed. Nothing here uses the plan's repairs or the cleaners' code."""
