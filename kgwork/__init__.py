"""Audit, preview, approve, apply and undo repairs to a knowledge graph.

The names in `__all__` are the public API. Every module whose name starts with an underscore is private.
"""

from kgwork._api.approving import approve
from kgwork._api.auditing import audit
from kgwork._api.maintenance import maintain
from kgwork._api.purging import purge
from kgwork._api.reading import snapshot
from kgwork._api.repairing import apply, undo
from kgwork._api.run import Run
from kgwork._api.transfer import export_graph, import_graph
from kgwork._audit.view import Snapshot
from kgwork._errors import KgworkError
from kgwork._provenance.uris import (
    EMBEDDED_REFERENCE_URI_RE,
    build_reference_uri,
    parse_reference_uri,
    resolve_source_reference,
)
from kgwork._workbench.entry import explore, review

__all__ = [
    "EMBEDDED_REFERENCE_URI_RE",
    "KgworkError",
    "Run",
    "Snapshot",
    "apply",
    "approve",
    "audit",
    "build_reference_uri",
    "explore",
    "export_graph",
    "import_graph",
    "maintain",
    "parse_reference_uri",
    "purge",
    "resolve_source_reference",
    "review",
    "snapshot",
    "undo",
]
