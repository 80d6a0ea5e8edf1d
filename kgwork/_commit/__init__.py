"""From extraction results to templates, entities, facts and citations."""
