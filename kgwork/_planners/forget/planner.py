"""Plan a forget. The rules say what goes, and the steps that are added here make it complete."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from kgwork._frameworks.companions.changes import CleanTable
from kgwork._frameworks.companions.forgotten import Forgotten, ForgottenSource
from kgwork._graph.values import digest
from kgwork._models.chat import Ask
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import FORGET
from kgwork._plan.repair import Repair, node_of
from kgwork._planners.forget.committed.copied_values import remove_copied_values
from kgwork._planners.forget.committed.ids import change_ids_with_the_name
from kgwork._planners.forget.committed.quotations import clean_quotations
from kgwork._planners.forget.edits import Edits
from kgwork._planners.forget.entity.cuts import offer_sentences
from kgwork._planners.forget.entity.steps import remove_mentions
from kgwork._planners.forget.entity.tracing import Erasure, trace_entities
from kgwork._planners.forget.imported import follow_in_levels, follow_in_rows
from kgwork._planners.forget.rebuilding.counts import count_again
from kgwork._planners.forget.rebuilding.planner import plan_rebuilding
from kgwork._planners.forget.survivors.chains import mend_chains
from kgwork._planners.forget.survivors.renaming import follow_new_names
from kgwork._planners.forget.survivors.unsourced_facts import remove_unsourced_facts
from kgwork._planners.forget.survivors.validity import restore_validity
from kgwork._planners.forget.survivors.values import remove_values
from kgwork._provenance.edit_records import edits_in
from kgwork._rules.forget_names import handle, names_of
from kgwork._rules.protocol import Rules
from kgwork._snapshot.requests import Asking, ReadTexts
from kgwork._snapshot.snapshot import Element


class ToForget(NamedTuple):
    """As the user named them."""

    documents: Sequence[str] = ()
    entities: Sequence[str] = ()


NOTHING = ToForget()


def plan_with_forget(
    rules: Rules, named: ToForget, ask: Ask | None, edited: Collection[Element] = ()
) -> Asking[Draft]:
    """The rules' own repairs, as if these were gone, with every step of the forget."""
    erasure = Erasure(forgetting=(yield from rules.documents_named(named.documents)))
    if named.entities:
        erasure = yield from trace_entities(rules, named.entities, erasure.forgetting)
    draft = yield from rules.plan(erasure.forgetting, edited)
    if not any(named):
        return draft
    draft.outdated |= erasure.outdated
    draft.by_hand |= _described_by_hand(draft)
    draft.in_doubt = {element: doubt.keeps_text for element, doubt in erasure.in_doubt.items()}
    draft.forgotten = erasure.forgotten
    draft.forgotten.sources += yield from _sources(draft, erasure)
    edits = Edits(draft)
    yield from remove_unsourced_facts(draft, rules)
    yield from plan_rebuilding(edits, rules, draft.forgotten, erasure.trusted, ask)
    yield from _remove_what_it_gave(edits, rules, erasure)
    yield from _close_gaps(edits, rules)
    if named.entities:
        yield from change_ids_with_the_name(edits, erasure.holders)
        yield from remove_mentions(edits, erasure)
    yield from follow_in_rows(draft, erasure)
    _clean_caches(draft, draft.forgotten)
    draft.remove_forgotten_sources()
    _name_files(draft, rules)
    if erasure.sentences:
        yield from offer_sentences(edits, erasure)
    return draft


def _described_by_hand(draft: Draft) -> set[Element]:
    snapshot = draft.snapshot
    given = {element: edits_in(snapshot.properties_of(element)) for element in snapshot.by_hand}
    return {
        element
        for element, records in given.items()
        if any(record.added or record.set in snapshot.profile.prose_of(element[0]) for record in records)
    }


def _remove_what_it_gave(edits: Edits, rules: Rules, erasure: Erasure) -> Asking[None]:
    """Names and values: first those whose source a commit has recorded, then those that the text tells."""
    yield from remove_copied_values(edits, rules)
    yield from clean_quotations(edits, rules, erasure)
    yield from remove_values(edits, rules)
    yield from follow_new_names(edits)
    yield from follow_in_levels(edits)


def _close_gaps(edits: Edits, rules: Rules) -> Asking[None]:
    """Times, order and counts become what the other sources would have made them."""
    yield from restore_validity(edits, rules)
    yield from mend_chains(edits)
    yield from count_again(edits, rules)


def _sources(draft: Draft, erasure: Erasure) -> Asking[list[ForgottenSource]]:
    snapshot, whole = draft.snapshot, sorted(draft.forgotten_documents | draft.forgotten_chunks)
    texts = yield ReadTexts(whole)
    sources = {node: ForgottenSource("", "", texts.get(node, "")) for node in whole}
    for node, own in erasure.sentences.items():
        sources.setdefault(node, ForgottenSource("", "", own.text, own.named, list(own.doubtful)))
    for node, source in sources.items():
        source.role, source.key = str(snapshot.roles[node]), handle(snapshot, node)
        source.files = sorted(names_of(snapshot, node))
    return list(sources.values())


def _name_files(draft: Draft, rules: Rules) -> None:
    """A chunk's id tells the reviewer nothing."""
    snapshot = draft.snapshot
    documents = {chunk: document for document, own in rules.chunks_by_document().items() for chunk in own}
    for step in draft.repairs:
        if step.kind == FORGET and (chunk := _chunk_of(step, draft)) is not None:
            recorded = max(sorted(names_of(snapshot, chunk)), key=len, default="")
            step.file = snapshot.names[documents[chunk]] if chunk in documents else recorded


def _chunk_of(step: Repair, draft: Draft) -> int | None:
    """Not by its name, since every document may have a "Chunk 0"."""
    if step.role != "chunk":
        return None
    return draft.about[step.id][1] if step.id in draft.about else node_of(step)


def _clean_caches(draft: Draft, forgotten: Forgotten) -> None:
    """One that is clean now gets its step too, since the framework may write to it before the apply."""
    if not (beside := draft.snapshot.beside):
        return
    key = digest([forgotten.names, [source.key for source in forgotten.sources]])
    for table, (title, reason) in beside.caches.caches(beside.companion).items():
        found = sum(1 for _ in beside.caches.leftovers(beside.companion, table, forgotten))
        draft.add(FORGET, None, reason, [], subject=title, rows=[CleanTable(table, key, found)])
