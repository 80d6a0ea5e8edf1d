"""The HTML report and the tables behind it."""
