"""From a corpus of documents to extraction results."""
