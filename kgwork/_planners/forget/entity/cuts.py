"""Offer the sentences that may mean a forgotten entity, each with what only it states."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from kgwork._base.errors import listing
from kgwork._base.sentences import without_sentences
from kgwork._frameworks.companions.changes import UpdateRow
from kgwork._frameworks.lightrag.rows import ROWS, SEPARATOR
from kgwork._frameworks.lightrag.transfer.carried_text import without_sentence
from kgwork._graph.changes import DeleteNode, DeleteRelationship, UpdateNode
from kgwork._graph.values import Properties, digest, is_key, texts_in
from kgwork._plan.conditions import PropertyUnchanged, Unprotected
from kgwork._plan.kinds import CUT
from kgwork._plan.repair import Renamed, Repair
from kgwork._planners.forget.edits import Edits, read_properties
from kgwork._planners.forget.entity.dependants import Doubt
from kgwork._planners.forget.entity.steps import editable_values
from kgwork._planners.forget.entity.tracing import Erasure
from kgwork._planners.forget.spellings import Spellings
from kgwork._provenance.id_lists import read_ids
from kgwork._snapshot.columns import rows
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import Element, GraphSnapshot, is_outside


def offer_sentences(edits: Edits, erasure: Erasure) -> Asking[None]:
    """Each is a repair of its own, which a person may approve beside the forget."""
    draft, snapshot = edits.draft, edits.draft.snapshot
    removed, last = draft.removed(), draft.repairs[-1].id
    doubted = {
        source: own.doubtful
        for source, own in erasure.sentences.items()
        if own.doubtful and snapshot.element(source) not in removed and source not in snapshot.protected
    }
    stored = yield from read_properties([snapshot.element(n) for n in doubted if not is_outside(n)], None)
    reasons = {sentence: why for own in doubted.values() for sentence, why in own.items() if why}
    holders = defaultdict(list)
    for source, own in doubted.items():
        for part in own:  # a chunk may have only a part of the sentence
            wholes = (whole for whole in reasons if whole.startswith(part) or whole.endswith(part))
            holders[max(wholes, key=len, default=part)].append((source, part))
    cuts: dict[str, Repair] = {}
    for sentence, places in holders.items():
        changes, updates = [], []
        for source, part in places:
            element, key = snapshot.element(source), str(snapshot.keys[source])
            if sides := _preview(snapshot, element, stored.get(element, {}), part):
                changes.append(UpdateNode(source, *sides))
            for table, row in draft.rows_of(source).items() if is_outside(source) and snapshot.beside else ():
                if sides := _preview(snapshot, element, row, part):
                    updates.append(UpdateRow(table, key, *sides))
        sources = sorted((source for source, _ in places), key=lambda n: snapshot.roles[n] != "document")
        if changes or updates:
            cut = draft.add(
                CUT,
                sources[0],
                f"{reasons.get(sentence, '')} It reads: {sentence}".strip(),
                list(changes),
                subject=f"a sentence of {snapshot.names[sources[0]]}",
                rows=updates,
                conditions=[Unprotected(change.node) for change in changes],
                needs=[last],
            )
            cuts |= dict.fromkeys((part for _, part in places), cut)
    _take_along(
        edits,
        erasure.in_doubt,
        cuts,
        [source for source in doubted if ROWS in stored.get(snapshot.element(source), ())],
    )


def _take_along(
    edits: Edits, in_doubt: Mapping[Element, Doubt], cuts: Mapping[str, Repair], imported: list[int]
) -> None:
    """What one sentence alone states goes with its cut. What several do is offered after theirs.

    The `imported` sources carry LightRAG's rows, in which a document lists its entities and facts.
    """
    draft, removed = edits.draft, edits.draft.removed()
    offered = {
        e: doubt for e, doubt in in_doubt.items() if e not in removed and doubt.sentences <= cuts.keys()
    }
    draft.prepare_deletions({number for role, number in offered if role != "fact"})
    listed = _back_references(draft.snapshot, removed) if offered else defaultdict(list)
    for document in (source for source in imported if draft.snapshot.roles[source] == "document"):
        for element in offered:
            names = SEPARATOR.join(Spellings(draft.snapshot).names(element))
            listed[element].append((document, Renamed(ROWS, None, names, None)))
    further: dict[tuple[int, ...], Repair] = {}
    for element in sorted(offered, reverse=True):  # facts first
        own = {cuts[sentence].id: cuts[sentence] for sentence in offered[element].sentences}
        if len(own) == 1:
            (cut,) = own.values()
        elif (needs := tuple(sorted(own))) in further:
            cut = further[needs]
        else:
            reason = (
                f"Only the sentences of the repairs {listing(needs)} state it. If those go, it should too."
            )
            cut = further[needs] = draft.add(
                CUT, None, reason, [], subject=draft.snapshot.name(element), needs=[*needs]
            )
        _delete_with(cut, edits, element, listed)


def _delete_with(
    cut: Repair, edits: Edits, element: Element, listed: Mapping[Element, list[tuple[int, Renamed]]]
) -> None:
    draft, snapshot, (role, number) = edits.draft, edits.draft.snapshot, element
    relationships = [snapshot.fact[number]] if role == "fact" else draft.relationships_at(number)
    for gone in dict.fromkeys([element, *(("fact", relationship.id) for relationship in relationships)]):
        for holder, entry in listed.get(gone, ()):
            if (
                change := UpdateNode(holder, {entry.property: [entry.old]}, {entry.property: []})
            ) not in cut.changes:
                cut.renames = list(dict.fromkeys([*(cut.renames or ()), entry]))
                cut.changes.append(change)
    deleted = {change.edge.id for change in cut.changes if isinstance(change, DeleteRelationship)}
    cut.changes += [DeleteRelationship(draft.edge(own)) for own in relationships if own.id not in deleted]
    cut.facts |= draft.facts_among(relationship.id for relationship in relationships)
    if role != "fact":
        # The plan's edits of it may not all be approved.
        states = snapshot.properties[number], edits.current(element, snapshot.properties[number])
        cited_in = (rule.property for rule in snapshot.profile.references if rule.on == role)
        cut.conditions += [
            PropertyUnchanged(number, name, [digest(values.get(name)) for values in states])
            for name in cited_in
        ]
        cut.conditions.append(Unprotected(number))
        cut.changes.append(DeleteNode(number))
        cut.entities += role == "entity"


def _back_references(
    snapshot: GraphSnapshot, removed: Collection[Element]
) -> dict[Element, list[tuple[int, Renamed]]]:
    """For each entity, fact and claim, the nodes that list it."""
    listed: dict[Element, list[tuple[int, Renamed]]] = defaultdict(list)
    for rule in (rule for rule in snapshot.profile.back_references if rule.to in ("entity", "fact", "claim")):
        targets = {
            values.get(rule.by): number for number, values in rows(snapshot.of_role(rule.to), "properties")
        }
        for holder, values in rows(snapshot.of_role(rule.on), "properties"):
            if (
                (rule.on, holder) not in removed
                and holder not in snapshot.protected
                and not is_outside(holder)
            ):
                for key in filter(
                    targets.__contains__, filter(is_key, read_ids(values.get(rule.property), rule.separator))
                ):
                    listed[rule.to, targets[key]].append(
                        (holder, Renamed(rule.property, rule.separator, key, None))
                    )
    return listed


def _preview(
    snapshot: GraphSnapshot, element: Element, values: Properties, sentence: str
) -> tuple[Properties, Properties] | None:
    names = [
        name
        for name, value in editable_values(snapshot, element[0], values).items()
        if isinstance(value, str | list)
        and any(without_sentences(text, [sentence]) != text for text in texts_in(value))
    ]
    if ROWS in values and without_sentence(values[ROWS], sentence) != values[ROWS]:
        names.append(ROWS)
    return (dict.fromkeys(names, sentence), dict.fromkeys(names, "")) if names else None
