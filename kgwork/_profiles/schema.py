"""Profiles: data that says what the nodes, relationships and properties of a graph mean.

docs/reference/profiles.md describes each key.
"""

import re
from collections.abc import Collection
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct, structs

from kgwork._frameworks.connect import FrameworkName
from kgwork._graph.model import Probe
from kgwork._graph.values import Properties

NodeRole: TypeAlias = Literal["entity", "chunk", "document", "claim", "community", "report", "template"]
Role: TypeAlias = Literal["entity", "chunk", "document", "claim", "community", "report", "template", "fact"]
Name: TypeAlias = Annotated[str, Meta(min_length=1)]
Names: TypeAlias = tuple[Name, ...]
Positive: TypeAlias = Annotated[int, Meta(ge=1)]
MergeRule: TypeAlias = Literal["keep", "join", "sum", "min", "max"]

MERGED_FROM = "merged_from"  # JSON: what was merged into an element, and the values that lost
EDITED = "kgwork_edits"  # JSON: what edits have done to an element
DATES = ("created_at", "createdAt", "creation_date", "ingested_at", "create_time")  # when it was stored


class _Section(Struct, forbid_unknown_fields=True, frozen=True):
    """A misspelt key is an error, never a rule that is silently not kept."""


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


class Selector(_Section, frozen=True, omit_defaults=True):
    """Picks the nodes that have this label and these property values."""

    label: str | None = None
    properties: dict[str, str | int | bool | list[str | int | bool]] = {}

    def __post_init__(self) -> None:
        if self.label is None and not self.properties:
            raise ValueError("a selector needs a `label` or `properties`")

    def matches(self, labels: Collection[str], properties: Properties) -> bool:
        return (self.label is None or self.label in labels) and all(
            any(value in _as_list(wanted) for value in _as_list(properties.get(name)))
            for name, wanted in self.properties.items()
        )


class Nodes(_Section, frozen=True):
    """Which nodes have a role, and what their properties mean."""

    labels: Names = ()  # any of them
    labels_are_types: bool = False  # each names a type, and not the role
    marker: Name | None = None  # a label that is needed if the graph uses it at all
    without: Names = ()  # labels
    has: Names = ()  # properties
    lacks: Names = ()
    key: Names = ()  # the first of these properties that a node has
    name: Names = ()  # likewise; shown in reports, and accepted by --forget
    unnamed: Names = ("unknown_source", "no-file-path")  # what a writer stores for lack of a name
    date: Names = DATES  # the first that it has tells two documents of one name apart
    type: Name | None = None
    text: Name | None = None  # of a source: what the second look reads
    prose: Names = ()  # written by a model from its sources
    findings: Name | None = None  # of a community: the relationship to each finding of its report
    embeddings: Names = ()
    embedded: dict[Name, Name] = {}  # for a vector, its text, with properties in braces
    attributes_besides: Names | None = None  # a model fills in every property but these
    counts: dict[Name, Literal["chunk", "document"]] = {}  # of a community: its members' sources
    named_by_user: Names = ()  # labels of the communities whose name no model wrote
    stub_lacks: Names = ()  # a node with none of these stands in for a missing one
    standalone: Name | None = None  # a chunk with this property was stored without a document
    files: Names = ()  # under --sources: JSON objects with a row for each node

    def __post_init__(self) -> None:
        if not (self.labels or self.has):
            raise ValueError("a role needs `labels` or `has`")
        if self.files and not (self.labels and self.key):
            raise ValueError("`files` needs `labels` and `key`")

    def is_stub(self, properties: Properties) -> bool:
        return bool(self.stub_lacks) and properties.keys().isdisjoint(self.stub_lacks)

    def is_named_by_user(self, labels: Collection[str]) -> bool:
        return any(label in labels for label in self.named_by_user)

    @property
    def role_labels(self) -> Names:
        """Those that say nothing but the role."""
        return () if self.labels_are_types else self.labels


class Facts(_Section, frozen=True):
    key: Name | None = None
    type: Name | None = None  # where all facts share one relationship type
    prose: Names = ()
    keywords: Name | None = None  # which of that is a list of words
    weight: Name | None = None  # each source adds to it
    embeddings: Names = ()
    embedded: dict[Name, Name] = {}
    attributes_besides: Names | None = None
    parallel: bool = False
    undirected: bool = False


class Link(_Section, frozen=True):
    """A relationship that ties something to its source."""

    type: Name
    on: NodeRole = "entity"
    to: NodeRole = "document"
    from_source: bool = False  # the relationship starts at the source
    key: Name | None = None  # a new link gets a UUID here,
    copies: Names = ()  # and these properties of its source
    never_added: bool = False  # it supports, but no repair makes one


