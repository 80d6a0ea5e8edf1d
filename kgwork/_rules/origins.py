"""What a person calls the documents behind a source, by the names that `--forget` takes."""

from collections import defaultdict
from typing import NamedTuple

from kgwork._rules.forget_names import handle, names_of
from kgwork._rules.protocol import Rules


class Origin(NamedTuple):
    key: str
    name: str


class Origins:
    def __init__(self, rules: Rules) -> None:
        self.snapshot = snapshot = rules.snapshot
        self._documents: dict[int, set[int]] = defaultdict(set)  # by chunk
        for holder, is_fact, source, _ in rules.source_references():
            is_of_chunk = not is_fact and snapshot.roles[holder] == "chunk"
            if is_of_chunk and isinstance(source, int) and snapshot.roles[source] == "document":
                self._documents[holder].add(source)

    def of(self, source: int) -> list[Origin]:
        """A chunk without a document stands for the file that it records, or else for itself."""
        snapshot = self.snapshot
        nodes = sorted(self._documents.get(source, [source]))
        if snapshot.roles[nodes[0]] == "chunk" and (files := sorted(names_of(snapshot, source))):
            return [Origin(*[max(files, key=len)] * 2)]
        return [Origin(handle(snapshot, node), snapshot.names[node]) for node in nodes]
