"""The rows of a batch: those that its repairs name, and those that follow from what they do to the graph."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

from kgwork._apply.changing import after_cut
from kgwork._apply.later_vectors import take_back_vector
from kgwork._apply.working_set import DriftError, WorkingSet
from kgwork._base.errors import AtWorkError
from kgwork._frameworks.companions.changes import (
    CleanTable,
    DeleteRow,
    EmbedRow,
    RecordedRow,
    RowChange,
    RowChanged,
    UpdateRow,
    change_row,
    reversed_rows,
    row_digest,
)
from kgwork._frameworks.companions.editor import RowEditor
from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._frameworks.companions.protocol import Item
from kgwork._frameworks.companions.vectors import Embed, Vectors
from kgwork._frameworks.connect import Beside
from kgwork._graph.changes import Edge
from kgwork._graph.model import Lookup, Node, Relationship
from kgwork._graph.store import Transaction
from kgwork._graph.values import Key, same
from kgwork._plan.kinds import CUT, KINDS, erases
from kgwork._plan.repair import Repair


def require_idle(beside: Beside | None) -> None:
    """A framework holds its stores in memory, and would write its own version over ours."""
    if beside and (sign := beside.framework.sign_of_work(beside.companion)):
        raise AtWorkError(sign)


def still_fitting(beside: Beside, transaction: Transaction, rows: Iterable[RecordedRow]) -> list[RecordedRow]:
    """After a kill, a table of vectors may have been removed or made again before its rows are written."""
    vectors = Vectors(RowEditor(beside.companion, transaction), beside.framework, None)
    return list(filter(vectors.fits, rows))


class RowKeeper:
    def __init__(
        self,
        beside: Beside,
        transaction: Transaction,
        working: WorkingSet,
        embed: Embed | None,
        forgotten: Forgotten | None,
    ):
        self._beside, self._forgotten = beside, forgotten
        self._framework, self._working = beside.framework, working
        self._editor = RowEditor(beside.companion, transaction)
        self._misfit = getattr(beside.companion, "misfit", None)
        self._usual_rows = getattr(beside.companion, "usual_rows", None)
        self._vectors = Vectors(
            self._editor, beside.framework, embed, set(forgotten.old_vectors if forgotten else ())
        )
        self._holders: dict[Lookup, dict[Key, list[int]]] = {}

    def read_ahead(self, named: Iterable[RowChange | RecordedRow]) -> None:
        """Where each reading is a request to a server, ask at once for the rows that the batch is about."""
        if not self._usual_rows:
            return
        graph, keys = self._working.graph, defaultdict(set)
        for change in named:
            if not isinstance(change, CleanTable):
                keys[change.table].add(change.key)
        facts = {fact.id: fact for node in graph.nodes for fact in graph.at(node)}.values()
        whole = [fact for fact in facts if fact.start in graph.nodes and fact.end in graph.nodes]
        for item in *map(self._item, graph.nodes.values()), *map(self._item, whole):
            for table, key in self._usual_rows(item):
                keys[table].add(key)
        for table, own in keys.items():
            self._editor.fetch(table, own)

    def make(self, kind: str, planned: Sequence[RowChange], became: Mapping[int, int]) -> list[RecordedRow]:
        """After a repair's changes to the graph. `became` has the survivor of each duplicate, by their ids.

        An entity that is split off counts as a duplicate of the one that it comes from.
        """
        with self._editor.all_or_nothing() as made:
            first = len(self._editor.changes)
            self._make(kind, planned, became)
            self._require_fit(self._editor.changes[first:])
        return made

    def take_back(self, repair: Repair, rows: Sequence[RecordedRow]) -> list[RecordedRow]:
        with self._editor.all_or_nothing() as made:
            self._take_back(repair, rows)
        return made

    def compute_vectors(self) -> None:
        self._vectors.compute()

    def _make(self, kind: str, planned: Sequence[RowChange], became: Mapping[int, int]) -> None:
        follow = partial(self._vectors.follow, afresh=KINDS[kind].erases)
        for change in planned:
            if isinstance(change, EmbedRow):
                self._embed(change, afresh=KINDS[kind].erases)
                continue
            if isinstance(change, CleanTable):
                self._clean(change.table)
                continue
            table, key = change.table, change.key
            if (row := self._editor.get(table, key)) is None:
                raise DriftError(f"The row {key} of {table} is gone.")
            if isinstance(change, DeleteRow) and row_digest(row) == change.digest:
                self._editor.delete(table, key)
            elif kind == CUT and isinstance(change, UpdateRow):
                self._editor.update(table, key, after_cut(row, change.before)[1])
            elif not isinstance(change, DeleteRow) and same(
                {n: row.get(n) for n in change.before}, change.before
            ):
                self._editor.update(table, key, change.after)
            else:
                raise DriftError(f"The row {key} of {table} has changed.")
            self._framework.follow_row(self._editor, table, key, row)
            if item := self._framework.item_in_row(table, key, row):
                follow([item], list(self._item_in(table, key)))
        for before, after in self._differences(became):
            self._framework.follow(self._editor, before, after)
            if after or not any(map(self._is_shared, before)):
                follow(before, after)

    def _clean(self, table: str) -> None:
        assert self._forgotten
        if table in self._editor.tables:
            beside = self._beside
            self._editor.clean(table, beside.caches.leftovers(beside.companion, table, self._forgotten))

    def _is_shared(self, deleted: Item) -> bool:
        """Whether a node that is still there has the same vector."""
        place, editor = self._framework.vector_place(deleted), self._editor
        if not (place and place.holders):
            return False
        if place.holders not in self._holders:
            holders = self._holders[place.holders] = defaultdict(list)
            for key, node in editor.transaction.find(place.holders, editor.scan(place.table)):
                holders[key].append(node)
        return not all(map(self._working.graph.is_deleted, self._holders[place.holders][place.key]))

    def _require_fit(self, changes: Iterable[RecordedRow]) -> None:
        """A database's columns have limits, and its rows are written when the graph can no longer go back."""
        for change in changes:
            row = change.after if isinstance(change, RowChanged) else None
            if row and self._misfit and (why := self._misfit(change.table, change.key, row)):
                raise DriftError(why)

    def _take_back(self, repair: Repair, made: Sequence[RecordedRow]) -> None:
        vector_tables = self._framework.VECTOR_TABLES if erases(repair.kind) else ()
        overtaken: dict[tuple[str, str], list[RowChanged]] = defaultdict(list)
        for change in filter(self._vectors.fits, reversed_rows(made)):
            place = change.table, change.key
            if (place not in overtaken and self._editor.make(change)) or not isinstance(change, RowChanged):
                continue
            if change.table in vector_tables:
                overtaken[place].append(change)
                continue
            if change.in_cache:
                self._editor.put_back(change)
                continue
            row = self._editor.get(change.table, change.key)
            # A row that is already as the undo would leave it is in nobody's way.
            if not change_row({change.key: row} if row else {}, reversed_rows([change])[0]):
                what = "is there again" if change.before is None else "has changed or is gone"
                raise DriftError(f"The row {change.key} of {change.table} {what}.")
        # If the step changed no text, and only renewed stand-ins, the later vectors are the better ones.
        if repair.changes or any(change.table not in vector_tables for change in made):
            for changes in overtaken.values():
                take_back_vector(self._editor, changes)

    def _embed(self, change: EmbedRow, *, afresh: bool) -> None:
        if afresh:
            with suppress(DriftError):  # what has gone since has no stand-in left
                self._vectors.drop_stand_in(self._embedded(change))
        elif why := self._vectors.fill(self._embedded(change)):
            raise DriftError(why)

    def _embedded(self, change: EmbedRow) -> Item:
        if isinstance(change.of, str):
            item = next(self._item_in(change.of, change.key), None)
        elif isinstance(change.of, Edge):
            item = next(map(self._item, self._working.between(change.of)), None)
        else:
            item = self._item(self._working.node(change.of))
        if item is None:
            raise DriftError("It is gone.")
        return item

    def _item_in(self, table: str, key: str) -> Iterator[Item]:
        row = self._editor.get(table, key)
        if row and (item := self._framework.item_in_row(table, key, row)):
            yield item

    def _differences(self, became: Mapping[int, int]) -> Iterable[tuple[list[Item], list[Item]]]:
        """What became what: a merge makes one of two entities, and of their facts with a third."""
        groups: dict[Hashable, tuple[list[Item], list[Item]]] = defaultdict(lambda: ([], []))
        sides = self._working.graph.differences()
        earlier = {old.id: old for old, _ in sides if isinstance(old, Node)}
        for survivor in map(self._working.graph.nodes.__getitem__, set(became.values())):
            own = next((pair for pair in sides if pair[1] is survivor), (survivor, survivor))
            sides = [own, *(pair for pair in sides if pair is not own)]
        for old, new in sides:
            for side, element in enumerate((old, new)):
                if isinstance(element, Node):
                    groups[became.get(element.id, element.id)][side].append(self._item(element))
                elif element:
                    ends = frozenset(became.get(end, end) for end in (element.start, element.end))
                    groups[element.type, ends][side].append(self._item(element, {} if side else earlier))
        for old, _ in sides:
            if isinstance(old, Relationship):
                start, end = (became.get(end, end) for end in (old.start, old.end))
                if not (after := groups[old.type, frozenset([start, end])][1]):
                    after += self._parallel(start, old.type, end)
        done = {new.id for _, new in sides if isinstance(new, Relationship)}
        return [*groups.values(), *(pair for old, new in sides for pair in self._at_renamed(old, new, done))]

    def _at_renamed(
        self, old: object, new: object, done: set[int]
    ) -> Iterator[tuple[list[Item], list[Item]]]:
        """A fact's rows go by the keys of its ends. A repair that changes one names those facts."""
        if not (isinstance(old, Node) and isinstance(new, Node)):
            return
        graph, key = self._working.graph, self._working.identities[self._working.names[new.id]].property or ""
        for fact in graph.at(new.id) if old.properties.get(key) != new.properties.get(key) else ():
            if fact.id not in done and fact.start in graph.nodes and fact.end in graph.nodes:
                yield [self._item(fact, {old.id: old})], [self._item(fact)]

    def _parallel(self, start: int, type: str, end: int) -> list[Item]:
        """A fact that stays between these ends, in either direction. It keeps the rows that they share."""
        graph = self._working.graph
        return list(map(self._item, [*graph.between(start, type, end), *graph.between(end, type, start)][:1]))

    def _item(self, element: Node | Relationship, earlier: Mapping[int, Node] = {}) -> Item:
        """`earlier` has nodes as they were before the repair."""
        if isinstance(element, Node):
            return Item(element.labels, element.properties)
        ends = (
            earlier.get(end) or self._working.graph.last_seen(end) for end in (element.start, element.end)
        )
        return Item((element.type,), element.properties, tuple(end.properties for end in ends))
