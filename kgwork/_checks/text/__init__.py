"""How names, facts and descriptions are compared with the text that they cite."""
