"""What a plan leaves behind: survivors, text to generate again, and stores that it cannot reach."""

import fnmatch
from collections.abc import Collection, Iterable, Iterator

from kgwork._base.errors import listing
from kgwork._frameworks.origin import imported_files, origin_among
from kgwork._graph.changes import Change, DeleteNode, DeleteRelationship, UpdateNode, UpdateRelationship
from kgwork._plan.draft import Draft
from kgwork._plan.repair import Repair
from kgwork._profiles.schema import Elsewhere
from kgwork._rules.forget_names import handle
from kgwork._snapshot.findings import Finding
from kgwork._snapshot.snapshot import Element


def note_prose(draft: Draft, element: Element, *, forgotten: bool) -> None:
    """A forget rebuilds it. After any other loss that is left to the user."""
    snapshot, role = draft.snapshot, element[0]
    if forgotten:
        draft.outdated.add(element)
    elif present := [
        name for name in snapshot.profile.prose_of(role) if name in snapshot.properties_of(element)
    ]:
        draft.note("needs_regeneration", element, f"Its {listing(present)} may repeat a source that is gone.")


def note_sourceless_facts(
    draft: Draft, touched: Collection[int], others: Iterable[int] = (), sourced: Collection[int] = ()
) -> None:
    facts = draft.snapshot.facts
    between = facts.index[facts["start"].isin(touched) & facts["end"].isin(touched)].tolist()
    for fact in dict.fromkeys(number for number in (*between, *others) if number not in sourced):
        why = f"This {draft.snapshot.fact[fact].type} fact has no source of its own, and both its ends stay."
        draft.note("forget_leftovers", ("fact", fact), why, subject=draft.snapshot.name(("fact", fact)))


def not_updated(draft: Draft) -> Iterator[Finding]:
    """For each store beside the graph that the plan leaves out of step, the keys that it affects."""
    snapshot = draft.snapshot
    stores = [store for store in _out_of_reach(draft) if not (store.cleaned_by_forget and draft.forgotten)]
    changed = dict.fromkeys(_changed(draft)) if stores else {}
    for store in stores:
        elements = (
            touched for action, touched in changed if action in store.after and touched[0] in store.on
        )
        for element in dict.fromkeys(elements):
            key = None if element[0] == "fact" else snapshot.keys[element[1]]
            yield Finding(
                "not_updated", f"{element[0]} {key or snapshot.name(element)}", store.store, element
            )


def _out_of_reach(draft: Draft) -> Iterator[Elsewhere]:
    """An imported graph carries the rows of its folder. Empty tables are not those that a framework uses."""
    snapshot = draft.snapshot
    beside, applies = snapshot.beside, ("always", "with sources" if snapshot.outside else "without sources")
    others = snapshot.nodes.loc[snapshot.nodes["role"].isna(), "properties"]
    tables = beside.companion.tables() if beside else imported_files(others)
    if draft.forgotten and not beside and (origin := origin_among(others)):
        from kgwork._frameworks.forget_export.not_imported import (
            tables_at_export,  # pyarrow is slow to import
        )

        tables = tables_at_export(origin)

    def has_any(patterns: Iterable[str]) -> bool:
        return any(fnmatch.filter(tables, pattern) for pattern in patterns)

    for store in snapshot.profile.elsewhere:
        exists = (has_any(store.present) or not store.present) and not has_any(store.absent)
        is_reached = tables.issuperset(store.tables) and any(
            map(beside.rows if beside else bool, store.tables)
        )
        if store.when in applies and exists and not is_reached:
            yield store


def _reaching_stores(repair: Repair) -> list[Change]:
    """An edit's changes are a preview. A retraction deletes no node but a stub, which has no row."""
    if repair.support:
        return [change for change in repair.changes if not isinstance(change, DeleteNode)]
    return [] if repair.edit else repair.changes


def _changed(draft: Draft) -> Iterator[tuple[str, Element]]:
    snapshot = draft.snapshot
    yield from draft.changed_by_edits
    for change in (change for repair in draft.repairs.read() for change in _reaching_stores(repair)):
        action = "delete" if isinstance(change, DeleteNode | DeleteRelationship) else "update"
        if isinstance(change, DeleteNode | UpdateNode):
            yield action, (str(snapshot.roles[change.node]), change.node)
        elif isinstance(change, DeleteRelationship | UpdateRelationship) and change.edge.id in snapshot.fact:
            assert change.edge.id is not None
            yield action, ("fact", change.edge.id)
    # A merge's changes do not say which facts they move. Each that it moves or joins loses its old name.
    duplicates = [repair.merge.duplicate for repair in draft.repairs.read() if repair.merge]
    facts = snapshot.facts
    for fact in facts.index[facts["start"].isin(duplicates) | facts["end"].isin(duplicates)].tolist():
        yield "delete", ("fact", fact)
    for node in draft.forgotten_outside:
        yield "delete", (str(snapshot.roles[node]), node)
    yield from (("rewrite", element) for element in sorted(draft.rebuilt))
    cut = {
        (own.role, own.key) for own in (draft.forgotten.sources if draft.forgotten else ()) if own.sentences
    }
    for role in sorted({role for role, _ in cut}):
        nodes = snapshot.nodes.index[snapshot.nodes["role"] == role].tolist()
        yield from (("rewrite", (role, node)) for node in nodes if (role, handle(snapshot, node)) in cut)
