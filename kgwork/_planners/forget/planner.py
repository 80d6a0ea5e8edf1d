"""Finish a forget, once the rules have planned what goes."""

from kgwork._frameworks.companions.changes import CleanTable
from kgwork._frameworks.companions.forgotten import Forgotten, ForgottenSource
from kgwork._graph.values import digest
from kgwork._plan.draft import Draft
from kgwork._plan.kinds import FORGET
from kgwork._rules.forget_names import handle, names_of
from kgwork._rules.protocol import Rules
from kgwork._snapshot.requests import Asking, ReadTexts


def finish_forget(draft: Draft, rules: Rules) -> Asking[None]:
    snapshot = draft.snapshot
    texts = yield ReadTexts(sorted(draft.forgotten_documents | draft.forgotten_chunks))
    sources = [
        ForgottenSource(
            str(snapshot.roles[node]),
            handle(snapshot, node),
            texts.get(node, ""),
            files=sorted(names_of(snapshot, node)),
        )
        for node in sorted(draft.forgotten_documents | draft.forgotten_chunks)
    ]
    draft.forgotten = Forgotten(sources)
    _clean_caches(draft, draft.forgotten)
    draft.remove_forgotten_sources()


def _clean_caches(draft: Draft, forgotten: Forgotten) -> None:
    """One that is clean now gets its step too, since the framework may write to it before the apply."""
    if not (beside := draft.snapshot.beside):
        return
    key = digest([[source.key, source.sentences] for source in forgotten.sources])
    for table, (title, reason) in beside.caches.caches(beside.companion).items():
        found = sum(1 for _ in beside.caches.leftovers(beside.companion, table, forgotten))
        draft.add(FORGET, None, reason, [], subject=title, rows=[CleanTable(table, key, found)])
