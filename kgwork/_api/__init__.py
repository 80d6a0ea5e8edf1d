"""The functions that `kgwork` exports, and the run folder."""
