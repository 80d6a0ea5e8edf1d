"""Checks on provenance, under the `support` rules."""

import numpy as np

from kgwork._profiles.schema import Citation
from kgwork._rules.protocol import Faults
from kgwork._rules.support.communities import empty_communities
from kgwork._rules.support.evidence import SupportEvidence
from kgwork._rules.support.source_table import Source
from kgwork._rules.tracing import ALL_GONE, NO_SOURCE
from kgwork._snapshot.columns import ids
from kgwork._snapshot.findings import Checked, Row, rows_about


def check_support(evidence: SupportEvidence) -> Faults:
    snapshot = evidence.snapshot
    chunks = ids(snapshot.of_role("chunk")) if snapshot.profile.chunks_need_documents else set()
    orphans = [snapshot.row(chunk) for chunk in sorted(chunks & evidence.orphan_chunks)]
    return Faults(
        **_references(evidence),
        entities_without_source=_entities_without_source(evidence),
        facts_with_dead_sources=_facts_with_dead_sources(evidence),
        chunks_without_document=Checked(len(chunks), orphans),
        empty_communities=_empty_communities(evidence),
    )


def _references(evidence: SupportEvidence) -> dict[str, Checked]:
    snapshot = evidence.snapshot
    dead: list[Row] = []
    kept: list[Row] = []
    unknown: list[Row] = []
    total = 0
    for by_element in evidence.sources, evidence.back_references:
        for role, holders in by_element.distinct_by(_reference).items():
            total += int(np.isin(holders, snapshot.of_role(role).index).sum())
        for element in by_element.with_any(lambda source: _reference(source) and not source.targets):
            if element in snapshot.unexamined:
                continue
            cited = {key: source for source in by_element[element][::-1] if (key := _reference(source))}
            # What rests on a chunk without a document is told by that chunk's finding.
            for source in (
                cited_source for cited_source in reversed(cited.values()) if not cited_source.targets
            ):
                assert isinstance(source.rule, Citation)
                row = snapshot.subject(element), f"{source.value} in {source.rule.property}", element
                if source.state == "dead":
                    (kept if element[0] != "fact" and element[1] in snapshot.protected else dead).append(row)
                elif source.state == "unknown" and by_element is evidence.sources:
                    unknown.append(row)
    return {
        "dead_references": Checked(total, dead),
        "unknown_references": Checked(total, unknown),
        "protected_dead_references": Checked(len(snapshot.protected), kept),
    }


def _reference(source: Source) -> tuple[str, str] | None:
    """An id that a full list repeats is one reference."""
    return (source.to, str(source.value)) if isinstance(source.rule, Citation) else None


def _is_not_dead(source: Source) -> bool:
    return source.state != "dead"


def _entities_without_source(evidence: SupportEvidence) -> Checked:
    entities, sources = evidence.snapshot.of_role("entity"), evidence.sources
    lone = entities.index[
        ~entities["protected"] & ~np.isin(entities.index, sources.having("entity", _is_not_dead))
    ]
    found = {entity: ALL_GONE if ("entity", entity) in sources else NO_SOURCE for entity in lone.tolist()}
    return Checked(len(entities), rows_about(evidence.snapshot, "entity", found))


def _facts_with_dead_sources(evidence: SupportEvidence) -> Checked:
    facts = evidence.snapshot.facts.index
    sourced = facts[np.isin(facts, evidence.sources.having("fact"))]
    dead = sourced[~np.isin(sourced, evidence.sources.having("fact", _is_not_dead))].tolist()
    return Checked(len(sourced), rows_about(evidence.snapshot, "fact", dict.fromkeys(dead, "")))


def _empty_communities(evidence: SupportEvidence) -> Checked:
    snapshot = evidence.snapshot
    empty = [snapshot.row(node) for node in empty_communities(evidence)]
    return Checked(len(snapshot.of_role("community")), empty)
