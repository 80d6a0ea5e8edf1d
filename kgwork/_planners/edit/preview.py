"""The graph in memory as the edits so far leave it, and each of them as a step for the reviewer."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from msgspec import structs

from kgwork._graph.changes import (
    Change,
    CreateNode,
    CreateRelationship,
    DeleteNode,
    DeleteRelationship,
    RelabelNode,
    RetypeRelationship,
    UpdateNode,
)
from kgwork._graph.model import Node, Relationship
from kgwork._graph.recorder import Recorder, UnrestorableError
from kgwork._graph.values import rough_size
from kgwork._plan.edit import Edit, Statement
from kgwork._plan.part_checksums import pair_part
from kgwork._plan.repair import Identity, naming_of
from kgwork._planners.edit.changes import edit_changes, nodes_changed, sides_of
from kgwork._planners.edit.file import EditRow, RowError
from kgwork._planners.edit.reach import Reach
from kgwork._planners.edit.reading import Read
from kgwork._planners.edit.region import Region
from kgwork._planners.edit.types import name_of, type_of_fact, types_of
from kgwork._planners.forget.spellings import fold_unquoted
from kgwork._profiles.embedded import filled, stand_in_mark, templates_of
from kgwork._provenance.edit_records import edits_in
from kgwork._rules.protocol import Rules
from kgwork._snapshot.roles import first_key

_NEW_NODES = 2**52 + 2**40  # above the numbers that a draft gives to other new nodes


@dataclass(eq=False)
class Step:
    row: EditRow
    edit: Edit
    subject: str
    reason: str
    changes: list[Change] = field(default_factory=list)
    sides: list[tuple[Any, Any]] = field(default_factory=list)  # each node or relationship, before and after
    needs: list["Step"] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubt: str = ""  # why only a person may approve it
    kilobytes: int = 0


class Preview:
    def __init__(self, rules: Rules, read: Read) -> None:
        self.rules, self.snapshot, self.profile, self.read = (
            rules,
            rules.snapshot,
            rules.snapshot.profile,
            read,
        )
        self._graph, self.region = self._loaded()
        self._audited = self._loaded()[1]
        self._naming, self._reach = naming_of(self.profile, self.snapshot.graph.store), Reach(rules, read)
        self._checksums: dict[str, int] = {}
        self._numbers = count(_NEW_NODES)
        self.steps: list[Step] = []
        self.new_nodes: dict[int, Identity] = {}
        self.tenants: dict[int, str] = {node: self.snapshot.tenants[node] for node in read.nodes}
        self.sources = {node: set(own) for node, own in read.sources.items()}
        # By a folded name or type, what has had it at some time.
        self.by_name, self.by_type = defaultdict[str, set[int]](set), defaultdict[str, set[int]](set)
        self.facts_by_type = defaultdict[str, set[Statement]](set)
        self.types_between = defaultdict[frozenset[int], set[str]](set)  # of relationships
        self._last_step: dict[object, Step] = {}  # that created, freed or retyped something
        # By entity, the steps that made it what a split divides.
        self._reshaping = defaultdict[int, list[Step]](list)
        for node in read.entities:
            self._index(read.nodes[node])
        for number in read.relationships.keys() & self.snapshot.fact.keys():
            self._index(read.relationships[number])

    def name(self, node: int) -> str:
        return name_of(self.profile, self.region.node(node)) or self.snapshot.names.get(node, "")

    def key(self, node: int) -> str | None:
        key = first_key(self.region.node(node).properties, self.profile.nodes["entity"].key)
        return str(key[1]) if key else None

    def statement(self, fact: Relationship) -> Statement:
        predicate = type_of_fact(self.profile, fact) if self.profile.facts.type in fact.properties else None
        return Statement(fact.start, fact.type, fact.end, predicate)

    def new_node(self, like: int) -> int:
        self.tenants[node := next(self._numbers)] = self.tenants[like]
        return node

    def make(self, step: Step, parts: list[str], *, is_whole: bool = False) -> bool:
        """False if it would change nothing. `parts` are those of its entities that it reads."""
        edit, graph = step.edit, self._graph
        self._reach.fill_in(edit, is_whole=is_whole)
        graph.savepoint()
        try:
            for change in edit_changes(edit, self.region):
                edit.texts += self._texts_to_embed(edit, change)
                self._refuse_the_protected(edit, change)
                self._make(change)
                step.changes.append(change)
        except (RowError, UnrestorableError) as error:
            graph.roll_back()
            why = f"Its {error} holds a type of value that undo could not write back."
            raise error if isinstance(error, RowError) else RowError(why) from None
        if not step.changes:
            return False
        step.sides = [(old, new) for old, new in graph.differences() if old or new]
        graph.changes.clear()
        read = [f"{node}{part}" for node in edit.entities for part in ([""] if is_whole else parts)]
        read += [pair_part(*fact[:3]) for fact in edit.facts]
        edit.checksums = {part: self._checksum(part) for part in read}
        step.needs = list(dict.fromkeys(filter(None, map(self._last_step.get, self._needed(step)))))
        step.needs += (
            [own for own in self._reshaping[edit.entities[0]] if own not in step.needs]
            if edit.division
            else []
        )
        self._note(step)
        return True

    def _loaded(self) -> tuple[Recorder, Region]:
        graph = Recorder(lambda node: node.id, lambda _: "")
        graph.load(self.read.nodes.values(), self.read.relationships.values())
        return graph, Region(self.profile, graph, graph.nodes.get, int)

    def _checksum(self, part: str) -> int:
        if part not in self._checksums:
            self._checksums[part] = self._audited.checksum(part, self._naming)
        return self._checksums[part]

    def _refuse_the_protected(self, edit: Edit, change: Change) -> None:
        for node in self.snapshot.protected.intersection(nodes_changed(change, edit)):
            raise RowError(
                f"{self.snapshot.names[node]} is protected, so no edit may change it or its facts."
            )

    def _texts_to_embed(self, edit: Edit, change: Change) -> Iterator[str]:
        role, before, after = sides_of(edit, change, self.region)
        for name, template in templates_of(self.profile, role).items():
            if stand_in_mark(name) in after and filled(template, after) != filled(template, before):
                yield filled(template, after)

    def _make(self, change: Change) -> None:
        graph = self._graph
        match change:
            case CreateNode():
                graph.create_node(Node(change.node, change.labels, change.properties))
            case UpdateNode():
                graph.update_node(change.node, change.after)
            case RelabelNode():
                graph.relabel_node(change.node, change.after)
            case DeleteNode():
                graph.delete_node(change.node)
            case CreateRelationship(edge=edge):
                graph.create_relationship(Relationship(0, edge.type, edge.start, edge.end, edge.properties))
            case _:
                edge = change.edge
                between = graph.between(edge.start, edge.type, edge.end)
                found = next(found for found in between if found.properties == edge.properties)
                if isinstance(change, DeleteRelationship | RetypeRelationship):
                    graph.delete_relationship(found, 0)
                else:
                    graph.update_relationship(found, change.after, edge)
                if isinstance(change, RetypeRelationship):
                    graph.create_relationship(structs.replace(found, type=change.after))

    def _needed(self, step: Step) -> Iterator[object]:
        """What an earlier edit must have brought about. It does without any other."""
        edit = step.edit
        yield from (("created", node) for node in (*edit.entities, *edit.ends()))
        yield from [("freed", fold_unquoted(edit.to))] if edit.action in ("rename", "merge", "split") else ()
        for fact in edit.facts:
            if edit.action == "add" or not self._audited.facts(fact):
                yield pair_part(*fact[:3])
        for node in edit.entities if edit.old_type else ():
            if not (
                self._audited.has(node) and edit.old_type in types_of(self.profile, self._audited.node(node))
            ):
                yield "retyped", node

    def _note(self, step: Step) -> None:
        edit = step.edit
        self.steps.append(step)
        self._reach.note(edit)
        if edit.action == "retype":
            for node in edit.entities:
                self._last_step["retyped", node] = step
                self._reshaping[node].append(step)
        elif edit.entities and edit.action in ("set", "merge", "split"):
            own = [*(other for node in edit.entities for other in self._reshaping[node]), step]
            self._reshaping[edit.entities[0]] = own
        entities = {
            *edit.entities,
            *edit.neighbours,
            *edit.ends(),
            *([edit.division.new] if edit.division else ()),
        }
        for old, new in step.sides:
            element = new or old
            step.kilobytes += rough_size(element.properties) // 1024
            if isinstance(element, Node):
                if element.id in entities:
                    self._note_entity(step, old, new)
            elif entities >= {element.start, element.end}:
                if not (old and new) or edit.action == "retype":
                    self._last_step[pair_part(element.start, element.type, element.end)] = step
                if new and all(new.type != link.type for link in self.profile.links):
                    self._index(new)

    def _note_entity(self, step: Step, old: Node | None, new: Node | None) -> None:
        if old and (not new or name_of(self.profile, new) != name_of(self.profile, old)):
            self._last_step["freed", fold_unquoted(name_of(self.profile, old))] = step
        if new and not old:
            self._last_step["created", new.id] = step
        if new and (not old or new.id in step.edit.entities):
            self._index(new)

    def _index(self, element: Node | Relationship) -> None:
        if isinstance(element, Relationship):
            self.facts_by_type[fold_unquoted(type_of_fact(self.profile, element))].add(
                self.statement(element)
            )
            self.types_between[frozenset((element.start, element.end))].add(element.type)
            return
        former = (record.name for record in edits_in(element.properties))
        for name in filter(None, (self.name(element.id), self.key(element.id), *former)):
            self.by_name[fold_unquoted(name)].add(element.id)
        for kind in types_of(self.profile, element):
            self.by_type[fold_unquoted(kind)].add(element.id)
