"""What earlier runs on a graph know of its edits, where the graph itself cannot tell."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field

from kgwork._graph.values import digest


@dataclass
class Past:
    applied: Callable[[], Container[str]]  # the digests of rows. To read them takes a while.
    told_apart: Container[str] = ()  # the digests of two spellings that the graph has had side by side
    seen_apart: set[str] = field(default_factory=set)  # those that this audit sees

    def meant(self, given: str, spellings: set[str]) -> set[str]:
        """Of the spellings that differ from `given` at most in letter case.

        Once apple has stood beside Apple, it never means Apple, or a removal would take one after the other.
        """
        pairs = {other: digest([given, other])[:12] for other in spellings}
        if given in spellings:
            self.seen_apart.update(pair for other, pair in pairs.items() if other != given)
            return {given}
        return {other for other, pair in pairs.items() if pair not in self.told_apart}
