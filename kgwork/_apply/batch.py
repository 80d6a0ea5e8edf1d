"""One batch of repairs inside one transaction: lock, re-check, change. Apply and undo both use it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field

from msgspec import structs

from kgwork._apply.changing import Changer, keys_asked_for
from kgwork._apply.companions import RowKeeper
from kgwork._apply.editing import Editor, add_holders, not_yet_created
from kgwork._apply.journal import Action, Entry, Journal
from kgwork._apply.keys import KeysInUse
from kgwork._apply.later_vectors import take_back_change
from kgwork._apply.merging import Merger, Merges, add_reach
from kgwork._apply.new_vectors import NewVectors
from kgwork._apply.preparing import Prepared
from kgwork._apply.working_set import DriftError, WorkingSet
from kgwork._base.errors import listing
from kgwork._frameworks.companions.changes import RecordedRow, puts_stand_in
from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._frameworks.companions.protocol import Companion
from kgwork._frameworks.companions.vectors import Embed
from kgwork._frameworks.connect import Beside
from kgwork._graph.changes import Change, UpdateNode, UpdateRelationship
from kgwork._graph.model import Lookup
from kgwork._graph.recorder import UnrestorableError
from kgwork._graph.store import Transaction
from kgwork._graph.values import digest
from kgwork._plan.conditions import (
    CompanionUnchanged,
    Condition,
    Linked,
    Missing,
    NoNewFact,
    NoNewMention,
    OtherSourcesUnchanged,
    Present,
    PropertyUnchanged,
    Unlinked,
    Unprotected,
)
from kgwork._plan.edit import Edit
from kgwork._plan.key_search import ScopedKey
from kgwork._plan.kinds import CUT, EDIT, FORGET, erases
from kgwork._plan.repair import Identity, Naming, Repair
from kgwork._planners.edit.changes import nodes_changed
from kgwork._profiles.schema import Selector
from kgwork._provenance.contributions import (
    SOURCES,
    Contribution,
    contributions_in,
    facts_stated,
    others_digest,
)
from kgwork._provenance.other_sources import others_contributions
from kgwork._provenance.outside_sources import OutsideSources
from kgwork._snapshot.requests import SoughtNames


@dataclass(frozen=True)
class Context:
    action: Action
    nodes: Mapping[int, Identity]
    naming: Naming
    lookups: Sequence[Lookup] = ()
    protect: Sequence[Selector] = ()
    companion: Companion | None = None
    text_matches: Mapping[SoughtNames, Sized] = field(default_factory=dict)  # by a second look, taken again
    merges: Merges | None = None
    beside: Beside | None = None
    embed: Embed | None = None
    forgotten: Forgotten | None = None
    vectors: NewVectors | None = None
    rows_made: Mapping[int, Sequence[RecordedRow]] = field(default_factory=dict)  # for an undo, by repair


class BatchRun:
    def __init__(self, transaction: Transaction, batch: Prepared, context: Context, journal: Journal):
        self._repairs = repairs = batch.repairs
        self._context = context
        footprint = batch.footprint()
        # A copy, since the transaction may yet be rolled back.
        of_commit = journal.header is not None and journal.header.of_commit
        self._effects = effects = journal.effects.on(footprint.nodes) if of_commit else journal.effects.copy()
        footprint.properties.update(name for selector in context.protect for name in selector.properties)
        if context.beside:
            footprint.properties.update(context.beside.framework.PROPERTIES)
            footprint.pairs |= {(end, start) for start, end in footprint.pairs}  # both ways share their rows
        if context.merges:
            add_reach(footprint, context.merges, repairs, effects)
        edits = [repair.edit for repair in repairs if repair.edit]
        if edits and context.merges:
            add_holders(footprint, context.merges.plan.profile, edits)
            effects.deleted_nodes |= not_yet_created(context.merges.plan, effects.applied)
        shared = set[int]()
        if of_commit:  # it reads no more of a busy entity's sources than the commit did
            shared, footprint.shared = footprint.shared, shared
            footprint.properties.add(SOURCES)
        self._working = working = WorkingSet(
            transaction, footprint, context.nodes, journal.nodes, context.naming, effects
        )
        self._others: dict[int, list[Contribution]] | None = None
        if shared:  # a batch has one commit
            entities = filter(None, map(working.find, shared))
            self._others = others_contributions(transaction, repairs[0].subject, entities)
        self._keys = KeysInUse(transaction, working.graph, set(self._keys_asked_for()))
        deleted_twins = None
        if context.action == "undo":
            deleted = (context.nodes[name] for name in effects.deleted_nodes)
            deleted_twins = Counter((known.property, known.key) for known in deleted if known.twins > 1)
        self._changer = Changer(working, self._keys, deleted_twins)
        has_merges = any(repair.merge for repair in repairs)
        self._merger = Merger(context.merges, working) if context.merges and has_merges else None
        self._editor = None
        if edits and context.merges and context.vectors:
            plan, _, late = context.merges
            self._editor = Editor(plan.profile, working, late, context.vectors)
        self._outside = context.companion and OutsideSources(context.companion, journal.effects.rows)
        self._rows = context.beside and RowKeeper(
            context.beside, transaction, working, context.embed, context.forgotten
        )

    def check(self) -> list[Entry]:
        """Try each repair on the working set, all or nothing."""
        entries, made = [], self._context.rows_made
        if self._rows:
            self._rows.read_ahead(row for repair in self._repairs for row in made.get(repair.id, repair.rows))
        for repair in self._repairs:
            entries.append(entry := self._try(repair))
            self._effects.absorb(self._context.action, entry, self._context.naming)
        return entries

    def write(self) -> dict[int, Identity]:
        """Write what `check` accepted, and return the identities of the nodes as they then are."""
        if self._rows:
            self._rows.compute_vectors()
        return self._working.write()

    def _keys_asked_for(self) -> Iterator[ScopedKey]:
        for repair in self._repairs:
            for condition in repair.conditions:
                if type(condition) is Missing:
                    for key in condition.keys:
                        yield self._context.lookups[condition.lookup], key
        changes = [change for repair in self._repairs for change in _certain_changes(repair)]
        yield from keys_asked_for(self._working, changes, undoing=self._context.action == "undo")

    def _try(self, repair: Repair) -> Entry:
        entry = Entry(repair.id, repair.kind, repair.subject, needs=repair.needs, stage=repair.stage)
        applying = self._context.action == "apply"
        for needed in repair.needs:
            if (needed in self._effects.applied) != applying:
                which = (
                    "It needs repair {}, which was not applied."
                    if applying
                    else "Repair {} still rests on it."
                )
                return structs.replace(entry, skipped=which.format(needed), waiting=True)
        if repair.stage and any(stage < repair.stage for stage in self._effects.skipped_stages):
            return structs.replace(entry, skipped="An earlier step of the forget was skipped.")
        if applying and repair.kind == FORGET and self._edits_only_the_deleted(repair):
            return entry
        self._working.savepoint()
        try:
            self._make(repair, entry)
            return entry
        except DriftError as drift:
            entry.skipped = re.sub("^the ", "The ", str(drift))
        except UnrestorableError as name:
            entry.skipped = f"{name} holds a type of value that kgwork could not write back."
        self._working.roll_back()
        return entry

    def _edits_only_the_deleted(self, repair: Repair) -> bool:
        """A forget also edits what another repair deletes, in case that one is not approved."""
        nodes, edges = self._effects.deleted_nodes, self._effects.deleted_edges
        return bool(repair.changes) and all(
            (isinstance(change, UpdateNode) and change.node in nodes)
            or (isinstance(change, UpdateRelationship) and change.edge.id in edges)
            for change in repair.changes
        )

    def _make(self, repair: Repair, entry: Entry) -> None:
        """The entry is filled in only if all goes well."""
        for condition in repair.conditions:
            self._confirm(condition)
        if repair.edit:
            return self._edit(repair.edit, entry)
        merged, changes, to_undo, became, stand_ins = None, repair.changes, [], {}, 0
        if repair.merge and self._merger:
            merged = self._merger.sides(repair.id, repair.merge)
            became = {self._working.node(merged[0]).id: self._working.node(merged[1]).id}
            changes, to_undo = self._merger.changes(repair.merge, *merged), self._merger.to_undo(*merged)
            for node in {*merged, *(change.node for change in changes if isinstance(change, UpdateNode))}:
                self._confirm(Unprotected(node))
        is_cut = repair.kind == CUT and self._context.action == "apply"
        restores_erased = self._context.action == "undo" and erases(repair.kind)
        for place, change in enumerate(changes):
            if repair.support and self._changer.is_in_use(change):
                continue
            if is_cut:
                change = self._changer.cutting(change, repair.renames or ())
            elif repair.renames is not None:
                change = self._changer.joining(change, repair.renames)
            own = repair.vectors and [new for new in repair.vectors if new.change == place]
            if own and self._context.vectors:
                change, count = self._context.vectors.added(change, own, self._working)
                stand_ins += count
            if restores_erased:
                take_back_change(self._changer, self._working, change)
            else:
                self._changer.make(change)
        if self._rows and self._context.action == "undo":
            entry.rows = self._rows.take_back(repair, self._context.rows_made[repair.id])
        elif self._rows:
            entry.rows = self._rows.make(repair.kind, repair.rows, became)
            entry.stand_ins = sum(map(puts_stand_in, entry.rows))
        entry.stand_ins += stand_ins
        entry.changes, entry.merged, entry.to_undo = self._working.graph.since_savepoint(), merged, to_undo
        return None

    def _edit(self, edit: Edit, entry: Entry) -> None:
        assert self._editor
        working = self._working
        found = [node.id for node in map(working.find, edit.entities) if node]
        for change in self._editor.changes(edit):
            for node in nodes_changed(change, edit):
                self._confirm(Unprotected(node))
            self._changer.make(change)
        # The rows of what is merged or split are worked out together.
        became = dict.fromkeys(found[1:], found[0]) if edit.action == "merge" else {}
        became |= {working.node(edit.division.new).id: found[0]} if edit.division else {}
        entry.rows = self._rows.make(EDIT, (), became) if self._rows else []
        entry.stand_ins = self._editor.stand_ins + sum(map(puts_stand_in, entry.rows))
        entry.changes = working.graph.since_savepoint()

    def _confirm(self, condition: Condition) -> None:
        working, context = self._working, self._context
        match condition:
            case Missing():
                for key in condition.keys:
                    sought = context.lookups[condition.lookup], key
                    if self._keys.in_store(sought) or self._keys.given(sought):
                        raise DriftError(f"{key} was missing at the audit, and exists now.")
            case Unprotected():
                node = working.node(condition.node)
                for selector in context.protect:
                    if selector.matches(node.labels, node.properties):
                        raise DriftError(f"{working.shown(condition.node)} is protected now.")
            case Present():
                working.node(condition.node)
            case PropertyUnchanged(element=element):
                found = working.node(element) if isinstance(element, int) else working.relationship(element)
                if digest(found.properties.get(condition.property)) not in condition.digests:
                    raise DriftError(f"{condition.property} of {working.shown(element)} has changed.")
            case Linked():
                if not working.between(condition.edge):
                    raise DriftError(f"{working.shown(condition.edge)} is gone.")
            case Unlinked(edge=edge):
                ways = edge, structs.replace(edge, start=edge.end, end=edge.start)
                if working.find(edge.start) and working.find(edge.end) and any(map(working.between, ways)):
                    raise DriftError(f"{working.shown(edge)} was missing at the audit, and exists now.")
            case OtherSourcesUnchanged():
                node = working.node(condition.node)
                links = (link for link in working.at(condition.node) if link.start == node.id)
                given = contributions_in(links) if self._others is None else self._others.get(node.id, [])
                if others_digest(node.properties.get("id"), given, condition.sources) != condition.digest:
                    raise DriftError(
                        f"What other sources say of {working.shown(condition.node)} has changed."
                    )
            case NoNewFact():
                stated = facts_stated(working.at(condition.node), condition.sources)
                if new := stated.keys() - condition.facts:
                    raise DriftError(
                        f"{stated[min(new)]} was committed again and gave {working.shown(condition.node)} "
                        "a new fact. Undo that commit first; or reject the pair, and commit the source again."
                    )
            case NoNewMention(names=names):
                if len(context.text_matches[names]) > condition.chunks:
                    raise DriftError(f"A text that came after the audit names {' and '.join(names)}.")
            case CompanionUnchanged(file, keys, field, expected, inverse):
                outside = self._outside
                if not outside or outside.digest(file, keys, field, inverse=inverse) != expected:
                    raise DriftError(f"What {file} says of {listing(keys)} has changed.")


def _certain_changes(repair: Repair) -> list[Change]:
    """An edit's preview may have neighbours that come with an earlier edit, which may be left out."""
    if not (edit := repair.edit):
        return repair.changes
    return [own for own in repair.changes if not isinstance(own, UpdateNode) or own.node in edit.entities]
