"""The steps by which `draft` guesses a profile from a graph."""
