"""What a name in a row means. The graph may be as it was before the file's edits, or after any of them.

So a name that is gone is followed through the rows that come after, and an entity that has its name from a
later row is not the one that an earlier row means.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import structs
from rapidfuzz import fuzz, process

from kgwork._base.errors import counted, listing
from kgwork._graph.model import Node
from kgwork._graph.values import Properties
from kgwork._planners.edit.file import EditRow, RowError, row_digest, type_given
from kgwork._planners.edit.past import Past
from kgwork._planners.edit.preview import Preview
from kgwork._planners.edit.types import types_of, unquoted
from kgwork._planners.forget.spellings import fold_unquoted
from kgwork._provenance.edit_records import edits_in, former_names, has_row

_LEAST_SIMILARITY = 70
_MOST_SEARCHES = 200  # for near names, each of which reads every name
_NAMESAKES_SHOWN = 10


class Superseded(Exception):
    """A later row has merged or removed what this one is about, so nothing is left to do."""


class Names:
    def __init__(self, preview: Preview, rows: Sequence[EditRow], past: Past) -> None:
        self._preview, self._past, self._searches = preview, past, 0
        # By a folded name, the rows that take it away, and those that give it.
        self._taking, self._giving = (
            defaultdict[str, list[EditRow]](list),
            defaultdict[str, list[EditRow]](list),
        )
        self._retyping = defaultdict[str, list[EditRow]](list)  # by the old type, or else by the entity
        self._typing = defaultdict[str, list[tuple[int, str]]](list)
        self._first_asking: dict[str, int] = {}  # by a folded type, the first row that looks for it
        for row in rows:
            for kind in filter(None, (row.type, row.from_type, *row.fact[1:-1])):
                self._first_asking.setdefault(fold_unquoted(kind), row.number)
            for name in {fold_unquoted(name) for name in _old_names(row)}:
                self._taking[name].append(row)
            if row.action in ("rename", "merge", "split"):
                self._giving[fold_unquoted(row.to)].append(row)
            if kind := type_given(row):
                self._typing[fold_unquoted(kind)].append((row.number, row_digest(row)))
            if row.action == "retype" and not row.fact:
                self._retyping[fold_unquoted(row.from_type or row.entity)].append(row)

    def one(self, row: EditRow, name: str) -> int:
        """The entity that has or had this name."""
        if found := self.find(row, name, row.number, by_type=True):
            return self.only(row, name, found)
        raise RowError(self.nothing_fits(row, name))

    def find(self, row: EditRow, name: str, since: int, *, by_type: bool) -> list[int]:
        """`since` is the number of the first row that may have taken the name away."""
        types = self.later_types(row, row.type, name) if by_type and row.type else None
        if found := self.bearers(row, name, since, types):
            return found
        if later := self._next(row, name, since):
            if later.action != "rename":
                raise Superseded
            return self.find(row, later.to, later.number + 1, by_type=by_type)
        return self.once_called(row, name, types)

    def once_called(self, row: EditRow, name: str, types: set[str] | None = None) -> list[int]:
        named = self._candidates(row, name, types)
        return [node for node in named if fold_unquoted(name) in map(fold_unquoted, self._former(node))]

    def bearers(self, row: EditRow, name: str, since: int, types: set[str] | None = None) -> list[int]:
        """Those that have it now, and not from a later row."""
        givers, found = self.later_givers(row, name, since), self._called(row, name, types)
        return [node for node in found if not any(self._has_given(giver, node, since) for giver in givers)]

    def _called(self, row: EditRow, name: str, types: set[str] | None = None) -> list[int]:
        """Letter case counts only where one has or had the name exactly."""
        preview, candidates, folded = self._preview, self._candidates(row, name, types), fold_unquoted(name)
        spelt = {
            node: {
                own for own in (unquoted(preview.name(node)), preview.name(node), preview.key(node)) if own
            }
            for node in candidates
        }
        every = {own for spellings in spelt.values() for own in spellings if fold_unquoted(own) == folded}
        had = {name} if any(name in map(unquoted, self._former(node)) for node in candidates) else set()
        meant = self._past.meant(name, every | had)
        return [node for node in candidates if not meant.isdisjoint(spelt[node])]

    def later_names(self, row: EditRow, name: str, until: float = math.inf) -> set[str]:
        """This name, folded, and those that renames and merges give it before the row `until`."""
        names, since = {fold_unquoted(name)}, row.number
        while (later := self._next(row, name, since)) and later.number < until and later.to:
            name, since = later.to, later.number + 1
            names.add(fold_unquoted(name))
        return names

    def is_merged_later(self, row: EditRow, name: str) -> bool:
        others = (*self._taking.get(fold_unquoted(name), ()), *self._giving.get(fold_unquoted(name), ()))
        return any(other.action == "merge" and other.number > row.number for other in others)

    def others_called(self, name: str, entity: int) -> list[int]:
        """In its tenant, whatever their letter case or type."""
        preview, folded = self._preview, fold_unquoted(name)
        return [
            node
            for node in sorted(preview.by_name[folded] - {entity})
            if preview.region.has(node) and preview.tenants[node] == preview.tenants[entity]
            if folded in (fold_unquoted(preview.name(node)), fold_unquoted(preview.key(node) or ""))
        ]

    def later_givers(self, row: EditRow, name: str, since: int) -> list[EditRow]:
        """The rows that give this name to another entity, once a row has taken it away."""
        taker = self._next(row, name, since)
        givers = self._giving.get(fold_unquoted(name), ())
        return [giver for giver in givers if taker and giver.number > taker.number and _meet(row, giver)]

    def later_types(self, row: EditRow, kind: str, entity: str = "") -> set[str]:
        """This type, folded, and what the rows from this one on make of it."""
        types, waiting = {fold_unquoted(kind)}, [fold_unquoted(kind), fold_unquoted(entity)]
        while waiting:
            for later in self._retyping.get(sought := waiting.pop(), ()):
                is_meant = bool(later.from_type) == (sought in types) and later.number >= row.number
                if is_meant and _meet(row, later) and (new := fold_unquoted(later.to)) not in types:
                    types.add(new)
                    waiting.append(new)
        return types

    def is_asked_for_before(self, row: EditRow, kind: str) -> bool:
        """If so, what gets this type from the row must be told from what had it."""
        return self._first_asking.get(fold_unquoted(kind), row.number) < row.number

    def has_type_from_later_row(self, row: EditRow, kind: str, properties: Properties) -> bool:
        givers = self._typing.get(fold_unquoted(kind), ())
        return any(number > row.number and has_row(properties, digest) for number, digest in givers)

    def only(self, row: EditRow, name: str, found: list[int]) -> int:
        if len(found) == 1:
            return found[0]
        preview = self._preview
        if len(typed := [node for node in found if fold_unquoted(row.type) in self._types(node)]) == 1:
            return typed[0]  # the others have a type that a later row gives
        shown = "; ".join(map(self._told_apart, found[:_NAMESAKES_SHOWN]))
        ways = ["its key"] * any(
            preview.key(node) != preview.name(node) for node in found if preview.key(node)
        )
        ways += ["its exact spelling"] * (len(set(map(preview.name, found))) > 1)
        ways += ["`type`"] * (len({frozenset(self._types(node)) for node in found}) > 1)
        ways += ["`tenant`"] * (len({preview.tenants[node] for node in found}) > 1)
        way_out = (
            f"Name one by {' or '.join(ways)}."
            if ways
            else "A merge takes all if it lists the name as often."
        )
        raise RowError(f"{name!r} fits {counted(len(found), 'entity', 'entities')}: {shown}. {way_out}")

    def nothing_fits(self, row: EditRow, name: str) -> str:
        preview = self._preview
        others = self._candidates(row, name, None)
        if row.type and (named := self.bearers(structs.replace(row, type=""), name, row.number)):
            return f"No {name!r} has the type {row.type}. There is {listing(map(self._told_apart, named))}."
        if renamed := [node for node in others if name in map(unquoted, self._former(node))]:
            return f"{name!r} is called {preview.name(renamed[0])!r} by now."
        where = f" in the tenant {row.tenant}" if row.tenant else ""
        names = preview.snapshot.of_role("entity")["name"]
        return f"No entity{where} has the name or key {name!r}.{self.nearest(name, names)}"

    def nearest(self, name: str, choices: Iterable[str]) -> str:
        self._searches += 1
        found = process.extract(
            name,
            list(dict.fromkeys(choices)) if self._searches <= _MOST_SEARCHES else [],
            scorer=fuzz.WRatio,
            processor=str.casefold,
            score_cutoff=_LEAST_SIMILARITY,
            limit=3,
        )
        return f" The nearest: {', '.join(repr(unquoted(near)) for near, *_ in found)}." if found else ""

    def _candidates(self, row: EditRow, name: str, types: set[str] | None) -> list[int]:
        preview = self._preview
        found = [
            node
            for node in sorted(preview.by_name[fold_unquoted(name)])
            if preview.region.has(node) and row.tenant in ("", preview.tenants[node])
        ]
        if not row.type or not (types or self._is_type_of(row, name, found)):
            return found
        return [
            node for node in found if self._fits(row, node, types or self.later_types(row, row.type, name))
        ]

    def _is_type_of(self, row: EditRow, name: str, found: list[int]) -> bool:
        """A row with several names has one `type`. It is about those of which one has or had it."""
        kind, takers = fold_unquoted(row.type), self._taking.get(fold_unquoted(name), ())
        return any(kind in self._types(node) or self._has_absorbed(row, node, name) for node in found) or any(
            taker.entity and taker.number > row.number and fold_unquoted(taker.type) == kind
            for taker in takers
        )

    def _fits(self, row: EditRow, node: int, types: set[str]) -> bool:
        properties = self._preview.region.node(node).properties
        if row.action == "merge" and has_row(properties, row_digest(row)):
            return True
        return not (
            types.isdisjoint(self._types(node)) or self.has_type_from_later_row(row, row.type, properties)
        )

    def _has_absorbed(self, row: EditRow, node: int, name: str) -> bool:
        records = edits_in(self._preview.region.node(node).properties)
        return any(
            own.row == row_digest(row) and fold_unquoted(own.name) == fold_unquoted(name) for own in records
        )

    def _types(self, node: int) -> set[str]:
        """As it is now, and as the audit found it."""
        preview = self._preview
        states: list[Node] = [preview.region.node(node), *filter(None, [preview.read.nodes.get(node)])]
        return {fold_unquoted(kind) for state in states for kind in types_of(preview.profile, state)}

    def _former(self, node: int) -> list[str]:
        return former_names(self._preview.region.node(node).properties)

    def _next(self, row: EditRow, name: str, since: int) -> EditRow | None:
        takers = self._taking.get(fold_unquoted(name), ())
        return next((taker for taker in takers if taker.number >= since and _meet(row, taker)), None)

    def _has_given(self, giver: EditRow, node: int, since: int) -> bool:
        is_recorded = has_row(self._preview.region.node(node).properties, row_digest(giver))
        return is_recorded or self._is_spent(giver, since)

    def _is_spent(self, row: EditRow, since: int) -> bool:
        """For a graph that has lost the record: nothing has its old names, nor will before its turn."""
        return row.action != "split" and not any(
            self._called(row, name)
            or any(
                since <= giver.number < row.number and not self._is_spent(giver, giver.number)
                for giver in self._giving.get(fold_unquoted(name), ())
            )
            for name in _old_names(row)
        )

    def _told_apart(self, node: int) -> str:
        preview = self._preview
        name, key = preview.name(node), preview.key(node)
        signs = [
            *types_of(preview.profile, preview.region.node(node)),
            f"key {key}" * (key not in (None, name)),
        ]
        signs += [f"tenant {tenant}" * bool(preview.profile.tenant) for tenant in [preview.tenants[node]]]
        return f"{name!r} ({', '.join(filter(None, signs))})" if any(signs) else repr(name)


def _old_names(row: EditRow) -> list[str]:
    if row.action == "merge":
        return [name for name in row.entities if name != row.to]
    return [row.entity] if row.entity and row.action in ("rename", "remove") else []


def _meet(one: EditRow, other: EditRow) -> bool:
    """Whether they can be about the same entity."""
    return not (one.tenant and other.tenant and one.tenant != other.tenant)
