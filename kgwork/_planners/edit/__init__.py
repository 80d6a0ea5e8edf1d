"""The edits that a person wrote: reading them, and planning them as repairs."""
