"""Audit, preview, approve, apply and undo repairs to a knowledge graph, and commit to one with citations.

The names in `__all__` are the public API. Every module whose name starts with an underscore is private.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kgwork._api.approving import approve
    from kgwork._api.auditing import audit
    from kgwork._api.building.committing import commit
    from kgwork._api.building.extracting import extract
    from kgwork._api.building.ingesting import ingest
    from kgwork._api.drafting import draft_profile
    from kgwork._api.maintenance import maintain
    from kgwork._api.matching import match
    from kgwork._api.purging import purge
    from kgwork._api.reading import snapshot
    from kgwork._api.repairing import apply, undo
    from kgwork._api.run import Run
    from kgwork._api.searching import rebuild_search, search
    from kgwork._api.sources import disable_source, enable_source, sources
    from kgwork._api.transfer import export_graph, import_graph
    from kgwork._api.verifying import verify
    from kgwork._base.errors import KgworkError
    from kgwork._commit.input.ends import drop_orphan_entities
    from kgwork._ingest.protocol import DocumentId, Mention, PipelineLogic, Scoring, Sentences
    from kgwork._provenance.uris import (
        EMBEDDED_REFERENCE_URI_RE,
        build_reference_uri,
        parse_reference_uri,
        resolve_source_reference,
    )
    from kgwork._snapshot.frames import Snapshot
    from kgwork._workbench.entry import explore, review

__all__ = [
    "EMBEDDED_REFERENCE_URI_RE",
    "DocumentId",
    "KgworkError",
    "Mention",
    "PipelineLogic",
    "Run",
    "Scoring",
    "Sentences",
    "Snapshot",
    "apply",
    "approve",
    "audit",
    "build_reference_uri",
    "commit",
    "disable_source",
    "draft_profile",
    "drop_orphan_entities",
    "enable_source",
    "explore",
    "export_graph",
    "extract",
    "import_graph",
    "ingest",
    "maintain",
    "match",
    "parse_reference_uri",
    "purge",
    "rebuild_search",
    "resolve_source_reference",
    "review",
    "search",
    "snapshot",
    "sources",
    "undo",
    "verify",
]

# Each is imported at its first use, since a command needs only a few.
_MODULES = {
    "_api.approving": ("approve",),
    "_api.auditing": ("audit",),
    "_api.building.committing": ("commit",),
    "_api.building.extracting": ("extract",),
    "_api.building.ingesting": ("ingest",),
    "_api.drafting": ("draft_profile",),
    "_api.maintenance": ("maintain",),
    "_api.matching": ("match",),
    "_api.purging": ("purge",),
    "_api.reading": ("snapshot",),
    "_api.repairing": ("apply", "undo"),
    "_api.run": ("Run",),
    "_api.searching": ("rebuild_search", "search"),
    "_api.sources": ("disable_source", "enable_source", "sources"),
    "_api.transfer": ("export_graph", "import_graph"),
    "_api.verifying": ("verify",),
    "_base.errors": ("KgworkError",),
    "_commit.input.ends": ("drop_orphan_entities",),
    "_ingest.protocol": ("DocumentId", "Mention", "PipelineLogic", "Scoring", "Sentences"),
    "_provenance.uris": (
        "EMBEDDED_REFERENCE_URI_RE",
        "build_reference_uri",
        "parse_reference_uri",
        "resolve_source_reference",
    ),
    "_snapshot.frames": ("Snapshot",),
    "_workbench.entry": ("explore", "review"),
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name):
        for module, names in _MODULES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"kgwork.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'kgwork' has no attribute {name!r}")

    def __dir__():
        return sorted({*__all__, *(name for name in globals() if name.startswith("_"))})
