"""sought.json: what is looked for, as salted hashes, so that a check still works once the run is purged."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from kgwork._base.files import read_json, write_whole
from kgwork._profiles.schema import NodeRole, Nodes
from kgwork._verify.terms import Kind
from kgwork._verify.words import Finder, Hasher

SOUGHT = "sought.json"
_VERSION = 1


class Reach(Struct, frozen=True):
    """What the reading must know of the graph. The plan has it too, but a purge removes that."""

    roles: dict[NodeRole, Nodes]
    sources: str | None = None
    tenant: str | None = None
    tenant_property: str | None = None  # without one, the tenant is a label


class Name(Struct, omit_defaults=True):
    """Of a forgotten entity. Its hash is that of its words alone."""

    hash: int
    capitalised: bool = False
    before: str = ""  # a sign, as in .NET
    after: str = ""


class Sought(Struct, kw_only=True):
    version: int = _VERSION
    salt: str
    reach: Reach
    counts: dict[str, int]  # of the documents, chunks, sentences and names that were to be forgotten
    # The apply, as far as it has come.
    approvals: dict[str, str] = {}  # when each reviewer approved
    applied: str | None = None
    batches: int = 0
    steps_left: int = 0
    cuts_left: int = 0  # the sentences that were offered for review, and are not cut
    removed_by_cuts: dict[str, int] = {}
    absent: list[str] = []  # the stores that the framework may have, and of which the audit found none
    inputs: list[list[str | int]] = []  # of an ingest: each path's parts, hashed where they would tell
    exported: list[str] = []  # the folders that it has reached from an imported graph
    # All that follows is hashed. Each list is sorted, so that it says nothing of the order in the text.
    terms: dict[Kind, list[int]] = {}
    beginnings: list[tuple[int, int]] = []
    names: list[Name] = []
    longer_names: list[int] = []
    withheld: list[int] = []  # no finding, but no receipt may show them
    phrases: list[list[int]] = []  # of each forgotten document, to know it if it comes back
    gone: list[int] = []  # the keys of sources
    trimmed: list[int] = []
    rested: list[int] = []  # the keys and names of what rested on the forgotten text
    known: list[int] | None = None  # the keys of the other sources. None until they have been read.
    still_named: list[int] = []  # those of them from which the apply did not take an entity's name
    is_short: bool = True  # it has so few rare words that none should turn up by chance

    def kinds(self) -> dict[int, Kind]:
        return {value: kind for kind, values in self.terms.items() for value in values}

    def hashes(self) -> set[int]:
        return {*self.longer_names, *(value for values in self.terms.values() for value in values)}


def finders_for(every: Sequence[Sought]) -> dict[str, Finder]:
    """By salt."""
    finders = {}
    for salt in dict.fromkeys(sought.salt for sought in every):
        own = [sought for sought in every if sought.salt == salt]
        hashes = (value for sought in own for value in sought.hashes())
        finders[salt] = Finder(Hasher(salt), hashes, (pair for sought in own for pair in sought.beginnings))
    return finders


def read_sought(run: Path) -> Sought | None:
    return read_json(run / SOUGHT, Sought, _VERSION) if (run / SOUGHT).exists() else None


def write_sought(run: Path, sought: Sought) -> None:
    write_whole(run / SOUGHT, msgspec.json.encode(sought))
