"""Profiles: data that says what the nodes, relationships and properties of a graph mean."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Literal, TypeAlias

from msgspec import Struct

from kgwork._errors import KgworkError
from kgwork._files import read_toml
from kgwork._graph.values import Properties

_BUILT_IN = Path(__file__).with_name("profiles")

NodeRole: TypeAlias = Literal["entity", "chunk", "document", "claim", "community"]
Role: TypeAlias = Literal["entity", "chunk", "document", "claim", "community", "fact"]


class _Section(Struct, forbid_unknown_fields=True, frozen=True):
    """A misspelt key is an error, never a rule that is silently not kept."""


class Selector(_Section, frozen=True, omit_defaults=True):
    """Picks the nodes that have this label and these property values."""

    label: str | None = None
    properties: dict[str, str | int | bool | list[str | int | bool]] = {}

    def __post_init__(self) -> None:
        if self.label is None and not self.properties:
            raise ValueError("a selector needs a `label` or `properties`")

    def matches(self, labels: Collection[str], properties: Properties) -> bool:
        return (self.label is None or self.label in labels) and all(
            properties.get(name) in (wanted if isinstance(wanted, list) else [wanted])
            for name, wanted in self.properties.items()
        )


class Nodes(_Section, frozen=True):
    labels: tuple[str, ...]  # any of them
    key: tuple[str, ...] = ()  # the first of these properties that a node has
    name: tuple[str, ...] = ()  # likewise; shown in reports, and accepted by --forget
    text: tuple[str, ...] = ()  # prose that may repeat a forgotten document
    stub_lacks: tuple[str, ...] = ()  # a node with none of these stands in for a missing one


class Facts(_Section, frozen=True):
    key: str | None = None
    text: tuple[str, ...] = ()


class Link(_Section, frozen=True):
    """A relationship that ties something to its source."""

    type: str
    on: NodeRole = "entity"
    to: NodeRole = "document"
    from_source: bool = False  # the relationship starts at the source


class Citation(_Section, frozen=True):
    """A property that holds one id or a list of them."""

    on: Role
    property: str
    to: Role
    by: str = "id"  # the property of the target that is named
    shape: str = ".+"  # only an id of this shape can be dead

    def __post_init__(self) -> None:
        try:
            re.compile(self.shape)
        except re.error as error:
            raise ValueError(f"`shape` is not a regular expression ({error})") from error


class Detect(_Section, frozen=True):
    labels: tuple[tuple[str, ...], ...] = ()  # one of each group is in the graph
    without: tuple[str, ...] = ()


class Profile(_Section, frozen=True):
    name: str
    rules: Literal["links", "support"]
    nodes: dict[NodeRole, Nodes]  # a node takes the first role that fits
    facts: Facts = Facts()
    links: tuple[Link, ...] = ()
    references: tuple[Citation, ...] = ()
    back_references: tuple[Citation, ...] = ()
    attribute_prefix: str | None = None
    every_chunk_has_document: bool = False
    tenant: str | None = None
    protect: tuple[Selector, ...] = ()
    detect: Detect = Detect()

    def __post_init__(self) -> None:
        ties: list[Link | Citation] = [*self.links, *self.references, *self.back_references]
        used = {"entity", *(role for each in ties for role in (each.on, each.to))}
        if undefined := sorted(used - {"fact", *self.nodes}):
            raise ValueError(f"`nodes.{undefined[0]}` is missing")
        if self.rules == "links" and (len(self.links) != 1 or not self.attribute_prefix):
            raise ValueError('`rules = "links"` needs `attribute_prefix` and exactly one `links` table')


def built_in_profiles() -> list[Profile]:
    return [read_toml(path, Profile) for path in sorted(_BUILT_IN.glob("*.toml"))]


def load_profile(name_or_file: str | os.PathLike[str]) -> Profile:
    profiles = built_in_profiles()
    for profile in profiles:
        if profile.name == name_or_file:
            return profile
    if not Path(name_or_file).is_file():
        raise KgworkError(f"There is no profile {name_or_file}. Give {names_of(profiles)} or a TOML file.")
    return read_toml(Path(name_or_file), Profile)


def fitting_profiles(labels: set[str]) -> list[Profile]:
    return [
        profile
        for profile in built_in_profiles()
        if all(labels.intersection(group) for group in profile.detect.labels)
        and labels.isdisjoint(profile.detect.without)
    ]


def names_of(profiles: Iterable[Profile]) -> str:
    return ", ".join(profile.name for profile in profiles)
