"""Files of each format as blocks of text."""