class Members(_Section, frozen=True):
    """A relationship that puts something in a community."""

    type: Name
    from_community: bool = False


class Chain(_Section, frozen=True):
    """A relationship from each source to the next."""

    type: Name
    key: Name | None = None  # a new one gets a UUID here
    first: Name | None = None  # properties of a community, with the keys of its chain's ends
    last: Name | None = None


class Validity(_Section, frozen=True):
    """The properties that say when a fact holds."""

    since: Name
    until: Name
    expired: Name  # when its end was stored
    source_time: Name  # of a source: the time that it speaks of
    said: Name | None = None  # that time of its first source


class Hierarchy(_Section, frozen=True):
    """Properties by which communities name each other, and a report its community."""

    number: Names  # the first of these that a community or a report has
    parent: Name
    children: Name


class FullList(_Section, frozen=True):
    """Where all the ids of a list that may be cut are kept: in a property, or in a file under --sources."""

    property: Name
    file: Name
    field: Name


class CutMark(_Section, frozen=True):
    property: Name  # any value but an empty one says that the list was cut
    value: Name  # what kgwork writes there


class Citation(_Section, frozen=True):
    """A property that holds one id or several."""

    on: Role
    property: Name
    to: Role
    by: Name = "id"  # the property of the target that is named
    separator: Name | None = None
    single: bool = False
    shape: str = ".+"  # only an id of this shape can be dead
    placeholders: tuple[str, ...] = ()  # "" stands for an empty list too
    stand_ins: Names = ()  # labels of nodes that may have an id without being its target
    dead_from_citers: Positive = 1
    limit: Positive | None = None
    cut_mark: CutMark | None = None
    full_list: FullList | None = None
    owns: bool = False  # of a back-reference: what it lists belongs to its holder

    def __post_init__(self) -> None:
        try:
            re.compile(self.shape)
        except re.error as error:
            raise ValueError(f"`shape` is not a regular expression ({error})") from error
        if self.limit and not self.cut_mark:
            raise ValueError("`limit` needs `cut_mark`, or a pruned list would pass for a complete one")

    def in_full(self) -> "Citation | None":
        """The rule for its full list."""
        if self.full_list is None:
            return None
        plain = {"separator": None, "limit": None, "cut_mark": None, "full_list": None}
        words = tuple(filter(None, self.placeholders))  # an empty full list says nothing
        return structs.replace(self, property=self.full_list.property, placeholders=words, **plain)


class DocumentStatus(_Section, frozen=True):
    """Where a writer says how far it is with a document: in a property, or in a file under --sources."""

    property: Name
    file: Name
    field: Name
    working: Names
    failed: Names = ()
    document_in_id: Name | None = None  # matches a chunk's id, and its group is the document's key
    marker: Name | None = None  # matches the key of a failed row that is no document, but a refused upload
    original: Name | None = None  # where such a row names what it repeats. A dot leads into a field.

    def __post_init__(self) -> None:
        try:
            has_one_group = re.compile(self.document_in_id or "()").groups == 1
        except re.error as error:
            raise ValueError(f"`document_in_id` is not a regular expression ({error})") from error
        try:
            re.compile(self.marker or "")
        except re.error as error:
            raise ValueError(f"`marker` is not a regular expression ({error})") from error
        if not has_one_group:
            raise ValueError("`document_in_id` needs exactly one group")


class FileNames(_Section, frozen=True):
    """Properties that repeat which file something came from."""

    on: tuple[Role, ...]
    properties: Names
    separator: Name | None = None


class Elsewhere(_Section, frozen=True):
    """A store beside the graph that a repair leaves out of step."""

    store: Name
    on: tuple[Role, ...]
    how: Name
    after: tuple[Literal["delete", "update", "rewrite"], ...] = ("delete",)
    when: Literal["always", "with sources", "without sources"] = "always"
    tables: Names = ()  # if the graph's companion has them all, repairs keep the store in step
    present: Names = ()  # patterns of tables or files: the store exists only if one matches
    absent: Names = ()  # and only if none of these does
    cleaned_by_forget: bool = False  # so only other repairs leave it out of step


class KeyCopy(_Section, frozen=True):
    """Properties that repeat an entity's key, and are no source."""

    on: Role
    properties: Names


class Merging(_Section, frozen=True):
    entities: dict[Name, MergeRule] = {}
    facts: dict[Name, MergeRule] = {}
    separator: Name = "\n"
    joined_lists: bool = False  # the store has no lists, so aliases are one string
    one_fact: bool = False  # nor can it hold two facts between two entities
    mentions: tuple[KeyCopy, ...] = ()


