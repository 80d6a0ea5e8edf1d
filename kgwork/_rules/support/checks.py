"""Checks on provenance, under the `support` rules."""

from kgwork._profiles.schema import Citation
from kgwork._rules.protocol import Faults
from kgwork._rules.support.communities import empty_communities
from kgwork._rules.support.evidence import SupportEvidence
from kgwork._rules.tracing import ALL_GONE, NO_SOURCE
from kgwork._snapshot.columns import ids, rows
from kgwork._snapshot.findings import Checked, Row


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
        for element, sources in by_element.items():
            if element in snapshot.unexamined:
                continue
            # An id that a full list repeats is one reference.
            cited = {(s.to, str(s.value)): s for s in sources[::-1] if isinstance(s.rule, Citation)}
            total += len(cited)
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


def _entities_without_source(evidence: SupportEvidence) -> Checked:
    entities, found = evidence.snapshot.of_role("entity"), []
    for entity, name in rows(entities[~entities["protected"]], "name"):
        own = evidence.sources.get(("entity", entity), [])
        if all(source.state == "dead" for source in own):
            found.append((name, ALL_GONE if own else NO_SOURCE, ("entity", entity)))
    return Checked(len(entities), found)


def _facts_with_dead_sources(evidence: SupportEvidence) -> Checked:
    facts = [("fact", fact) for fact in evidence.snapshot.facts.index.tolist()]
    sourced = [fact for fact in facts if fact in evidence.sources]
    dead = [fact for fact in sourced if all(source.state == "dead" for source in evidence.sources[fact])]
    return Checked(len(sourced), [(evidence.snapshot.name(fact), "", fact) for fact in dead])


def _empty_communities(evidence: SupportEvidence) -> Checked:
    snapshot = evidence.snapshot
    empty = [snapshot.row(node) for node in empty_communities(evidence)]
    return Checked(len(snapshot.of_role("community")), empty)
