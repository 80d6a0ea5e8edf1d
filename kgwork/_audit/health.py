"""All the checks, and the headline: the share of entities and facts that trace back to a live source."""

from dataclasses import dataclass
from typing import TypeAlias

from kgwork._audit.content_checks import check_content
from kgwork._audit.findings import CHECKS, Checked, Finding
from kgwork._audit.link_checks import check_links
from kgwork._audit.link_evidence import LinkEvidence, read_link_evidence
from kgwork._audit.snapshot import GraphSnapshot, rows
from kgwork._audit.structure_checks import check_structure
from kgwork._audit.support_checks import check_support
from kgwork._audit.support_evidence import SupportEvidence, read_support_evidence
from kgwork._audit.tracing import ON_LOST_CHUNKS, Tracing, citations, trace_links, trace_support

Evidence: TypeAlias = LinkEvidence | SupportEvidence


@dataclass(frozen=True)
class CheckResults:
    findings: list[Finding]
    examined: dict[str, int]  # by check


def read_evidence(snapshot: GraphSnapshot) -> Evidence:
    return (read_link_evidence if snapshot.profile.rules == "links" else read_support_evidence)(snapshot)


def check_health(evidence: Evidence) -> CheckResults:
    snapshot = evidence.snapshot
    if isinstance(evidence, LinkEvidence):
        cited = citations(evidence)
        tracing = trace_links(evidence, cited)
        results = check_links(evidence, cited, tracing)
    else:
        tracing = trace_support(evidence)
        results = check_support(evidence)
    results |= _check_tracing(snapshot, tracing) | check_structure(snapshot) | check_content(snapshot)
    every = {name: results.get(name, Checked(0, [])) for name, check in CHECKS.items() if check.among}
    return CheckResults(
        [Finding(name, *row) for name, result in every.items() for row in result.rows],
        {name: result.examined for name, result in every.items()},
    )


def _check_tracing(snapshot: GraphSnapshot, tracing: Tracing) -> dict[str, Checked]:
    entities = [(snapshot.names[entity], why) for entity, why in tracing.entities.items()]
    facts = zip(
        snapshot.fact_names(snapshot.facts.loc[list(tracing.facts)]), tracing.facts.values(), strict=True
    )
    sources = snapshot.of_role("document")
    sources = (
        sources if len(sources) and snapshot.profile.chunks_need_documents else snapshot.of_role("chunk")
    )
    unused = [
        (name, role) for source, name, role in rows(sources, "name", "role") if source not in tracing.used
    ]
    return {
        "untraced_entities": Checked(len(snapshot.of_role("entity")), entities),
        "untraced_facts": Checked(len(snapshot.facts), list(facts)),
        "entities_on_lost_chunks": Checked(
            tracing.on_chunks, [(name, "") for name, why in entities if why == ON_LOST_CHUNKS]
        ),
        "documents_without_entities": Checked(len(sources), unused),
    }
