"""Propose to retract each fact that none of its documents is judged to state, the worst first."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from kgwork._base.errors import counted
from kgwork._graph.changes import Change, DeleteNode, DeleteRelationship, UpdateRelationship
from kgwork._judges.claims import claim_text
from kgwork._judges.judges import Judge
from kgwork._plan.conditions import Condition, PropertyUnchanged, Unprotected
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import RETRACT
from kgwork._plan.repair import Support
from kgwork._planners.fact_lists import FactLists, may_change
from kgwork._planners.retract.cases import Case, CitedFact
from kgwork._profiles.schema import EDITED
from kgwork._rules.forget_names import handle
from kgwork._rules.protocol import Rules
from kgwork._snapshot.snapshot import Element, is_outside


class Judged(NamedTuple):
    judge: Judge
    facts: Sequence[CitedFact]
    cached: int  # the facts whose verdicts were all known
    beyond_limit: int

    def unsupported(self) -> list[tuple[CitedFact, Case]]:
        """Each with its best document. Ties go by the claim, so that another audit has the same order."""
        judged = ((fact, best) for fact in self.facts if (best := fact.best()))
        low = [(fact, best) for fact, best in judged if (best.score or 0) < self.judge.threshold]
        return sorted(low, key=lambda pair: (pair[1].score, pair[0].claim))


def plan_retractions(draft: Draft, rules: Rules, judged: Judged, edited: Collection[Element]) -> None:
    """`edited` is what the edits of this audit are about."""
    if not (unsupported := judged.unsupported()):
        return
    snapshot, lists, removed = draft.snapshot, FactLists(draft), draft.removed()
    spared = {*removed, *edited, *snapshot.supported_elsewhere, *_joined(draft), *_citing_the_unknown(rules)}
    planned = []
    for cited, best in unsupported:
        fact = snapshot.fact[cited.id]
        is_persons = EDITED in fact.properties or {fact.start, fact.end} <= draft.edited
        if ("fact", fact.id) in spared or is_persons or None in cited.sources.values():
            continue
        mended = list(lists.naming([fact.properties]))
        touched = sorted({fact.start, fact.end, *(update.node for update, _ in mended)})
        if all(may_change(snapshot, node) for node in touched):
            planned.append((cited, best, mended, touched))
    stubs = _stubs_left_bare(draft, [cited.id for cited, *_ in planned], removed)
    uncounted = set(stubs)
    for cited, best, mended, touched in planned:
        assert best.evidence
        assert best.score is not None
        fact = snapshot.fact[cited.id]
        bare = sorted(stubs & {fact.start, fact.end})
        changes: list[Change] = [update for update, _ in mended]
        changes += [DeleteRelationship(draft.edge(fact)), *map(DeleteNode, bare)]
        document = handle(snapshot, best.document)
        repair = draft.add(
            RETRACT,
            fact.start,
            _reason(cited, best.score, snapshot.names[best.document]),
            changes,
            subject=snapshot.name(("fact", fact.id)),
            conditions=[*map(Unprotected, touched), *_same_texts(draft, cited, removed)],
            facts=draft.facts_among([fact.id]),
            entities=len(uncounted.intersection(bare)),
            renames=list(dict.fromkeys(renamed for _, renames in mended for renamed in renames)),
            support=Support(claim_text(best.claim), best.evidence.sentence, document, best.score),
        )
        uncounted.difference_update(bare)
        if best.claim != cited.claim:
            repair.notes.append("Its description has several parts. The claim is from the best supported.")
        if not rules.fact_has_source(fact.id):
            repair.notes.append(
                "It records no source of its own, so it was judged by the sources of its ends."
            )


def _reason(cited: CitedFact, score: float, document: str) -> str:
    where = (
        document
        if len(cited.cases) == 1
        else f"{document}, the best of {counted(len(cited.cases), 'document')}"
    )
    return (
        f"Its sources do not seem to state it. On a scale from 0 (not stated) to 1 (stated), "
        f"it gets {score:.2f} in {where}."
    )


def _joined(draft: Draft) -> set[Element]:
    """The survivors of joins, which stand for other facts too."""
    changes = (change for repair in draft.repairs if repair.kind == "join" for change in repair.changes)
    edges = (change.edge for change in changes if isinstance(change, UpdateRelationship))
    return {("fact", edge.id) for edge in edges if edge.id is not None}


def _citing_the_unknown(rules: Rules) -> set[Element]:
    """A source that is neither in the graph nor seen to be gone may be the one that states them."""
    return {
        ("fact", reference.holder)
        for reference in rules.source_references()
        if reference.is_fact and reference.supports and isinstance(reference.source, str)
    }


def _stubs_left_bare(draft: Draft, retracted: Collection[int], removed: Collection[Element]) -> set[int]:
    """Ends that are only a name in facts which may all go. Apply deletes one with the last of them."""
    snapshot, spec = draft.snapshot, draft.snapshot.profile.nodes["entity"]
    ends = {end for number in retracted for end in (snapshot.fact[number].start, snapshot.fact[number].end)}
    stubs = {end for end in ends if spec.is_stub(snapshot.properties[end])}
    draft.prepare_deletions(stubs)
    going = {*retracted, *(number for role, number in removed if role == "fact")}
    return {stub for stub in stubs if all(own.id in going for own in draft.relationships_at(stub))}


def _same_texts(draft: Draft, cited: CitedFact, removed: Collection[Element]) -> list[Condition]:
    """A source outside the graph has the hash of its text for a key."""
    snapshot, role = draft.snapshot, draft.snapshot.profile.source_role
    return [
        PropertyUnchanged(source, snapshot.profile.nodes[role].text or "", [digest])
        for source, digest in cited.sources.items()
        if digest and snapshot.roles[source] == role and not (is_outside(source) or (role, source) in removed)
    ]