class Detect(_Section, frozen=True):
    signs: tuple[Probe, ...] = ()  # any of them
    hints: tuple[Probe, ...] = ()  # these count only if the graph shows no sign of any profile


class Profile(_Section, frozen=True):
    name: Name
    rules: Literal["links", "support", "none"]
    nodes: dict[NodeRole, Nodes]  # a node takes the first role that fits
    facts: Facts = Facts()
    links: tuple[Link, ...] = ()
    references: tuple[Citation, ...] = ()
    back_references: tuple[Citation, ...] = ()
    members: tuple[Members, ...] = ()
    hierarchy: Hierarchy | None = None
    chains: tuple[Chain, ...] = ()
    validity: Validity | None = None
    short_id: Name | None = None  # the property by which the framework's answers cite something
    file_names: tuple[FileNames, ...] = ()
    elsewhere: tuple[Elsewhere, ...] = ()
    companions: FrameworkName | None = None  # the framework whose stores are beside it
    derived: Names = ()  # properties that follow from the rest, so that a change in one is no drift
    attribute_prefix: Name | None = None
    every_chunk_has_document: bool = False
    documents_are_optional: bool = False
    copies_metadata: bool = False  # from a source to its entities and facts
    incomplete: tuple[Literal["entity", "fact"], ...] = ()  # not every source of these is recorded
    sourceless_by_design: tuple[Literal["untyped", "unmarked", "all"], ...] = ()
    unfinished: Name | None = None
    document_status: DocumentStatus | None = None
    tenant: Name | None = None
    tenant_is_label: bool = False
    default_tenant: Name | None = None  # its outside sources are in no subfolder
    protect: tuple[Selector, ...] = ()
    merge: Merging = Merging()
    detect: Detect = Detect()
    doubts: Names = ()  # what a draft is unsure of

    def __post_init__(self) -> None:
        rules: list[Link | Citation] = [*self.links, *self.references, *self.back_references]
        used = {"entity", *(role for rule in rules for role in (rule.on, rule.to))}
        if undefined := sorted(used - {"fact", *self.nodes}):
            raise ValueError(f"`nodes.{undefined[0]}` is missing")
        if self.rules == "links" and (len(self.links) != 1 or not self.attribute_prefix):
            raise ValueError('`rules = "links"` needs `attribute_prefix` and exactly one `links` table')
        if self.rules == "links" and (self.references or self.back_references or self.incomplete):
            raise ValueError('`references`, `back_references` and `incomplete` need `rules = "support"`')
        supported = {rule.on for rule in rules if rule not in self.back_references}
        supported |= {rule.to for rule in self.back_references if rule.owns}
        if self.rules == "none":
            if rules or len(self.nodes) > 1:
                raise ValueError('`rules = "none"` takes no role but `entity`, and no links or references')
        elif supported.isdisjoint(("entity", "fact")):
            raise ValueError(
                "no `links` or `references` table gives entities or facts a source. "
                'If the graph has none, set `rules = "none"`'
            )
        may_be_incomplete = self.incomplete or any(reference.cut_mark for reference in self.references)
        if may_be_incomplete and not (self.source_role in self.nodes and self.nodes[self.source_role].text):
            raise ValueError(f"the second look needs `nodes.{self.source_role}.text`")
        if self.every_chunk_has_document and not self.chunks_need_documents:
            raise ValueError(
                "`every_chunk_has_document` needs `nodes.document`, and not `documents_are_optional`"
            )
        if self.tenant and self.tenant_is_label:
            raise ValueError("give `tenant` or `tenant_is_label`, not both")

    def prose_of(self, role: str) -> Names:
        specs = {str(name): spec.prose for name, spec in self.nodes.items()}
        return self.facts.prose if role == "fact" else specs.get(role, ())

    @property
    def is_own_schema(self) -> bool:
        """Whether the graph is laid out as a commit writes it, and not as a framework does."""
        return self.rules == "links"

    @property
    def records_sources(self) -> bool:
        return self.rules != "none"

    @property
    def source_role(self) -> NodeRole:
        """What entities are extracted from."""
        return "chunk" if "chunk" in self.nodes else "document"

    @property
    def chunks_need_documents(self) -> bool:
        return "document" in self.nodes and not self.documents_are_optional

    @property
    def facts_cite_sources(self) -> bool:
        return any(rule.on == "fact" for rule in self.references)

    @property
    def has_outside_sources(self) -> bool:
        return any(spec.files for spec in self.nodes.values())
