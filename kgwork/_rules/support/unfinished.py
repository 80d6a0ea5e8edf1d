"""Documents that their writer has not finished. The graph may cite their chunks before any store has them."""

import re
from collections import defaultdict

from kgwork._graph.values import Key, is_key
from kgwork._profiles.schema import Citation, DocumentStatus, Profile
from kgwork._provenance.id_lists import read_ids
from kgwork._snapshot.columns import rows
from kgwork._snapshot.snapshot import GraphSnapshot


class Unfinished:
    def __init__(self, snapshot: GraphSnapshot) -> None:
        self._status = status = snapshot.profile.document_status
        self._by_key: dict[str, int] = {}
        self._by_chunk: dict[Key, list[int]] = defaultdict(list)
        self._some_list_none = False  # a document is being written, and does not say which chunks are its
        if status is None:
            return
        stored = snapshot.outside.rows(status.file) if snapshot.outside else {}
        for document, key, properties in rows(snapshot.in_any_tenant("document"), "key", "properties"):
            row = stored.get(key, {})
            states = properties.get(status.property), row.get(status.field)
            is_working = any(state in status.working for state in states)
            if not (is_working or any(state in status.failed for state in states)):
                continue
            chunks = [
                chunk
                for rule in chunk_lists(snapshot.profile)
                for values in (properties, row)
                for chunk in filter(is_key, read_ids(values.get(rule.property), rule.separator))
            ]
            self._by_key[key] = document
            self._some_list_none |= is_working and not chunks
            for chunk in chunks:
                self._by_chunk[chunk].append(document)

    def documents_of(self, chunk: Key) -> tuple[int, ...]:
        """Those that list this missing chunk, or that its id names."""
        named = self._by_key.get(document_in_id(self._status, chunk) or "")
        return tuple(dict.fromkeys([*self._by_chunk.get(chunk, ()), *([] if named is None else [named])]))

    def may_yet_come(self, chunk: Key) -> bool:
        is_anyones = self._some_list_none and document_in_id(self._status, chunk) is None
        return is_anyones or bool(self.documents_of(chunk))


def chunk_lists(profile: Profile) -> list[Citation]:
    """How a document lists its chunks."""
    return [rule for rule in profile.back_references if (rule.on, rule.to) == ("document", "chunk")]


def document_in_id(status: DocumentStatus | None, chunk: Key) -> str | None:
    match = re.fullmatch(status.document_in_id, str(chunk)) if status and status.document_in_id else None
    return match[1] if match else None
