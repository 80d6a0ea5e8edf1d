"""All the checks, and the headline: the share of entities and facts that trace back to a live source."""

from dataclasses import dataclass

from kgwork._checks.content import check_content
from kgwork._checks.registry import CHECKS
from kgwork._checks.structure import check_structure
from kgwork._rules.links.checks import check_links
from kgwork._rules.links.evidence import LinkEvidence
from kgwork._rules.protocol import Evidence
from kgwork._rules.support.checks import check_support
from kgwork._rules.tracing import ON_LOST_CHUNKS, Tracing, citations, trace_links, trace_support
from kgwork._snapshot.findings import Checked, Finding
from kgwork._snapshot.snapshot import GraphSnapshot, rows


@dataclass(frozen=True)
class CheckResults:
    findings: list[Finding]
    examined: dict[str, int]  # by check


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
