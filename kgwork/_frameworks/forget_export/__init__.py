"""What the export of a forget does to the stores that an import leaves in the folder."""
