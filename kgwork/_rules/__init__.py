"""How references are judged and repaired."""
