"""The way from one entity to each of its sources."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

from kgwork._provenance.references import ReferenceState
from kgwork._rules.links.evidence import LinkEvidence
from kgwork._rules.protocol import Evidence
from kgwork._rules.support.evidence import Source, SupportEvidence
from kgwork._snapshot.snapshot import GraphSnapshot


class Step(NamedTuple):
    name: str
    role: str
    node: int | None = None  # None for a fact, and for what is not in the graph
    state: ReferenceState = "live"


SourcePath: TypeAlias = tuple[Step, ...]

_NO_DOCUMENT = Step("no document", "document", state="unknown")


def path_finder(evidence: Evidence) -> Callable[[int], list[SourcePath]]:
    """For an entity, the shortest path to each source, and each reference that leads nowhere."""
    if isinstance(evidence, SupportEvidence):
        return partial(_supporting, evidence)
    linked = defaultdict(list)
    for link in evidence.links:
        linked[link.start].append(link.end)
        if link.start not in evidence.entities:  # a source's link to an entity counts too
            linked[link.end].append(link.start)
    return partial(_cited, evidence, linked)


def _step(snapshot: GraphSnapshot, node: int) -> Step:
    return Step(snapshot.names[node], snapshot.roles[node] or "node", node)


def _cited(evidence: LinkEvidence, linked: dict[int, list[int]], entity: int) -> list[SourcePath]:
    snapshot = evidence.snapshot
    reached: dict[int, SourcePath] = {entity: ()}
    waiting, paths = deque([entity]), []
    while waiting:
        node = waiting.popleft()
        if node == entity or (node in evidence.entities and node not in snapshot.protected):
            cited = [
                target for _, named in evidence.references(node) for target in evidence.nodes_named(named)
            ]
            for target in (*linked.get(node, []), *cited):
                if target not in reached:
                    reached[target] = (*reached[node], _step(snapshot, target))
                    waiting.append(target)
        else:
            documents = [_step(snapshot, document) for document in evidence.documents_of.get(node, [])]
            paths += _onward(reached[node], documents, lost=node in evidence.documents_of)
    # An entity that it cites is shown even if it adds no source.
    firsts = {path[0] for path in paths}
    paths += [path for path in reached.values() if len(path) == 1 and path[0] not in firsts]
    unfound = (reference for _, reference in evidence.references(entity) if reference.state != "live")
    return list(
        dict.fromkeys(
            [*paths, *((Step(reference.text, "reference", state=reference.state),) for reference in unfound)]
        )
    )


def _onward(path: SourcePath, documents: list[Step], *, lost: bool) -> list[SourcePath]:
    return [(*path, document) for document in documents] or [(*path, _NO_DOCUMENT) if lost else path]


def _supporting(evidence: SupportEvidence, entity: int) -> list[SourcePath]:
    """What only a fact of the entity cites is reached through that fact."""
    before: dict[SourcePath, SourcePath] = {}
    for element in evidence.with_facts(entity):
        through = (Step(evidence.snapshot.name(element), "fact"),) if element[0] == "fact" else ()
        for source in evidence.sources.get(element, []):
            for path in _followed(evidence, source):
                before.setdefault(path, through)
    return [(*through, *path) for path, through in before.items()]


def _followed(evidence: SupportEvidence, source: Source) -> Iterator[SourcePath]:
    snapshot = evidence.snapshot
    if not source.targets:
        yield (Step(str(source.value or "no source"), source.to, state=source.state),)
    for role, target in source.reaches():
        step = Step(snapshot.name((role, target)), role, None if role == "fact" else target)
        documents = evidence.documents_of(Source("live", role, (target,))) if role == "chunk" else []
        yield from _onward(
            (step,),
            [_step(snapshot, document) for document in documents],
            lost=role == "chunk" and target in evidence.orphan_chunks,
        )
