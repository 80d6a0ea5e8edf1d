"""The plan: repairs, what must hold for each, and how to find the nodes that they name."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import DecodeError, Struct, field, json

from kgwork._base.files import decode_json, version_of
from kgwork._frameworks.companions.changes import DeleteRow, RowChange
from kgwork._frameworks.companions.forgotten import Forgotten
from kgwork._frameworks.connect import FrameworkName
from kgwork._graph.changes import (
    Change,
    DeleteNode,
    DeleteRelationship,
    Edge,
    RelationshipChange,
    Stored,
    UpdateNode,
)
from kgwork._graph.model import GraphInfo, Lookup
from kgwork._graph.values import Key, Properties, Value, digest
from kgwork._matching.verdicts import Known
from kgwork._plan.conditions import Condition, Linked, PropertyUnchanged
from kgwork._plan.edit import Edit
from kgwork._plan.kinds import KINDS
from kgwork._profiles.schema import Profile, Selector
from kgwork._snapshot.source_text import Texts

PLAN_VERSION = 2


class Side(Stored):
    """One entity of a merge, for the reviewer."""

    name: str
    type: str
    sources: list[str]  # the first few
    source_count: int
    neighbours: list[str]
    neighbour_count: int


class Compared(Stored):
    property: str
    found: Value
    present: Value
    how: str  # they become one


class Merge(Stored):
    """Its repair's changes are a preview. Apply works them out again, for the side that is to survive."""

    duplicate: int = field(name="goes")
    survivor: int = field(name="stays")  # unless the reviewer chooses another
    group: int  # its place in the plan's `groups`
    score: float
    reasons: list[str]
    pair: tuple[Known, Known]
    sides: tuple[Side, Side]
    compared: list[Compared]


class Group(Stored):
    """Entities that may become one, and the nodes that any of their merges can touch."""

    checksums: dict[int, int]  # of each member
    entities: list[int]  # the members, and the entities next to them
    others: list[int]  # next to them
    holders: list[int]  # their properties refer to a member, or to a fact of one
    cited: list[str]  # the ids of entities that begin as a member's does
    known: dict[int, Known]  # each member, as a later rejection would know it

    def nodes(self) -> set[int]:
        return {*self.entities, *self.others, *self.holders}


class Renamed(Struct, frozen=True):
    """An id in a list, and the one that takes its place, if any does."""

    property: str
    separator: str | None
    old: Key
    new: Key | None


class NewVector(Stored):
    """A property that apply adds to an update: computed from the text, or else the stand-in."""

    change: int  # its place among the repair's changes
    property: str
    template: str  # of its text, with properties in braces
    text: str  # as far as the plan can tell
    length: int
    stand_in: str = ""  # packed


class Support(Stored):
    """What a judge made of a fact, in the document that supports it best."""

    claim: str
    sentence: str
    document: str  # its key
    score: float


class Repair(Stored):
    id: int
    kind: str  # one of KINDS
    subject: str
    reason: str
    changes: list[Change]
    conditions: list[Condition] = field(default_factory=list)
    needs: list[int] = field(default_factory=list)  # repairs that must have been applied
    stage: int = 0  # in a forget: it waits for every step of an earlier stage
    notes: list[str] = field(default_factory=list)
    unconfirmed: bool = False
    kilobytes: int = 0  # about how much it deletes, to bound a batch
    # What it removes, for the guard against mass deletion.
    tenant: str = ""
    entities: int = 0
    references: int = 0
    facts: dict[int, int] = field(default_factory=dict)  # with the references on each
    merge: Merge | None = None
    edit: Edit | None = None  # with either, the changes are a preview
    rows: list[RowChange] = field(default_factory=list)  # beside those that follow from the changes
    # Of a join, a cut or a retraction. Its updates are a preview, so two on one list can be approved apart.
    renames: list[Renamed] | None = None
    vectors: list[NewVector] = field(default_factory=list)
    file: str = ""  # if a forget's step is about a chunk: what a reviewer knows it by
    support: Support | None = None  # of a retraction
    role: str = ""  # of its subject, if that is in the graph


