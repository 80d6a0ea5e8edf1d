"""The entities and facts that kgwork's own runs have removed and added, by name, from their journals."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from kgwork._apply.journal import Entry, Journal
from kgwork._base.text import fold_name
from kgwork._graph.model import Node
from kgwork._graph.recorded import (
    NodeCreated,
    NodeDeleted,
    NodeUpdated,
    RelationshipCreated,
    RelationshipDeleted,
    RelationshipUpdated,
)
from kgwork._plan.kinds import EDIT, FORGET, NEW_ENTITY
from kgwork._plan.repair import Identity
from kgwork._profiles.schema import Profile
from kgwork._runs import folder
from kgwork._runs.files import Listed
from kgwork._snapshot.census import Named, type_of
from kgwork._snapshot.roles import first_key, roles_of


class OwnChanges(NamedTuple):
    """The names are `folded`."""

    forgotten: Counter[Named]
    removed: Counter[Named]
    added: Counter[Named]
    renamed: Counter[Named]  # by a forget: an entity's old name and its new one
    edited: Counter[Named]  # the same, by an edit


def no_changes() -> OwnChanges:
    return OwnChanges(Counter(), Counter(), Counter(), Counter(), Counter())


def folded(named: Named, profile: Profile) -> Named:
    """A model that reads a text again may write a name in another letter case."""
    parts = tuple(map(fold_name, named))
    return min(parts, parts[::-1]) if profile.facts.undirected else parts


def last_written(run: Listed) -> str | None:
    """When it last changed its graph, in the form of `State.started`."""
    if run.state.tally:
        return run.state.tally.at
    try:
        modified = (run.path / folder.JOURNAL).stat().st_mtime
    except FileNotFoundError:
        return None
    return datetime.fromtimestamp(modified, UTC).isoformat(timespec="microseconds")


def read_own_changes(run: Path, profile: Profile) -> tuple[OwnChanges, OwnChanges]:
    """Those of the repairs that are in force, and those that an undo made."""
    made: list[tuple[int, str, bool, Named]] = []
    renames: list[tuple[int, str, Named]] = []

    def note(entries: list[Entry], nodes: Mapping[int, Identity]) -> None:
        made.extend(_changes_in(entries, nodes, profile))
        renames.extend((e.repair, e.kind, names) for e in entries for names in _renames_in(e, nodes, profile))

    journal = Journal(run / folder.JOURNAL, note)
    in_force = set(journal.effects.applied)
    if (batch := journal.unsettled) and batch.action == "apply":  # the graph may have committed it
        note(batch.entries, journal.nodes | batch.nodes)
        in_force |= {entry.repair for entry in batch.entries}
    standing, undone = no_changes(), no_changes()
    for repair, kind, is_removal, named in made:
        if repair not in in_force:
            (undone.added if is_removal else undone.removed)[named] += 1
        elif is_removal:
            (standing.forgotten if kind == FORGET else standing.removed)[named] += 1
        else:
            standing.added[named] += 1
    for repair, kind, (old, new) in renames:
        own = standing.renamed if kind == FORGET else standing.edited
        own[(old, new) if repair in in_force else (new, old)] += 1
    return standing, undone


def _renames_in(entry: Entry, nodes: Mapping[int, Identity], profile: Profile) -> Iterator[Named]:
    """From the name at the audit. A forget gives another where only the forgotten document gave it."""
    spec = profile.nodes["entity"]
    for change in entry.changes if entry.kind in (FORGET, EDIT) else ():
        if isinstance(change, NodeUpdated):
            old, new = (first_key(side, (*spec.name, *spec.key)) for side in (change.before, change.after))
            if old and new and old != new and (entry.kind == EDIT or old[0] in (spec.name or spec.key)):
                yield (
                    fold_name(nodes[change.node].name if entry.kind == EDIT else str(old[1])),
                    fold_name(str(new[1])),
                )


def _changes_in(
    entries: list[Entry], nodes: Mapping[int, Identity], profile: Profile
) -> Iterator[tuple[int, str, bool, Named]]:
    """Each with its repair, that repair's kind, and whether it is a removal."""
    no_facts = {link.type for link in profile.links} | {members.type for members in profile.members}
    of_others = {label for role, spec in profile.nodes.items() if role != "entity" for label in spec.labels}

    def name(node: int) -> str:
        """One without a name is shown with its number in the run."""
        known = nodes[node]
        return "" if not known.twins and known.name.endswith(f" #{node}") else known.name

    changes = [(entry, change) for entry in entries for change in entry.changes]
    of_nodes = [(entry, change) for entry, change in changes if isinstance(change, NodeCreated | NodeDeleted)]
    roles = roles_of([Node(c.node, c.labels, c.properties) for _, c in of_nodes], profile)
    for (entry, of_node), role in zip(of_nodes, roles, strict=True):
        if role == "entity":
            named = folded((name(of_node.node),), profile)
            yield entry.repair, entry.kind, isinstance(of_node, NodeDeleted), named
    for entry in entries:
        if entry.changes and entry.subject.endswith(NEW_ENTITY):  # its node was a stub, which counts as none
            yield entry.repair, entry.kind, False, folded((entry.subject.removesuffix(NEW_ENTITY),), profile)
    for entry, change in changes:
        if isinstance(change, RelationshipCreated | RelationshipDeleted):
            edge = change.edge
            if edge.type not in no_facts and of_others.isdisjoint(
                nodes[n].label for n in (edge.start, edge.end)
            ):
                fact = name(edge.start), type_of(profile, edge.type, edge.properties), name(edge.end)
                yield entry.repair, entry.kind, isinstance(change, RelationshipDeleted), folded(fact, profile)
        elif isinstance(change, RelationshipUpdated) and profile.facts.type in change.after:  # another type
            for is_removal, values in (True, change.before), (False, change.after):
                fact = name(change.edge.start), type_of(profile, "", values), name(change.edge.end)
                yield entry.repair, entry.kind, is_removal, folded(fact, profile)
