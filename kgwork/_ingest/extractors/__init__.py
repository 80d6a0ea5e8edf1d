"""What finds entities and facts in a document's text."""
