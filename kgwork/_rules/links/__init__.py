"""The `links` rules, for kgwork's own schema."""
