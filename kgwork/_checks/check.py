"""How a check is declared, what it is given, and how much `--check` lets pass."""

import math
import re
from collections.abc import Callable, Collection
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from kgwork._rules.protocol import Rules
from kgwork._snapshot.findings import Checked
from kgwork._snapshot.reader import SourceTexts, T, answer
from kgwork._snapshot.requests import Asking
from kgwork._snapshot.snapshot import GraphSnapshot


class InSource(NamedTuple):
    names: Checked = Checked()
    facts: Checked = Checked()
    descriptions: Checked = Checked()


class Examined(NamedTuple):
    snapshot: GraphSnapshot
    rules: Rules
    source_texts: SourceTexts  # call it with any number of elements
    lost: tuple[Checked, Checked] = Checked(), Checked()  # the entities and the facts, since the audit before
    forgotten: Checked = Checked()  # where the text of earlier forgets was found
    in_source: InSource = InSource()  # `run_checks` fills it in
    cited: Collection[int] = ()  # and this: the chunks and documents that an entity or a fact cites
    may_quote: bool = True  # whether a finding may hold a sentence of the graph

    def ask(self, asking: Asking[T]) -> T:
        """Read what the snapshot lacks, as for a planner."""
        with self.source_texts.open_store() as store:
            return answer(store, self.snapshot, asking)


class Check(NamedTuple):
    title: str
    looks_for: str
    among: str = ""  # what it examines; empty for a note on the plan
    fails: bool = False  # makes `--check` fail
    function: Callable[[Examined], Checked] | None = None  # a note has none, since a planner makes it
    quotes: bool = False  # its findings show the nearest sentence of their source
    besides: tuple[str, ...] = ()  # it leaves out the elements that these checks list


def check(
    title: str,
    looks_for: str,
    *,
    among: str,
    fails: bool = False,
    quotes: bool = False,
    besides: tuple[str, ...] = (),
) -> Callable[[Callable[[Examined], Checked]], Check]:
    """The function's name is the check's, in summary.json and in `[thresholds]`."""
    return lambda function: Check(title, looks_for, among, fails, function, quotes, besides)


Threshold: TypeAlias = int | float | str  # a count, or a share such as 0.02 or "2%"
_PERCENT = re.compile(r"(\d+(?:\.\d+)?) ?%")


def allowed(threshold: Threshold, examined: int) -> int:
    """The largest count that passes."""
    if isinstance(threshold, int) and threshold >= 0:
        return threshold
    if isinstance(threshold, float) and 0 <= threshold < 1:
        return math.floor(Fraction(str(threshold)) * examined)
    if (percent := _PERCENT.fullmatch(str(threshold).strip())) and Fraction(percent[1]) <= 100:
        return math.floor(Fraction(percent[1]) / 100 * examined)
    raise ValueError(f'{threshold!r} is neither a count, such as 10, nor a share, such as "2%"')
