"""The entities of a snapshot as the resolver's records, with what they came from and are related to."""

import fnmatch
import glob
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

from msgspec import structs

from kgwork._base.progress import progress
from kgwork._base.stop import checkpoint
from kgwork._base.text import fold_name
from kgwork._graph.model import Projection
from kgwork._graph.store import Transaction, whole_pages
from kgwork._matching.records import Affinity, Matching, Record
from kgwork._provenance.entity_records import record_of, uninformative
from kgwork._rules.links.evidence import LinkEvidence
from kgwork._rules.protocol import Evidence
from kgwork._snapshot.roles import first_key
from kgwork._snapshot.snapshot import GraphSnapshot, rows


def origins_of(evidence: Evidence) -> dict[int, set[int]]:
    """For each entity, its documents; or its chunks, where those have none."""
    origins: dict[int, set[int]] = defaultdict(set)
    if isinstance(evidence, LinkEvidence):
        roles = evidence.snapshot.roles
        for start, end in evidence.linked:
            if roles[end] in ("document", "chunk"):
                origins[start].update(evidence.documents_of.get(end) or [end])
        return origins
    for entity in evidence.snapshot.of_role("entity").index.tolist():
        for element in evidence.with_facts(entity):
            for source in evidence.sources.get(element, []):
                origins[entity].update(evidence.documents_of(source) or source.targets)
    return origins


def neighbours_of(snapshot: GraphSnapshot) -> dict[int, set[int]]:
    neighbours: dict[int, set[int]] = defaultdict(set)
    for _, start, end in rows(snapshot.facts, "start", "end"):
        neighbours[start].add(end)
        neighbours[end].add(start)
    return neighbours


def lasting_names(snapshot: GraphSnapshot, sources: Collection[int]) -> dict[int, str]:
    """What a source is still called after a new ingest. Most frameworks draw its key anew."""
    uses = Counter(snapshot.names[source] for source in sources)
    by_key = snapshot.profile.rules == "links"
    return {
        source: ((by_key or uses[snapshot.names[source]] > 1) and snapshot.keys[source])
        or snapshot.names[source]
        for source in sources
    }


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
    transaction: Transaction,
    snapshot: GraphSnapshot,
    entities: list[int],
    sources: Mapping[int, Collection[str]],
    neighbours: Mapping[int, Collection[int]],
) -> dict[int, Record]:
    """An audit reads only what its profile names, so they are read again. One with no name has no record."""
    profile, spec = snapshot.profile, snapshot.profile.nodes["entity"]
    ignored, wanted = uninformative(profile), Projection(prefix="", without=frozenset(["__rows__"]))
    records = {}
    with progress("Reading entities", len(entities), "entities") as bar:
        for page in whole_pages(entities):
            checkpoint()
            for node in transaction.nodes(page, wanted):
                name = first_key(node.properties, [*spec.name, *spec.key])
                if name is None or name[1] != snapshot.names[node.id]:  # or else it changed since the scan
                    continue
                tenant = snapshot.tenants[node.id]
                own = {*spec.labels, tenant if profile.tenant_is_label else ""}
                records[node.id] = record_of(
                    profile,
                    ignored,
                    snapshot.names[node.id],
                    node.properties,
                    labels=[
                        label for label in node.labels if label not in own and not label.startswith("__")
                    ],
                    tenant=tenant,
                    sources=sources.get(node.id, ()),
                    # By name, since the neighbours of two duplicates are often duplicates too.
                    neighbours={
                        fold_name(snapshot.names[neighbour]) for neighbour in neighbours.get(node.id, ())
                    },
                )
            bar.update(len(page))
    return records
