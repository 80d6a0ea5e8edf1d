"""The steps of a forget that only kgwork's own schema needs."""
