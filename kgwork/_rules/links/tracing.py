"""Under the `links` rules: follow entities and facts to their sources."""

from collections import deque

import numpy as np

from kgwork._base.arrays import Mask, Numbers, distinct, joined, numbers
from kgwork._rules.links.evidence import LinkEvidence
from kgwork._rules.tracing import (
    ALL_GONE,
    NO_SOURCE,
    ON_LOST_CHUNKS,
    UNCLEAR,
    SourcePath,
    Step,
    Tracing,
    facts_at,
    paths_onward,
    reachable,
    step_to,
)


def trace_links(evidence: LinkEvidence) -> Tracing:
    snapshot, entities = evidence.snapshot, evidence.entities
    citing, cited = evidence.citations_by_entities()
    lost = numbers(chunk for chunk, documents in evidence.documents_of.items() if not documents)
    to_entities = evidence.are_entities(cited)
    sources = np.unique(cited[~to_entities & ~np.isin(cited, lost)])

    def resting_on(nodes: Numbers) -> Mask:
        """Most entities cite a source themselves, so only the few others need a search."""
        direct = joined([nodes, citing[np.isin(cited, nodes)]])
        onward = to_entities & ~np.isin(citing, direct)
        starts = cited[onward][np.isin(cited[onward], direct)].tolist()
        reached = reachable(zip(cited[onward].tolist(), citing[onward].tolist(), strict=True), starts)
        return np.isin(entities, joined([direct, numbers(reached)]))

    by_hand = numbers(number for role, number in snapshot.by_hand if role == "entity")
    is_untraced = ~resting_on(joined([sources, numbers(snapshot.protected), by_hand]))
    untraced = _reasons(evidence, entities[is_untraced], entities[resting_on(lost)], citing)
    used = set(sources.tolist())
    used |= {document for chunk in used for document in evidence.documents_of.get(chunk, [])}
    on_chunks = distinct(citing[np.isin(cited, numbers(evidence.documents_of))])
    facts = facts_at(snapshot, untraced) | dict.fromkeys(evidence.facts_without(set()), ALL_GONE)
    return Tracing(untraced, facts, used, len(on_chunks))


def _reasons(evidence: LinkEvidence, untraced: Numbers, on_lost: Numbers, citing: Numbers) -> dict[int, str]:
    """The first that holds of each."""
    table = evidence.table
    holding = {
        ON_LOST_CHUNKS: on_lost,
        "it cites only entities that reach no document": citing,
        UNCLEAR: joined([table.holders[table.are("unknown")], numbers(table.unreadable)]),
        "its sources are outside the graph": table.holders[table.are("foreign")],
        ALL_GONE: table.holders,
        NO_SOURCE: untraced,
    }
    firsts = np.argmax([np.isin(untraced, entities) for entities in holding.values()], axis=0)
    return dict(zip(untraced.tolist(), map(list(holding).__getitem__, firsts.tolist()), strict=True))


def paths_of(evidence: LinkEvidence, entity: int) -> list[SourcePath]:
    snapshot = evidence.snapshot
    reached: dict[int, SourcePath] = {entity: ()}
    waiting, paths = deque([entity]), []
    while waiting:
        node = waiting.popleft()
        if node == entity or (evidence.is_entity(node) and node not in snapshot.protected):
            for target in evidence.cited.of(node).tolist():
                if target not in reached:
                    reached[target] = (*reached[node], step_to(snapshot, target))
                    waiting.append(target)
        else:
            documents = [step_to(snapshot, document) for document in evidence.documents_of.get(node, [])]
            paths += paths_onward(reached[node], documents, lost=node in evidence.documents_of)
    # An entity that it cites is shown even if it adds no source.
    firsts = {path[0] for path in paths}
    paths += [path for path in reached.values() if len(path) == 1 and path[0] not in firsts]
    unfound = (reference for reference in evidence.references(entity) if reference.state != "live")
    paths += [(Step(reference.text, "reference", state=reference.state),) for reference in unfound]
    return list(dict.fromkeys(paths))
