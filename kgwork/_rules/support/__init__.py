"""The `support` rules, for the frameworks' graphs."""
