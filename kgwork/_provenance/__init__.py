"""References, and what each committed source gave the graph."""
