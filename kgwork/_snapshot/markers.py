"""Rows among the documents that only record an upload which their writer refused."""

import re
from typing import Any

from kgwork._snapshot.columns import rows
from kgwork._snapshot.snapshot import GraphSnapshot


def markers_in(snapshot: GraphSnapshot) -> dict[int, str | None]:
    """Each with the key of the document that it was a duplicate of, if it names one."""
    status = snapshot.profile.document_status
    if not (status and status.marker):
        return {}
    stored = snapshot.outside.rows(status.file) if snapshot.outside else {}
    lists = [rule.property for rule in snapshot.profile.back_references if rule.on == "document"]
    markers = {}
    for document, key, properties in rows(snapshot.of_role("document"), "key", "properties"):
        row = stored.get(key, {})
        has_failed = (properties.get(status.property) or row.get(status.field)) in status.failed
        if has_failed and not any(map(properties.get, lists)):
            original = status.original and (properties.get(status.original) or _at(row, status.original))
            if isinstance(original, str) or re.fullmatch(status.marker, key or ""):
                markers[document] = original if isinstance(original, str) else None
    return markers


def _at(row: Any, path: str) -> Any:
    for name in path.split("."):
        row = row.get(name) if isinstance(row, dict) else None
    return row
