"""Make descriptions and reports again, from the sources that stay."""
