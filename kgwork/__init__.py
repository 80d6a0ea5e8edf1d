"""Audit, preview, approve, apply and undo repairs to a knowledge graph.

The names in `__all__` are the public API. Every module whose name starts with an underscore is private.
"""

from kgwork._api.auditing import audit
from kgwork._api.repairing import apply, approve, undo
from kgwork._api.run import Run
from kgwork._api.transfer import export_graph, import_graph
from kgwork._errors import KgworkError
from kgwork._provenance.uris import (
    EMBEDDED_REFERENCE_URI_RE,
    build_reference_uri,
    parse_reference_uri,
    resolve_source_reference,
)
from kgwork._workbench.review import review

__all__ = [
    "EMBEDDED_REFERENCE_URI_RE",
    "KgworkError",
    "Run",
    "apply",
    "approve",
    "audit",
    "build_reference_uri",
    "export_graph",
    "import_graph",
    "parse_reference_uri",
    "resolve_source_reference",
    "review",
    "undo",
]
