"""How a name is taken apart, and how alike two are."""