class Identity(Stored):
    """How to find a node again. With a signature, the key need not be unique and only narrows the search."""

    name: str
    hint: int
    label: str | None = None
    property: str | None = None
    key: Key | None = None
    signature: str | None = None  # a hash of its content and neighbours
    content: str | None = None  # a hash of its content alone, if that was enough to tell it from all others
    twins: int = 1  # how many nodes had its key; 0 if it has none, and `key` is some other value of it

    def lookup(self) -> Lookup | None:
        return None if self.property is None else Lookup(self.label, self.property)


class Naming(Struct, frozen=True):
    """What a run must know of its profile to tell nodes apart."""

    properties: tuple[str, ...]  # by which a signature knows a neighbour
    kin: dict[str, tuple[str, ...]]  # for a label, all those among which its keys are unique
    derived: tuple[str, ...] = ()  # properties that say nothing of what an element is
    undirected: bool = False  # the store keeps no direction

    def content(self, properties: Properties) -> Properties:
        if properties.keys().isdisjoint(self.derived):
            return properties
        return {name: value for name, value in properties.items() if name not in self.derived}

    def digest(self, properties: Properties) -> str:
        return digest(self.content(properties))

    def rivals(self, identity: Identity) -> list[Lookup]:
        """Where another node could have this one's key."""
        if not identity.twins or identity.property is None:
            return []
        return [
            Lookup(label, identity.property) for label in self.kin.get(identity.label or "", [identity.label])
        ]


def naming_of(profile: Profile, store: str = "") -> Naming:
    specs = profile.nodes.values()
    return Naming(
        tuple(dict.fromkeys(name for spec in specs for name in (*spec.key, *spec.name))),
        {label: spec.labels for spec in specs for label in spec.labels},
        profile.derived,
        store == "folder" and profile.merge.one_fact,
    )


class Totals(Struct):
    entities: int = 0
    facts: int = 0
    references: int = 0


class Plan(Struct):
    version: int
    graph: GraphInfo
    profile: Profile
    tenant: str | None
    protect: tuple[Selector, ...]
    naming: Naming
    sources: str | None  # where the outside sources are, unless the graph is their folder
    texts: Texts | None
    totals: dict[str, Totals]  # by tenant
    lookups: list[Lookup]
    nodes: Mapping[int, Identity]
    repairs: Sequence[Repair]  # in the order of application
    groups: list[Group] = []
    framework: FrameworkName | None = None  # if the repairs keep its stores in step
    forgotten: Forgotten | None = None
    samples: list[tuple[str, str]] = []  # texts with their packed vectors, to know their model by


def decode_plan(content: bytes, path: Path) -> Plan:
    """Version 1 has the same form. Only its merges promise something else, which apply sees to."""
    with contextlib.suppress(DecodeError, RecursionError):
        if (plan := json.decode(content, type=Plan)).version in (1, PLAN_VERSION):
            return plan
    # It says what is wrong. To ask for the version first would take two more passes over a large file.
    return decode_json(content, path, Plan, 1 if version_of(content) == 1 else PLAN_VERSION)


def needs_a_person(repair: Repair) -> bool:
    """It is never approved in bulk, such as a merge that is not confident."""
    in_bulk = KINDS[repair.kind].in_bulk
    return in_bulk == "never" or (in_bulk == "if confirmed" and repair.unconfirmed)


def count_unconfirmed(repairs: Iterable[Repair]) -> int:
    """A doubtful merge is counted as left to a person."""
    return sum(repair.unconfirmed and not repair.merge for repair in repairs)


def removes(repair: Repair) -> bool:
    """Whether what it is about goes."""
    if repair.edit:
        return repair.edit.action == "remove"
    return isinstance((repair.changes or repair.rows)[-1], DeleteNode | DeleteRelationship | DeleteRow)


def node_of(repair: Repair) -> int | None:
    """The node that it deletes or updates last, which is its subject unless that is a fact."""
    changes = reversed(repair.changes)
    return next((change.node for change in changes if isinstance(change, DeleteNode | UpdateNode)), None)


def edges_named(repair: Repair) -> list[Edge]:
    edges = [change.edge for change in repair.changes if isinstance(change, RelationshipChange)]
    for condition in repair.conditions:
        if type(condition) is Linked:
            edges.append(condition.edge)
        elif type(condition) is PropertyUnchanged and isinstance(condition.element, Edge):
            edges.append(condition.element)
    return edges
