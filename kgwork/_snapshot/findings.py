"""What a check or a planner finds in a snapshot."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from msgspec import Struct

from kgwork._snapshot.snapshot import Element

Row: TypeAlias = tuple[str, str, Element | None]  # a subject, a detail, and the element that they are about


class Finding(Struct, array_like=True, gc=False):
    check: str
    subject: str
    detail: str = ""
    element: Element | None = None  # None if it is about nothing in the snapshot, or was stored in version 1


class Checked(NamedTuple):
    """The result of one check. No rows among none examined is no clean bill."""

    examined: int = 0
    rows: Sequence[Row] = ()
    unnamed: int = 0  # found too, but only counted

    @property
    def found(self) -> int:
        return len(self.rows) + self.unnamed


def findings_of(results: Mapping[str, Checked]) -> list[Finding]:
    return [Finding(name, *row) for name, result in results.items() for row in result.rows]
