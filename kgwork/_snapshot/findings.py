"""What a check or a planner finds in a snapshot."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, repeat
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct

from kgwork._base.arrays import Numbers, joined, numbers, pages
from kgwork._base.deferred import pc
from kgwork._snapshot.columns import as_texts
from kgwork._snapshot.snapshot import Element, GraphSnapshot

Row: TypeAlias = tuple[str, str, Element | None]  # a subject, a detail, and the element that they are about


class Finding(Struct, array_like=True, gc=False):
    check: str
    subject: str
    detail: str = ""
    element: Element | None = None  # None if it is about nothing in the snapshot, or was stored in version 1


@dataclass(frozen=True, eq=False)
class Rows:
    """For a check that may find millions of one role. Each row is made when it is read."""

    snapshot: GraphSnapshot
    role: str
    numbers: Numbers
    details: tuple[Any, ...]  # Arrow arrays of text, which are read one after the other

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, part: slice) -> "Rows":
        return replace(self, numbers=self.numbers[part], details=tuple(own[part] for own in self.details))

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(self[page]._made() for page in pages(len(self)))

    def texts(self) -> Iterator[list[str]]:
        """In pages, the distinct names and parts of details that the rows are made of."""
        snapshot, is_named = self.snapshot, np.zeros(len(self.snapshot.nodes), bool)
        for some in (self.numbers[page] for page in pages(len(self))):
            is_named[snapshot.places.of(joined(snapshot.ends_of(some)) if self.role == "fact" else some)] = (
                True
            )
        named = snapshot.nodes.index.to_numpy()[is_named]
        yield from (self.snapshot.names_of("node", named[page]) for page in pages(len(named)))
        for texts in (pc.unique(part).cast("large_string") for part in self.details):
            yield from (texts[page].to_pylist() for page in pages(len(texts)))

    def _made(self) -> Iterator[Row]:
        subjects = self.snapshot.names_of(self.role, self.numbers)
        parts = (part.cast("large_string") for part in self.details)
        details = pc.binary_join_element_wise(*parts, as_texts([""])[0]).to_pylist()
        return zip(subjects, details, zip(repeat(self.role), self.numbers.tolist()), strict=True)


def rows_about(snapshot: GraphSnapshot, role: str, details: Mapping[int, str]) -> Rows:
    return Rows(snapshot, role, numbers(details), (as_texts(list(details.values())).dictionary_encode(),))


class Checked(NamedTuple):
    """The result of one check. No rows among none examined is no clean bill."""

    examined: int = 0
    rows: Sequence[Row] | Rows = ()
    unnamed: int = 0  # found too, but only counted

    @property
    def found(self) -> int:
        return len(self.rows) + self.unnamed


# All that an audit has found, in order: each check's name with some of its rows.
Found: TypeAlias = Sequence[tuple[str, Sequence[Row] | Rows]]


def findings_of(found: Found) -> Iterator[Finding]:
    return chain.from_iterable(pages_of(found))


def pages_of(found: Found) -> Iterator[list[Finding]]:
    for name, rows in found:
        for page in pages(len(rows)):
            yield [Finding(name, subject, detail, element) for subject, detail, element in rows[page]]


def as_found(findings: Iterable[Finding]) -> Found:
    by_check = groupby(findings, attrgetter("check"))
    return [(name, [(own.subject, own.detail, own.element) for own in same]) for name, same in by_check]
