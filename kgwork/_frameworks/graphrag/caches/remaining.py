"""What GraphRAG's tables say of all that a forget leaves alone. It is the same before and after the apply."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from kgwork._frameworks.companions.forgotten import Forgotten, ForgottenSource, Names
from kgwork._frameworks.graphrag import tables
from kgwork._frameworks.graphrag.caches.answers import name_of


class Remaining:
    def __init__(self, output: Path, forgotten: Forgotten) -> None:
        self.forgotten, self._paths = forgotten, tables.table_paths(output)
        self.mentions = forgotten.mentions()

    @cached_property
    def texts(self) -> dict[str, str]:
        """Of the text units that do not go, by id. One that loses sentences has them still."""
        chunks = {source.key: source for source in self.forgotten.sources if source.role == "chunk"}
        documents = {s.key for s in self.forgotten.sources if s.role == "document" and s.goes}
        texts = {key: source.text for key, source in chunks.items() if not source.goes}
        for row in self._rows("text_units", "id", "text", "document_id", "document_ids"):
            # An id is a hash of the text, so another document may have the same unit.
            own = row.get("document_ids") or [row.get("document_id")]
            if row["id"] not in chunks or (documents and documents.isdisjoint(own) and all(own)):
                texts.setdefault(row["id"], row.get("text") or "")
        return texts

    @cached_property
    def losing(self) -> dict[str, ForgottenSource]:
        """The text units that go, or that lose sentences."""
        chunks = (source for source in self.forgotten.sources if source.role == "chunk")
        return {source.key: source for source in chunks if not (source.goes and source.key in self.texts)}

    @cached_property
    def citations(self) -> dict[str, Counter[Names]]:
        """By text unit, how often each entity and fact cites it: once for each line of its extraction."""
        cited: dict[str, list[Names]] = defaultdict(list)
        for item, row in self._items:
            if not (self.forgotten.names and any(map(self.mentions, item))):
                for key in row["text_unit_ids"] or ():
                    cited[key].append(item)
        return {key: Counter(items) for key, items in cited.items() if key in self.texts}

    @cached_property
    def touched(self) -> set[Names]:
        stated = (names for source in self.forgotten.sources for names in source.stated)
        return {self.item(tuple(map(name_of, names))) for names in (*self.forgotten.touched, *stated)}

    @cached_property
    def untouched(self) -> list[dict[str, Any]]:
        """The rows of the entities and facts whose descriptions stay."""
        going, old = {key for key, s in self.losing.items() if s.goes}, set(self.forgotten.old_texts)
        return [
            row
            for item, row in self._items
            if item not in self.touched
            and going.isdisjoint(row["text_unit_ids"] or ())
            and row.get("description") not in old
        ]

    @cached_property
    def reports(self) -> list[dict[str, Any]]:
        """Those that stay as they are."""
        old = set(self.forgotten.old_texts) - {""}
        rows = self._rows("community_reports", "id", "title", "summary", "full_content")
        return [row for row in rows if old.isdisjoint([row.get("summary"), row.get("full_content")])]

    @cached_property
    def claims(self) -> dict[str, set[str]]:
        """By description, the text units that have such a claim and lose nothing."""
        found = defaultdict(set)
        for row in self._rows("covariates", "description", "text_unit_id"):
            if (key := row.get("text_unit_id")) in self.texts and key not in self.losing:
                found[row.get("description", "")].add(key)
        return dict(found)

    def item(self, names: Names) -> Names:
        """What has become of it, after any merges."""
        if len(names) == 1:  # as most are, of millions
            return (self._merged.get(names[0], names[0]),)
        return tuple(sorted(self._merged.get(name, name) for name in names))

    @cached_property
    def _entities(self) -> list[tuple[str, dict[str, Any]]]:
        rows = self._rows("entities", "id", "title", "name", "description", "text_unit_ids", "aliases")
        return [(name_of(row.get("title", row.get("name")) or ""), row) for row in rows]

    @cached_property
    def _merged(self) -> dict[str, str]:
        staying = [
            pair for pair in self._entities if any(map(self.texts.get, pair[1]["text_unit_ids"] or ()))
        ]
        names = {name for name, _ in staying}
        pairs = ((name_of(alias), name) for name, row in staying for alias in row.get("aliases") or ())
        return {alias: name for alias, name in pairs if alias not in names}

    @cached_property
    def _items(self) -> list[tuple[Names, dict[str, Any]]]:
        facts = self._rows("relationships", "source", "target", "description", "text_unit_ids")
        return [
            *(((name,), row) for name, row in self._entities),
            *((tuple(sorted(name_of(row[end] or "") for end in ("source", "target"))), row) for row in facts),
        ]

    def _rows(self, table: str, *columns: str) -> Iterator[dict[str, Any]]:
        if table in self._paths:
            yield from tables.read_columns(self._paths[table], columns).to_pylist()
