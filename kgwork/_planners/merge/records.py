"""The entities of a snapshot as the resolver's records, with what they came from and are related to."""

import fnmatch
import glob
from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping
from functools import cache
from itertools import pairwise

import numpy as np
from msgspec import structs

from kgwork._base.arrays import lists_by
from kgwork._base.progress import progress
from kgwork._base.text import fold_name
from kgwork._graph.model import Projection, Subgraph
from kgwork._matching.records import Affinity, Matching, Record
from kgwork._matching.verdicts import text_digest
from kgwork._provenance.entity_records import record_of, uninformative
from kgwork._rules.protocol import Rules
from kgwork._snapshot.columns import ends_of, rows
from kgwork._snapshot.requests import Asking, ReadElements
from kgwork._snapshot.roles import first_key
from kgwork._snapshot.snapshot import GraphSnapshot
from kgwork._snapshot.source_values import read_texts

_ENTITIES_AT_ONCE = 1_000  # each may hold an embedding
_DOCUMENTS_AT_ONCE = 100


def neighbours_of(snapshot: GraphSnapshot) -> dict[int, list[int]]:
    """One that several facts lead to is there several times."""
    starts, ends = ends_of(snapshot.facts)
    entities, bounds, others = lists_by(np.concatenate([starts, ends]), np.concatenate([ends, starts]))
    every = others.tolist()
    return {
        entity: every[a:b]
        for entity, (a, b) in zip(entities.tolist(), pairwise(bounds.tolist()), strict=True)
    }


def lasting_names(snapshot: GraphSnapshot, sources: Collection[int]) -> dict[int, str]:
    """What a source is still called after a new ingest. Most frameworks draw its key anew."""
    uses = Counter(snapshot.names[source] for source in sources)
    by_key = snapshot.profile.is_own_schema
    return {
        source: ((by_key or uses[snapshot.names[source]] > 1) and snapshot.keys[source])
        or snapshot.names[source]
        for source in sources
    }


def read_digests(rules: Rules, names: Mapping[int, str], wanted: Container[str]) -> Asking[dict[str, str]]:
    """For each source whose name is wanted, by that name: of its own text, or else of its chunks'."""
    digests, sources = {}, sorted(source for source, name in names.items() if name in wanted)
    snapshot, chunks = rules.snapshot, rules.chunks_by_document() if sources else {}
    for first in range(0, len(sources), _DOCUMENTS_AT_ONCE):
        page = sources[first : first + _DOCUMENTS_AT_ONCE]
        own = yield from read_texts(snapshot, page)
        parts = yield from read_texts(snapshot, [c for s in page if s not in own for c in chunks.get(s, ())])
        for source in page:
            texts = [own[source]] if source in own else map(parts.get, chunks.get(source, ()))
            digests[names[source]] = text_digest(texts)
    return digests


def with_affinity_by_name(settings: Matching, names: Iterable[tuple[str, str]]) -> Matching:
    """A record knows its sources by one name each. `names` gives that one, and another."""
    more = [
        Affinity(glob.escape(known), affinity.entity)
        for known, other in (names if settings.affinity else ())
        for affinity in settings.affinity
        if fnmatch.fnmatchcase(other, affinity.source) and not fnmatch.fnmatchcase(known, affinity.source)
    ]
    return structs.replace(settings, affinity=(*settings.affinity, *more))


def read_records(
    snapshot: GraphSnapshot,
    entities: list[int],
    sources: Mapping[int, Collection[str]],
    neighbours: Mapping[int, Collection[int]],
    digests: Mapping[str, str] | None = None,
) -> Asking[dict[int, Record]]:
    """An audit reads only what its profile names, so they are read again. One with no name has no record."""
    profile, spec = snapshot.profile, snapshot.profile.nodes["entity"]
    ignored, wanted = uninformative(profile), Projection(prefix="", without=frozenset(["__rows__"]))
    scanned = {node: rest for node, *rest in rows(snapshot.of_role("entity"), "name", "tenant")}
    # By name, since the neighbours of two duplicates are often duplicates too.
    folded = {node: fold_name(scanned[node][0]) for node in neighbours}

    @cache
    def types(labels: tuple[str, ...], tenant: str) -> list[str]:
        own = {*spec.role_labels, tenant if profile.tenant_is_label else ""}
        return [label for label in labels if label not in own and not label.startswith("__")]

    records, naming = {}, (*spec.name, *spec.key)
    with progress("Reading entities", len(entities), "entities") as bar:
        for first in range(0, len(entities), _ENTITIES_AT_ONCE):
            page = entities[first : first + _ENTITIES_AT_ONCE]
            read: Subgraph = yield ReadElements(page, wanted)
            for node in read.nodes:
                name, tenant = scanned[node.id]
                stored = first_key(node.properties, naming)
                if stored and stored[1] == name:  # or else it changed since the scan
                    records[node.id] = record_of(
                        profile,
                        ignored,
                        name,
                        node.properties,
                        labels=types(node.labels, tenant),
                        tenant=tenant,
                        sources=sources.get(node.id, ()),
                        digests=digests,
                        neighbours=map(folded.__getitem__, neighbours.get(node.id, ())),
                    )
            bar.update(len(page))
    return records
