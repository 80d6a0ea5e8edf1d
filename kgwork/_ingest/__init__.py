"""From documents to their structure: readers, domains, sections and the names in them."""
