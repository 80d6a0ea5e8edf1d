"""What an applied forget removed, by its journal and its plan. A run of version 1 has only the journal."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kgwork._apply.journal import Entry, Journal
from kgwork._base.errors import KgworkError
from kgwork._base.mentions import Mentions
from kgwork._frameworks.companions.changes import CleanTable, RowChanged
from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._graph.model import Node, Projection
from kgwork._graph.recorded import (
    NodeDeleted,
    NodeUpdated,
    RecordedOfNode,
    RelationshipDeleted,
    RelationshipUpdated,
)
from kgwork._graph.store import Store
from kgwork._plan.kinds import erases
from kgwork._plan.repair import Identity, Plan
from kgwork._profiles.schema import Profile
from kgwork._runs import folder
from kgwork._runs.purge.removed_text import RemovedText, texts_in
from kgwork._snapshot.roles import roles_of

_USUAL_VECTORS = frozenset(["embedding", "description_embedding", "name_embedding", "fact_embedding"])


def steps_in_force(journal: Journal) -> set[int]:
    return {number for number in journal.effects.applied if erases(journal.latest["apply"][number].kind)}


def removed_by(run: Path) -> RemovedText | None:
    """None unless some of a forget is in force."""
    journal, entries = _in_force(run)
    if not entries:
        return None
    removed, plan = RemovedText(), _plan_of(run)
    _add_changes(removed, entries, journal.nodes, plan.profile if plan else None)
    if plan and plan.forgotten:
        _add_forgotten(removed, plan.forgotten)
        # A cache has prompts and other documents' text too.
        caches = {row.table for repair in plan.repairs for row in repair.rows if isinstance(row, CleanTable)}
        edited = [row.before for entry in entries for row in _edited_rows(entry) if row.table not in caches]
        for text in texts_in(edited):
            removed.add_text(text)
    removed.keep(_written(entries))
    with contextlib.suppress(KgworkError):
        summary = folder.read_summary(run)
        for name in summary.forget:
            removed.add_name(name)
        if summary.forget_entities and not removed.entities:
            removed.entities.append(Mentions(summary.forget_entities, summary.forget_entities))
    return removed


def keep_what_stays(removed: RemovedText, store: Store) -> None:
    """Another document may have the same name or sentence, and then no run need lose it."""
    wanted = Projection(prefix="", without=_USUAL_VECTORS)
    with store.read() as transaction:
        for page in transaction.scan(wanted, wanted):
            said = [(node.labels, node.properties) for node in page.nodes]
            removed.keep(set(texts_in([said, [(fact.type, fact.properties) for fact in page.relationships]])))


def keep_what_went_later(removed: RemovedText, later: Path) -> None:
    """The graph still had that after this forget, unless the source came back and was forgotten again."""
    if (theirs := removed_by(later)) and removed.keys.isdisjoint(theirs.keys):
        removed.keep(set(texts_in(list(map(old_values, _in_force(later)[1])))))


def old_values(entry: Entry) -> list[object]:
    """What its undo would write to the graph."""
    values: list[object] = []
    for change in entry.changes:
        if isinstance(change, NodeDeleted):
            values.append(change.properties)
        elif isinstance(change, RelationshipDeleted):
            values.append(change.edge.properties)
        elif isinstance(change, NodeUpdated | RelationshipUpdated):
            values.append(change.before)
    return values


def _in_force(run: Path) -> tuple[Journal, list[Entry]]:
    entries: list[Entry] = []
    journal = Journal(run / folder.JOURNAL, lambda batch, _: entries.extend(batch))
    steps = steps_in_force(journal)
    return journal, [entry for entry in entries if entry.repair in steps]


def _plan_of(run: Path) -> Plan | None:
    try:
        return folder.read_plan(run, folder.read_summary(run).plan)
    except (KgworkError, OSError):
        return None


def _add_forgotten(removed: RemovedText, forgotten: Forgotten) -> None:
    if forgotten.names:
        removed.entities.append(forgotten.mentions())
    for source in forgotten.sources:
        for text in [source.text] if source.goes else source.sentences:
            removed.add_text(text)
        if source.goes:
            removed.keys.add(source.key)
            for name in source.files:
                removed.add_name(name)
    for text in texts_in(forgotten.old_texts):
        removed.add_text(text)


def _add_changes(
    removed: RemovedText, entries: list[Entry], nodes: Mapping[int, Identity], profile: Profile | None
) -> None:
    changes = [change for entry in entries for change in entry.changes]
    deleted = [Node(c.node, c.labels, c.properties) for c in changes if isinstance(c, NodeDeleted)]
    roles = roles_of(deleted, profile) if profile else ["entity"] * len(deleted)
    for node, role in zip(deleted, roles, strict=True):
        identity = nodes[node.id]
        if role in ("entity", "document") and not identity.name.endswith(f" #{node.id}"):
            removed.add_name(identity.name)
        if role in ("document", "chunk") and profile:  # its other properties are the same for every source
            removed.keys.update([str(identity.key)] if identity.twins and identity.key else [])
            said = [node.properties.get(profile.nodes["chunk" if role == "chunk" else "document"].text or "")]
        else:
            said = [node.properties] if role else []
        for text in texts_in(said):
            removed.add_text(text)
    entity = profile.nodes["entity"] if profile else None
    naming = (*(entity.name or entity.key), "aliases") if entity else ("name", "aliases")
    for change in changes:
        if isinstance(change, RelationshipDeleted):
            ends = nodes[change.edge.start].name, nodes[change.edge.end].name
            removed.facts.update([ends, ends[::-1]])
            for text in texts_in(change.edge.properties):
                removed.add_text(text)
        elif isinstance(change, NodeUpdated | RelationshipUpdated):
            for text in set(texts_in(change.before)):
                removed.add_text(text, or_value=" " in text)
            for name in texts_in([change.before.get(key) for key in naming]):
                removed.add_name(name)


def _written(entries: list[Entry]) -> Iterator[str]:
    """The texts as the last step left them, since one step may write what the next removes."""
    final: dict[object, dict[str, Any]] = defaultdict(dict)
    for entry in entries:
        for change in entry.changes:
            element = (
                change.node if isinstance(change, RecordedOfNode) else (change.edge.start, change.edge.end)
            )
            if isinstance(change, NodeUpdated | RelationshipUpdated):
                final[element] |= change.after
            elif isinstance(change, NodeDeleted | RelationshipDeleted):
                final.pop(element, None)
        for row in _edited_rows(entry):
            final[row.table, row.key] |= row.after or {}
    return texts_in(list(final.values()))


def _edited_rows(entry: Entry) -> list[RowChanged]:
    return [row for row in entry.rows if isinstance(row, RowChanged) and row.before and row.after]
