"""Vectors that were made of a text which the forget has rewritten, and that it did not replace.

The journal cannot show them, so they are noted while the graph is read.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from kgwork._verify.records import Record

_EMBEDDED_BY_ID = frozenset(["description", "text", "full_content"])  # in GraphRAG's tables


@dataclass
class Rewritten:
    fields: dict[frozenset[str], set[str]] = field(default_factory=dict)  # by the keys of an element
    rows: set[str] = field(default_factory=set)  # the keys of those that have a vector of such a text
    inside: dict[str, set[str]] = field(default_factory=dict)  # what each vector in the graph is made of

    def vectors_in(self, record: Record) -> Iterator[Any]:
        """The graph must come before the tables, whose rows may go by an element's `id`."""
        if record.setting == "row":
            yield from record.vectors if record.names[0] in self.rows else ()
        elif fields := record.properties and self.fields.get(frozenset(record.names)):
            if fields & _EMBEDDED_BY_ID and "id" in record.properties:
                self.rows.add(str(record.properties["id"]))
            for name, made_of in self.inside.items():
                if fields & made_of and isinstance(record.properties.get(name), list):
                    yield record.properties[name]
