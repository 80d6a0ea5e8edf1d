"""Plan the rows that rename, merge, split or remove an entity."""

from collections import Counter

from msgspec import structs

from kgwork._base.errors import counted, listing
from kgwork._graph.model import Relationship
from kgwork._graph.values import Properties, digest
from kgwork._plan.edit import Edit
from kgwork._plan.repair import Identity
from kgwork._plan.signatures import UNSIGNED
from kgwork._planners.edit.changes import new_name
from kgwork._planners.edit.division import Splitter
from kgwork._planners.edit.file import EditRow, RowError, row_digest
from kgwork._planners.edit.names import Names, Superseded
from kgwork._planners.edit.past import Past
from kgwork._planners.edit.preview import Preview, Step
from kgwork._planners.edit.splitting import derived_id
from kgwork._planners.edit.types import types_of, unquoted
from kgwork._planners.edit.values import Values
from kgwork._planners.forget.spellings import fold_unquoted
from kgwork._provenance.edit_records import has_row
from kgwork._provenance.entity_records import aliases_of
from kgwork._snapshot.columns import rows
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.roles import first_key


class EntityRows:
    """Each method returns the entities that its row is about, and adds a step unless that is in force."""

    def __init__(self, preview: Preview, names: Names, values: Values, past: Past) -> None:
        self._preview, self._names, self._past = preview, names, past
        self._splitter, self._spec = Splitter(preview, names, values), preview.profile.nodes["entity"]
        self.remarks: dict[int, str] = {}  # on rows that are planned in part
        self.found_nothing: set[int] = set()  # the rows that are in force, or else misspelt
        self.sources: dict[int, set[int]] = {}  # that each split names

    def rename(self, row: EditRow) -> list[int]:
        preview, names = self._preview, self._names
        if (node := self._bearer(row)) is None:
            return self._already(row, row.entity)
        if unquoted(preview.name(node)) == unquoted(row.to):
            return [node]
        others = names.others_called(row.to, node)
        if len(others) == 1 and self._was_made(row, others[0]):  # a framework's update brings old names back
            reason = (
                f"{preview.name(node)} has come back beside {preview.name(others[0])}, and is merged into it."
            )
            return self._merge(row, [others[0], node], "", reason)
        if others:
            raise RowError(
                f"There is an entity called {preview.name(others[0])!r} already. "
                "If the two are one, merge them. Otherwise choose another name."
            )
        changed = new_name(preview.profile, entity := preview.region.node(node), row.to)
        key = first_key(entity.properties, self._spec.key)
        step = self._step(row, "rename", [node], f"Renames {preview.name(node)} to {row.to}.", to=row.to)
        preview.make(step, [f".{name}" for name in changed], is_whole=bool(key and key[0] in changed))
        return [node]

    def remove(self, row: EditRow) -> list[int]:
        preview = self._preview
        if (node := self._bearer(row)) is None:
            self.found_nothing.add(row.number)
            return []
        name, facts = preview.name(node), len(self._facts_at(node))
        step = self._step(row, "remove", [node], f"Removes {name}, with {counted(facts, 'fact')}.")
        if preview.make(step, [], is_whole=True) and (claims := self._deleted(step) - 1):
            step.notes.append(f"What is claimed of it goes too: {counted(claims, 'claim')}.")
        return [node]

    def merge(self, row: EditRow) -> list[int]:
        preview, names = self._preview, self._names
        members, missing = self._members(row)
        into = self._called_into(row, members)
        survivor = next((node for node in members if node in into), None)
        if into:
            survivor = names.only(row, row.to, into) if survivor is None else survivor
            members = [survivor, *(node for node in members if node != survivor)]
        is_known = bool(members) and self._was_made(row, members[0])
        had = aliases_of(preview.profile, preview.region.node(members[0]).properties) if members else []
        unknown = [
            n for n in missing if fold_unquoted(n) not in map(fold_unquoted, [row.to, *had]) and not is_known
        ]
        if (unknown and len(members) + (survivor is None) < 2) or not members:
            raise RowError(names.nothing_fits(row, (unknown or missing)[0]))
        if unknown:
            self.remarks[row.number] = f"{names.nothing_fits(row, unknown[0])} The others are merged."
        if len({preview.tenants[node] for node in members}) > 1:
            raise RowError("These entities belong to several tenants, which are never mixed. Give `tenant`.")
        has_variants = len(into) > 1 and all(preview.name(node) != row.to for node in into)
        name = row.to if survivor is None or has_variants else preview.name(survivor)
        if strangers := [
            n for n in names.others_called(name, members[0]) if n not in members and survivor is None
        ]:
            raise RowError(f"There is an entity called {preview.name(strangers[0])!r} already.")
        listed = listing(preview.name(node) for node in members if node != survivor)
        return self._merge(
            row,
            members,
            name,
            f"Merges {listed} into {'one entity with the new name ' * (survivor is None)}{name}.",
        )

    def _members(self, row: EditRow) -> tuple[list[int], list[str]]:
        """Of a merge, with the names that fit nothing. A name that is listed twice means two namesakes."""
        names, members, missing = self._names, list[int](), []
        for name, times in Counter(row.entities).items():
            found = names.bearers(row, name, row.number) or names.once_called(row, name)
            missing += [] if found else [name]
            members += found if len(found) <= times else [names.only(row, name, found)]
        return list(dict.fromkeys(members)), missing

    def _called_into(self, row: EditRow, members: list[int]) -> list[int]:
        try:
            into = self._names.find(row, row.to, row.number + 1, by_type=False)
        except Superseded:
            if all(self._has_record(row, node) for node in members):
                raise
            return []
        if not into and len(row.entities) == 1:
            raise RowError(self._names.nothing_fits(row, row.to))
        return into

    def split(self, row: EditRow) -> Asking[list[int]]:
        preview, names = self._preview, self._names
        try:
            made, is_superseded = names.find(row, row.to, row.number + 1, by_type=False), False
        except Superseded:
            made, is_superseded = [], True
        if done := [node for node in made if self._has_record(row, node)]:
            yield from self._split_again(row, done)
            return done
        node, name = names.one(row, row.entity), row.entity
        self.sources[row.number] = named = self._splitter.sources_named(row)
        own, made = preview.sources.get(node, set()), [other for other in made if other != node]
        has_moved = own.isdisjoint(named) and (made or is_superseded)
        if has_moved or self._has_record(row, node) or (made and row_digest(row) in self._past.applied()):
            yield from self._split_again(row, made)
            return [node, *made]
        is_own_name = fold_unquoted(preview.name(node)) == fold_unquoted(row.to)
        if others := names.others_called(row.to, node) or [node] * is_own_name:
            raise RowError(
                f"There is an entity called {preview.name(others[0])!r} already. Split to a new name, "
                "and merge that into it in the next row."
            )
        if own.isdisjoint(named) or own <= named:
            keys = listing(map(self._splitter.shown, sorted(own)))
            raise RowError(
                f"All the sources of {name!r} are named, so nothing would stay. Rename it."
                if own & named
                else f"None of these is a source of {name!r}. It has {keys or 'no source'}."
            )
        return [node, (yield from self._split_off(row, node, named))]

    def _split_again(self, row: EditRow, made: list[int]) -> Asking[None]:
        """A framework that reads a source again gives it back to the old entity."""
        preview, names = self._preview, self._names
        try:
            node, named = names.one(row, row.entity), self._splitter.sources_named(row)
        except (RowError, Superseded):
            return
        own, name = preview.sources.get(node, set()), preview.name(node)
        if len(made) != 1 or node in made or own.isdisjoint(named) or own <= named:
            return
        if names.is_merged_later(row, row.entity) or names.is_merged_later(row, name):
            return
        again = structs.replace(row, to=f"{row.to} (split off again)")
        if not (new := next(iter(names.others_called(again.to, node)), None)):
            new = yield from self._split_off(again, node, named)
            preview.steps[-1].doubt = f"this was split before, and {name} has those sources again"
        self._merge(row, [*made, new], "", f"Merges what is split off again into {preview.name(made[0])}.")

    def _split_off(self, row: EditRow, node: int, named: set[int]) -> Asking[int]:
        preview, own = self._preview, self._preview.sources[node]
        self.require_stored(node)
        keys_of_new = self._new_keys(row, node)
        division, notes = yield from self._splitter.divide(node, named, row.to)
        what = f"{len(preview.sources[division.new]):,} of its {len(own):,} sources"
        reason = f"Splits the new entity {row.to} off {preview.name(node)}, with {what}."
        step = self._step(row, "split", [node], reason, to=row.to, division=division, values=keys_of_new)
        step.notes += notes
        preview.make(step, [], is_whole=True)
        if staying := [fact.end if fact.start == node else fact.start for fact in self._facts_at(node)]:
            step.reason += (
                f" {preview.name(node)} keeps its facts with {listing(map(preview.name, staying))}."
            )
        preview.new_nodes[division.new] = self._identity(division.new, node)
        return division.new

    def reunite(self, row: EditRow) -> None:
        """A framework that knows an entity by its name and type makes a retyped one anew."""
        preview = self._preview
        found = [] if row.type else self._names.bearers(row, row.entity, row.number)
        if len(found) != 2 or len({(preview.tenants[node], preview.name(node)) for node in found}) > 1:
            return
        types = {node: types_of(preview.profile, preview.region.node(node)) for node in found}
        retyped = [node for node in found if fold_unquoted(row.to) in map(fold_unquoted, types[node])]
        if len(retyped) == 1 and row_digest(row) in self._past.applied():
            reason = f"{preview.name(found[0])} has come back with another type. The two are merged."
            self._merge(row, list(dict.fromkeys([*retyped, *found])), "", reason)
            preview.steps[-1].doubt = "the one that came back may be a namesake"

    def require_stored(self, node: int) -> None:
        if self._spec.is_stub(self._preview.region.node(node).properties):
            raise RowError(
                f"{self._preview.name(node)!r} is only a name in facts, and no entity. It can be renamed, "
                "removed, or merged into an entity."
            )

    def _bearer(self, row: EditRow) -> int | None:
        """Of the name that a row takes away."""
        found = self._names.bearers(
            row, row.entity, row.number, {fold_unquoted(row.type)} if row.type else None
        )
        return self._names.only(row, row.entity, found) if found else None

    def _already(self, row: EditRow, old: str) -> list[int]:
        if found := self._names.find(row, row.to, row.number + 1, by_type=False):
            self.found_nothing |= (
                set() if any(self._has_record(row, node) for node in found) else {row.number}
            )
            return found
        raise RowError(self._names.nothing_fits(row, old))

    def _was_made(self, row: EditRow, node: int) -> bool:
        """GraphRAG's update drops the record, and then the earlier runs tell."""
        return self._has_record(row, node) or row_digest(row) in self._past.applied()

    def _has_record(self, row: EditRow, node: int) -> bool:
        return has_row(self._preview.region.node(node).properties, row_digest(row))

    def _merge(self, row: EditRow, members: list[int], name: str, reason: str) -> list[int]:
        preview, wanted = self._preview, name or self._preview.name(members[0])
        members = sorted(members, key=lambda node: self._spec.is_stub(preview.region.node(node).properties))
        to = "" if preview.name(members[0]) == wanted else wanted
        if len(members) > 1 or to:
            step = self._step(row, "merge", members, reason, to=to)
            step.subject = (
                listing(map(preview.name, members))
                if members[2:]
                else " and ".join(map(preview.name, members))
            )
            types = [types_of(preview.profile, preview.region.node(node)) for node in members]
            if others := {kind for own in types for kind in own}.difference(types[0]) if types[0] else ():
                step.notes.append(
                    f"It has the type {listing(types[0])}. {listing(sorted(others))} stays on record."
                )
            if preview.make(step, [], is_whole=True) and preview.sources:
                preview.sources[members[0]] = set[int]().union(*(preview.sources.get(n, ()) for n in members))
        return members

    def _step(self, row: EditRow, action: str, entities: list[int], reason: str, **fields: object) -> Step:
        edit = Edit(action, row_digest(row), entities, **fields)  # type: ignore[arg-type]
        step = Step(row, edit, self._preview.name(entities[0]), reason)
        givers = (
            giver
            for name in (row.entity, *row.entities)
            for giver in self._names.later_givers(row, name, row.number)
        )
        if reused := [giver for giver in givers if row_digest(giver) in self._past.applied()]:
            step.doubt = f"row {reused[0].number} has given this name to another entity, which this may be"
        return step

    def _facts_at(self, node: int) -> list[Relationship]:
        types = self._preview.types_between
        return [
            r for r in self._preview.region.at(node) if r.type in types.get(frozenset((r.start, r.end)), ())
        ]

    def _deleted(self, step: Step) -> int:
        return sum(not new and not isinstance(old, Relationship) for old, new in step.sides)

    def _new_keys(self, row: EditRow, like: int) -> Properties:
        profile, old = self._preview.profile, self._preview.region.node(like)
        listed_by = (
            rule.by for rule in (*profile.references, *profile.back_references) if rule.to == "entity"
        )
        keys = old.properties.keys() & {*self._spec.key, *listed_by}
        new_id = derived_id(row_digest(row), digest([old.properties[name] for name in sorted(keys)]))
        return dict.fromkeys(sorted(keys), new_id) | new_name(profile, old, row.to)

    def _identity(self, new: int, like: int) -> Identity:
        preview = self._preview
        node = preview.region.node(new)
        if not (key := first_key(node.properties, self._spec.key)):
            return Identity(preview.name(new), new, signature=UNSIGNED, twins=0)
        known = preview.new_nodes.get(like)
        label = known.label if known else str(next(rows(preview.snapshot.nodes.loc[[like]], "label"))[1])
        return Identity(
            preview.name(new), new, label if label in node.labels else next(iter(node.labels), None), *key
        )
