"""Audit, preview, approve, apply and undo repairs to a knowledge graph, and commit to one with citations.

The names in `__all__` are the public API. Every module whose name starts with an underscore is private.
"""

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
