"""Checks: pure functions from evidence to findings."""

from collections.abc import Iterator

from kgwork._audit.findings import Finding
from kgwork._audit.link_evidence import LinkEvidence
from kgwork._audit.snapshot import Snapshot, rows
from kgwork._audit.support_evidence import SupportEvidence
from kgwork._provenance.profile import Citation


def check_links(evidence: LinkEvidence) -> Iterator[Finding]:
    snapshot = evidence.snapshot
    names = snapshot.names
    linked = set(evidence.linked)
    sourced = {node for pair in linked for node in pair}
    for link in evidence.links:
        if link.start in evidence.attributes and link.end in evidence.documents_of:
            documents = evidence.documents_of[link.end]
            linked.update((link.start, document) for document in documents)
            outlook = "" if documents else ", whose document is missing"
            yield Finding("links_to_chunks", names[link.start], f"linked to {names[link.end]}{outlook}")

    for entity in sorted(evidence.attributes.keys() - evidence.in_order):
        protected = entity in snapshot.protected
        unlinked = {}
        for name, reference in evidence.references(entity):
            if reference.state == "dead":
                check = "protected_dead_references" if protected else "dead_references"
                yield Finding(check, names[entity], f"{reference.text} in {name}")
            elif reference.state == "unknown":
                yield Finding("unknown_references", names[entity], f"{reference.text} in {name}")
            elif not protected and (targets := evidence.nodes_named(reference)):
                sourced.update((entity, *targets))
                if not any((entity, target) in linked for target in targets):
                    unlinked[targets[0]] = f"cites {reference.text} in {name}"
        yield from (Finding("missing_links", names[entity], detail) for detail in unlinked.values())

    for entity in evidence.attributes:
        if entity not in sourced and entity not in snapshot.protected:
            yield Finding("entities_without_source", names[entity], "no link and no live reference")
    for entity, unreadable in evidence.unreadable.items():
        yield from (Finding("unreadable_attributes", names[entity], name) for name in unreadable)
    for chunk, documents in evidence.documents_of.items():
        if not documents:
            yield Finding("chunks_without_document", names[chunk])
    yield from _check_structure(snapshot)


def check_support(evidence: SupportEvidence) -> Iterator[Finding]:
    snapshot = evidence.snapshot
    for element, sources in (*evidence.sources.items(), *evidence.back_references.items()):
        role, number = element
        protected = role != "fact" and number in snapshot.protected
        for source in sources:
            # What rests on a chunk without a document is told by that chunk's finding.
            if source.targets or not isinstance(source.rule, Citation):
                continue
            check = "protected_dead_references" if protected else "dead_references"
            check = check if source.state == "dead" else "unknown_references"
            yield Finding(
                check, f"{role} {evidence.name(element)}", f"{source.value} in {source.rule.property}"
            )

    for fact in evidence.ends:
        sources = evidence.sources.get(("fact", fact), [])
        if sources and all(source.state == "dead" for source in sources):
            yield Finding("facts_with_dead_sources", evidence.name(("fact", fact)))
    for entity, name in rows(snapshot.of_role("entity"), "name"):
        own = evidence.sources.get(("entity", entity), [])
        if all(source.state == "dead" for source in own) and entity not in snapshot.protected:
            yield Finding(
                "entities_without_source", name, "all its sources are dead" if own else "it cites none"
            )
    yield from (
        Finding("chunks_without_document", snapshot.names[chunk]) for chunk in sorted(evidence.homeless)
    )
    yield from _check_structure(snapshot)


def _check_structure(snapshot: Snapshot) -> Iterator[Finding]:
    entities, facts = snapshot.of_role("entity"), snapshot.facts
    for _, role, key in rows(snapshot.nodes[snapshot.nodes["repeated"]], "role", "key"):
        yield Finding("repeated_keys", key, role)

    if lacks := set(snapshot.profile.nodes["entity"].stub_lacks):
        stubs = {
            entity for entity, properties in rows(entities, "properties") if lacks.isdisjoint(properties)
        }
        for _, start, end in rows(facts, "start", "end"):
            if missing := dict.fromkeys(snapshot.names[each] for each in (start, end) if each in stubs):
                detail = f"missing: {', '.join(missing)}"
                yield Finding("facts_with_missing_end", snapshot.fact_name(start, end), detail)

    related = entities.index.isin(facts["start"]) | entities.index.isin(facts["end"])
    yield from (Finding("entities_without_facts", name) for name in entities.loc[~related, "name"].tolist())
