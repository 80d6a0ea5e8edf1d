"""The folder of a run, its state, and the settings."""
