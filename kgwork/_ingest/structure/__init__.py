"""From blocks of text to sections, sentences and the names in them."""
