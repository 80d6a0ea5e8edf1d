"""The functions that `kgwork` exports."""
