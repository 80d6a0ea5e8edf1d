"""Plan the rows that set a value or a type, and those that add or remove a fact."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import product

from kgwork._base.errors import counted, listing
from kgwork._graph.model import Node, Relationship, edited
from kgwork._graph.values import Properties, Value, same
from kgwork._plan.edit import Edit, Statement
from kgwork._planners.edit.entity_rows import EntityRows
from kgwork._planners.edit.file import EditRow, RowError, row_digest
from kgwork._planners.edit.names import Names, Superseded
from kgwork._planners.edit.past import Past
from kgwork._planners.edit.preview import Preview, Step
from kgwork._planners.edit.types import facts_have_types, retyped, type_of_fact, types_of, unquoted
from kgwork._planners.edit.values import Values
from kgwork._planners.forget.spellings import fold_unquoted
from kgwork._provenance.edit_records import edits_in, is_by_hand
from kgwork._snapshot.columns import rows
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.roles import roles_of

_AT_ONCE = 1_000  # entities or facts of one repair, which is never split over two transactions
_ANY_TYPE = "RELATED_TO"
_TYPE = "(type)"


class ValueRows:
    """Each method returns the entities that its row is about, and adds a step unless that is in force."""

    def __init__(
        self,
        preview: Preview,
        names: Names,
        values: Values,
        entities: EntityRows,
        past: Past,
        every: Sequence[EditRow],
    ) -> None:
        self._preview, self._names, self._values, self._past = preview, names, values, past
        self._profile, self._region, self._entities = preview.profile, preview.region, entities
        self._claims: dict[tuple[object, str], tuple[int, Value]] = {}
        self.conflicts: dict[int, str] = {}
        self.facts: dict[int, list[Relationship]] = {}  # that each row is about
        self._by_ends = defaultdict[str, list[EditRow]](list)  # the rows on facts, and those that split
        self._adding = {row_digest(row): row.number for row in every if row.action in ("add", "retype")}
        for row in every:
            for name in {*row.fact[:1], *row.fact[-1:], *[row.entity] * (row.action == "split")}:
                self._by_ends[fold_unquoted(name)].append(row)

    def set(self, row: EditRow) -> Asking[list[int]]:
        if row.fact:
            ends, facts = self._facts(row)
            values = yield from self._values.fitted("fact", {row.property: row.value}, facts[0].properties)
            self._step(row, self._on_facts(row, "set", facts, values=values), self._setting(row))
            return ends
        node = self._names.one(row, row.entity)
        self._entities.require_stored(node)
        entity, spec = self._region.node(node), self._profile.nodes["entity"]
        if row.property in spec.name[:1]:
            raise RowError(f"`{row.property}` is its name, which must be text, and not empty.")
        values = yield from self._values.fitted("entity", {row.property: row.value}, entity.properties)
        self._claim(row, node, values)
        self._require_role(Node(node, entity.labels, edited(entity.properties, values)))
        self._step(
            row, Edit("set", row_digest(row), [node], values=values), self._setting(row), [f".{row.property}"]
        )
        return [node]

    def retype(self, row: EditRow) -> list[int]:
        later = self._names.later_types(row, row.to) - {fold_unquoted(row.to)}
        fields = {
            "to": row.to,
            "is_recorded": self._names.is_asked_for_before(row, row.to),
        }
        if row.from_type:
            self._retype_all(row, fields)
            return []
        if row.fact:
            self._require_types()
            ends, facts = self._facts(row)
            self._claim(row, (*ends, fold_unquoted(row.fact[1] if row.fact[2:] else "")), {_TYPE: row.to})
            facts = [fact for fact in facts if fold_unquoted(type_of_fact(self._profile, fact)) not in later]
            if facts:
                self._step(
                    row, self._on_facts(row, "retype", facts, **fields), f"Gives it the type {row.to}."
                )
            return ends
        self._entities.reunite(row)
        node = self._names.one(row, row.entity)
        self._entities.require_stored(node)
        self._claim(row, node, {_TYPE: row.to})
        if later.isdisjoint(map(fold_unquoted, types := types_of(self._profile, self._region.node(node)))):
            reason = f"Changes its type from {' and '.join(types) or 'none'} to {row.to}."
            self._retype(row, Edit("retype", row_digest(row), [node], **fields), reason)  # type: ignore[arg-type]
        return [node]

    def remove(self, row: EditRow) -> list[int]:
        try:
            ends, facts = self._facts(row, may_be_gone=True)
        except _NoSuchEnd:
            ends, facts = [], []
        self._entities.found_nothing |= set() if facts else {row.number}
        if facts := [fact for fact in facts if not self._is_added_later(row, fact)]:
            reason = (
                "Removes this fact."
                if len(facts) == 1
                else f"Removes this fact, which is stored {len(facts):,} times."
            )
            self._step(row, self._on_facts(row, "remove", facts), reason)
            if any(is_by_hand(fact.properties) for fact in facts) and row_digest(row) in self._past.applied():
                self._preview.steps[-1].doubt = "a person has worked on this fact since the row was applied"
        return ends

    def add(self, row: EditRow) -> Asking[list[int]]:
        preview, profile = self._preview, self._profile
        if self._later(row, "remove"):
            raise Superseded
        (start, end), facts = self._facts(row, may_be_gone=True)
        if start == end or preview.tenants[start] != preview.tenants[end]:
            raise RowError("A fact joins two different entities of one tenant.")
        if facts:
            values = yield from self._values.fitted("fact", row.properties, facts[0].properties)
            reason = f"The fact is there, and gets another {listing(values)}."
            self._step(row, self._on_facts(row, "set", facts, values=values), reason)
            return [start, end]
        kind = row.fact[1] if row.fact[2:] else _ANY_TYPE
        fact = Statement(start, self._relationship_type(kind), end, kind if profile.facts.type else None)
        if any(fact.type == link.type for link in profile.links):
            raise RowError(f"A {fact.type} relationship ties something to its source, and is no fact.")
        defaults = self._values.of_new_fact(row_digest(row), fact, kind if row.fact[2:] else "is related to")
        values = yield from self._values.fitted("fact", row.properties, defaults)
        self._claim(row, fact, values)
        lengths = self._values.vector_lengths()
        edit = Edit(
            "add", row_digest(row), [], [fact], values=values, defaults=defaults, vector_lengths=lengths
        )
        self._step(row, edit, "Adds this fact. It counts as made by hand, and needs no source.")
        return [start, end]

    def _facts(self, row: EditRow, *, may_be_gone: bool = False) -> tuple[list[int], list[Relationship]]:
        """Its two entities, and all the facts that it means."""
        try:
            start, end = (self._end(row, name) for name in (row.fact[0], row.fact[-1]))
        except _NoSuchEnd as missing:
            if row.action == "remove":
                raise
            raise RowError(self._names.nothing_fits(row, missing.name)) from None
        every = self._between(start, end)
        kinds = sorted({type_of_fact(self._profile, fact) for fact in every})
        facts = every
        if facts_have_types(self._profile) and row.fact[2:]:
            facts = self._of_type(row, every, kinds)
        elif facts_have_types(self._profile) and len(kinds) > 1 and row.action != "add":
            raise RowError(
                f"They have facts of several types: {listing(kinds)}. Name one, as [start, type, end]."
            )
        self.facts[row.number] = facts
        if not (facts or may_be_gone):
            if self._later(row, "remove") or self._was_split_off(row, start, end):
                raise Superseded
            found = (*every, *self._between(end, start))
            near = listing(self._shown(self._preview.statement(fact)) for fact in found)
            raise RowError("The graph has no such fact." + f" It has {near}." * bool(near))
        return [start, end], facts

    def _is_added_later(self, row: EditRow, fact: Relationship) -> bool:
        """Or given its type by a later row."""
        return any(self._adding.get(record.row, 0) > row.number for record in edits_in(fact.properties))

    def _end(self, row: EditRow, name: str) -> int:
        if not (found := self._names.find(row, name, row.number, by_type=False)):
            raise _NoSuchEnd(name)
        return self._names.only(row, name, found)

    def _between(self, start: int, end: int) -> list[Relationship]:
        types = sorted(self._preview.types_between.get(frozenset((start, end)), ()))
        return [fact for kind in types for fact in self._region.facts(Statement(start, kind, end))]

    def _of_type(self, row: EditRow, facts: list[Relationship], kinds: list[str]) -> list[Relationship]:
        """Or else those that this row or a later one has retyped. What is to go has not been retyped."""
        given = row.fact[1]
        wanted = self._past.meant(given, {k for k in kinds if fold_unquoted(k) == fold_unquoted(given)})
        if not wanted and row.action != "remove":
            later = [own.to for own in (row, *self._later(row, "retype")) if own.action == "retype"]
            becomes = set[str]().union(*(self._names.later_types(row, kind) for kind in (given, *later)))
            wanted = {kind for kind in kinds if fold_unquoted(kind) in becomes - {fold_unquoted(given)}}
        return [fact for fact in facts if type_of_fact(self._profile, fact) in wanted]

    def _later(self, row: EditRow, action: str) -> list[EditRow]:
        """The later rows that do this to the same fact."""

        def is_same(other: EditRow) -> bool:
            ends = [fold_unquoted(other.fact[0]), fold_unquoted(other.fact[-1])]
            has_types = facts_have_types(self._profile) and len(row.fact) == len(other.fact) == 3
            if has_types and fold_unquoted(row.fact[1]) != fold_unquoted(other.fact[1]):
                return False
            start, end = (
                self._names.later_names(row, name, other.number) for name in (row.fact[0], row.fact[-1])
            )
            ways = [ends, ends[::-1]] if self._profile.facts.undirected else [ends]
            return any(first in start and second in end for first, second in ways)

        others = min((self._rows_on(row, name) for name in (row.fact[0], row.fact[-1])), key=len)
        return [o for o in others if o.number > row.number and o.action == action and is_same(o)]

    def _rows_on(self, row: EditRow, name: str) -> list[EditRow]:
        return [other for own in self._names.later_names(row, name) for other in self._by_ends[own]]

    def _was_split_off(self, row: EditRow, start: int, end: int) -> bool:
        """Whether a later row has moved the fact to a new entity."""
        starts, ends = [start], [end]
        for name, nodes in (row.fact[0], starts), (row.fact[-1], ends):
            for later in self._by_ends[fold_unquoted(name)]:
                if later.number > row.number and later.action == "split":
                    nodes += self._names.find(later, later.to, later.number + 1, by_type=False)
        return any(self._between(*pair) for pair in product(starts, ends) if pair != (start, end))

    def _retype_all(self, row: EditRow, fields: dict[str, object]) -> None:
        preview, profile, folded = self._preview, self._profile, fold_unquoted(row.from_type)
        having = defaultdict[str, list[int | Statement]](list)
        for node in self._region.present(sorted(preview.by_type[folded])):
            for kind in types_of(profile, node) if self._is_open(row, node.id, node.properties) else ():
                having[kind].append(node.id)
        for fact in sorted(preview.facts_by_type[folded], key=str) if facts_have_types(profile) else ():
            if any(self._is_open(row, fact.start, found.properties) for found in self._region.facts(fact)):
                having[fact.predicate or fact.type].append(fact)
        every = {kind for kind in having if fold_unquoted(kind) == folded}
        given = row.from_type if row.from_type in every else unquoted(row.from_type)
        spellings = sorted(self._past.meant(given, every - {row.to, unquoted(row.to)}))
        if len(spellings) > 1:
            raise RowError(
                f"The type {row.from_type!r} fits several: {listing(spellings)}. Give a row to each."
            )
        if not spellings:
            self._entities.found_nothing.add(row.number)
            return self._require_known(row)
        old, protected = spellings[0], preview.snapshot.protected
        free = [
            own for own in having[old] if protected.isdisjoint([own] if isinstance(own, int) else own[:3:2])
        ]
        if held := len(having[old]) - len(free):
            self._entities.remarks[row.number] = (
                f"{held:,} of those that have this type are protected, and keep it."
            )
        for first in range(0, len(free), _AT_ONCE):
            some = free[first : first + _AT_ONCE]
            nodes, facts = (
                [n for n in some if isinstance(n, int)],
                [f for f in some if isinstance(f, Statement)],
            )
            edit = Edit("retype", row_digest(row), nodes, facts, old_type=old, **fields)  # type: ignore[arg-type]
            what = [counted(len(nodes), "entity", "entities")] * bool(nodes) + [
                counted(len(facts), "fact")
            ] * bool(facts)
            self._retype(row, edit, f"Changes the type of {' and '.join(what)} from {old} to {row.to}.")
        return None

    def _is_open(self, row: EditRow, node: int, properties: Properties) -> bool:
        """Not in another tenant, nor given its type by a later row."""
        is_later = self._names.has_type_from_later_row(row, row.from_type, properties)
        return row.tenant in ("", self._preview.tenants[node]) and not is_later

    def _require_known(self, row: EditRow) -> None:
        """If nothing has the old type, the new one shows that the row is in force."""
        preview, becomes = self._preview, self._names.later_types(row, row.to)
        is_seen = any(preview.by_type[kind] or preview.facts_by_type[kind] for kind in becomes)
        if not is_seen and becomes.isdisjoint(map(fold_unquoted, self._all_types)):
            nearest = self._names.nearest(row.from_type, self._all_types)
            raise RowError(f"Nothing has the type {row.from_type!r}.{nearest}")

    @cached_property
    def _all_types(self) -> list[str]:
        snapshot = self._preview.snapshot
        nodes = rows(snapshot.of_role("entity"), "labels", "properties")
        types = {kind for node in nodes for kind in types_of(self._profile, Node(*node))}
        return sorted(types | {type_of_fact(self._profile, fact) for fact in snapshot.fact.values()})

    def _retype(self, row: EditRow, edit: Edit, reason: str) -> None:
        for node in self._region.present(edit.entities[:1]):
            labels, edits = retyped(self._profile, node, edit.old_type, edit.to)
            self._require_role(Node(node.id, labels, edited(node.properties, edits)))
        kind = self._profile.nodes["entity"].type
        self._step(row, edit, reason, [":", *[f".{kind}"] * bool(kind)])

    def _require_role(self, node: Node) -> None:
        if roles_of([node], self._profile) != ["entity"]:
            way_out = (
                " Add the type to the profile's `labels`." * self._profile.nodes["entity"].labels_are_types
            )
            raise RowError(
                f"With that, the profile {self._profile.name} would not take it for an entity.{way_out}"
            )

    def _require_types(self) -> None:
        if not facts_have_types(self._profile):
            raise RowError(
                f"A fact has no type in this graph. Set its {' or '.join(self._profile.facts.prose)}."
            )

    def _relationship_type(self, kind: str) -> str:
        """Where a property has a fact's type, or nothing does, all facts share that of the relationship."""
        if facts_have_types(self._profile) and not self._profile.facts.type:
            return kind
        usual = Counter(self._preview.snapshot.in_any_tenant("fact")["type"][:1000].tolist()).most_common(1)
        known = {"lightrag": "DIRECTED", "graphrag": "RELATED"}.get(
            self._profile.companions or "", "RELATES_TO"
        )
        return str(usual[0][0]) if usual else known

    def _on_facts(self, row: EditRow, action: str, facts: list[Relationship], **fields: object) -> Edit:
        named = {self._preview.statement(fact) for fact in facts}
        if self._profile.facts.undirected:
            named = {
                own
                for own in named
                if own.start <= own.end or own._replace(start=own.end, end=own.start) not in named
            }
        edit = Edit(action, row_digest(row), [], sorted(named, key=str), **fields)  # type: ignore[arg-type]
        for fact in edit.facts:  # also as the row spells it, since a row in between may give it another type
            self._claim(row, fact, edit.values)
            self._claim(row, (fact.start, fact.end, row.fact[1:-1]), edit.values)
        return edit

    def _claim(self, row: EditRow, element: object, values: Properties) -> None:
        for name, value in values.items():
            number, other = self._claims.setdefault((element, name), (row.number, value))
            if not same(other, value):
                what = "type" if name == _TYPE else name
                for own, rival in (number, row.number), (row.number, number):
                    self.conflicts[own] = (
                        f"Row {rival} gives the same {what} another value. Keep one of the two."
                    )

    def _step(self, row: EditRow, edit: Edit, reason: str, parts: Sequence[str] = ()) -> None:
        subject = edit.old_type or (
            self._shown(edit.facts[0]) if edit.facts else self._preview.name(edit.entities[0])
        )
        step = Step(row, edit, f"The type {subject}" if edit.old_type else subject, reason)
        step.notes, self._values.doubts = self._values.doubts, []
        self._preview.make(step, list(parts))

    def _shown(self, fact: Statement) -> str:
        kind = f"—{fact.predicate or fact.type}" * facts_have_types(self._profile)
        return f"{self._preview.name(fact.start)} {kind}→ {self._preview.name(fact.end)}"

    def _setting(self, row: EditRow) -> str:
        return f"{'Removes' if row.value is None else 'Sets'} its {row.property}."


class _NoSuchEnd(Exception):
    def __init__(self, name: str) -> None:
        self.name = name
