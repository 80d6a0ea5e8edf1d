"""Under the `links` rules: take out what a committed source gave, once it is forgotten or gone."""

from collections import defaultdict
from collections.abc import Collection

from kgwork._graph.changes import DeleteRelationship, UpdateNode
from kgwork._graph.model import Lookup, Relationship, Subgraph, edited
from kgwork._graph.values import same
from kgwork._plan.conditions import Condition, OtherSourcesUnchanged
from kgwork._plan.draft import Draft
from kgwork._plan.repair import Repair
from kgwork._provenance.contributions import (
    DOCUMENT,
    combined,
    contribution_in,
    contributions_in,
    others_digest,
    without_sources,
)
from kgwork._rules.links.evidence import LinkEvidence
from kgwork._snapshot.columns import relationships_of
from kgwork._snapshot.requests import Asking, ReadElements
from kgwork._snapshot.snapshot import Element


def remove_facts(
    draft: Draft,
    evidence: LinkEvidence,
    forgotten: set[int],
    to_delete: Collection[int],
    kept: Collection[Element],
) -> None:
    """Those that do not go with one of their ends."""
    for number, source in evidence.facts_without(forgotten).items():
        fact = draft.snapshot.fact[number]
        if fact.start in to_delete or fact.end in to_delete:
            continue
        is_forgotten = bool(evidence.documents_with(source))
        if not is_forgotten and ("fact", number) in kept:
            continue
        reason = f"The source that stated it is gone: {source}."
        draft.add(
            "forget" if is_forgotten else "delete",
            fact.start,
            "A forgotten document stated it." if is_forgotten else reason,
            [DeleteRelationship(draft.edge(fact))],
            subject=draft.snapshot.fact_name(fact.start, fact.end, fact.properties),
            conditions=[] if is_forgotten else _still_gone(draft, source),
            facts=draft.facts_among([fact.id]),
        )


def remove_leftover_parts(draft: Draft, evidence: LinkEvidence) -> None:
    """The chunks and templates of a source that is gone. One that something is attached to stays."""
    frame, protected = draft.snapshot.relationships, draft.snapshot.protected
    left = {
        node: source for node, source in evidence.part_owners.items() if not evidence.documents_with(source)
    }
    if not left:
        return
    attached = {end for side in ("start", "end") for end in frame.loc[frame[side].isin(left), side]}
    to_delete = left.keys() - attached - protected
    draft.prepare_deletions(to_delete)
    for node in sorted(to_delete):
        reason = f"It is a {draft.snapshot.roles[node]} of a source that is gone: {left[node]}."
        draft.delete("delete", node, reason, conditions=_still_gone(draft, left[node]))


def withdraw_values(
    draft: Draft, evidence: LinkEvidence, forgotten: set[int], prunes: dict[int, Repair], survivors: set[int]
) -> Asking[set[int]]:
    """Widen the prune of each shared entity to the values that the forgotten documents gave it.

    Returns the entities whose prose is then known to come from other sources.
    """
    every = evidence.links()
    to_forgotten = relationships_of(every[every["end"].isin(forgotten)])
    losing = {link.start for link in to_forgotten if contribution_in(link.properties)}
    links: dict[int, list[Relationship]] = defaultdict(list)
    for link in relationships_of(every[every["start"].isin(losing)]):
        links[link.start].append(link)
    clean, sources = set(), tuple(sorted(str(draft.snapshot.keys[document]) for document in forgotten))
    read: Subgraph = yield ReadElements(losing & survivors)
    for node in read.nodes:
        values, given, step = node.properties, contributions_in(links[node.id]), prunes.get(node.id)
        if step and isinstance(change := step.changes[0], UpdateNode):
            edits = without_sources(edited(values, change.after), links[node.id], forgotten)
            change.before = {name: values.get(name) for name in edits} | change.before
            change.after = change.after | edits
            values = edited(values, change.after)
        # Where none of its values shows, the forget's last step sees to it that none has come to.
        unchanged = OtherSourcesUnchanged(node.id, sources, others_digest(values.get("id"), given, sources))
        (step or draft.repairs[-1]).conditions.append(unchanged)
        others = combined(
            (contribution for contribution in given if contribution.source not in sources), values.get("id")
        )
        prose = values.keys() & draft.snapshot.profile.nodes["entity"].prose
        if all(same(values[name], others.get(name)) for name in prose):
            clean.add(node.id)
        else:
            draft.by_hand.add(("entity", node.id))
    return clean


def _still_gone(draft: Draft, source: str) -> list[Condition]:
    return [*draft.missing([Lookup(DOCUMENT, "id")], [source])]
