"""The result of a check, as data, as a page and as lines. What is stored holds nothing forgotten."""

import logging
import re
from collections import Counter
from pathlib import Path
from typing import Literal, TypeAlias

from msgspec import Struct

from kgwork._base.errors import counted
from kgwork._base.files import read_json, write_readable_json, write_whole
from kgwork._report.rendering import render
from kgwork._runs.folder import RECEIPTS
from kgwork._verify.sought import Sought, finders_for
from kgwork._verify.words import words_of

RECEIPT_JSON, RECEIPT_HTML = RECEIPTS
WITHHELD = "(withheld)"
INPUTS_STAY = "kgwork leaves input files."
_VERSION = 1
_LINES_SHOWN = 10
_SHORTEST_PART = 4  # letters of a name that count inside another word
_LONGEST_WORD = 64
_BETWEEN = r"([/\\]| - |: |^the name of |^(?:row|entity|chunk|document) |\.(?=[a-z]{2,7}$))"
_OWN_WORDS = {"The graph", "nodes", "relationships", "entity ", "chunk ", "document ", "row ", WITHHELD}

Outcome: TypeAlias = Literal["clean", "clean where read", "incomplete", "found", "not in force"]


class Found(Struct):
    where: str
    what: str


class Examined(Struct):
    place: str
    size: str
    count: int = 0  # of the rows, files or elements in which something was found
    found: list[Found] = []  # the first of them


class Noted(Struct):
    place: str
    why: str


class Receipt(Struct, kw_only=True):
    """What `verify` found. It has the content of receipt.json."""

    version: int = _VERSION
    outcome: Outcome
    verdict: str
    run: str
    graph: str
    store: str
    tenant: str | None
    approvals: dict[str, str]  # when each reviewer approved
    applied: str | None
    purged: bool
    checked: str
    kgwork: str
    forgotten: dict[str, int]
    removed: dict[str, int] = {}  # once the forget is applied in full
    rebuilt: dict[str, int] = {}
    sentences_left: int = 0  # they were offered for review, and not cut
    looked_for: dict[str, int]
    places: list[Examined]
    unreadable: list[Noted]
    out_of_reach: list[Noted]
    absent: list[Noted] = []  # stores that the framework may have, and of which kgwork found none
    kept: list[Noted]  # these have the text, or may, and do not fail the check
    notes: list[str]
    next_steps: list[str] = []

    @property
    def clean(self) -> bool:
        """Whether the forget is in force, nothing was found, and all that should be readable was read."""
        return self.outcome in ("clean", "clean where read")

    def __str__(self) -> str:
        found = [f"{place.place}, {one.where}: {one.what}" for place in self.places for one in place.found]
        lines = [self.verdict, *(f"  Found: {line}" for line in found[:_LINES_SHOWN])]
        if (more := sum(place.count for place in self.places) - _LINES_SHOWN) > 0:
            lines.append(f"  and {more:,} more")
        lines += [f"  Could not be read: {one.place}. {one.why}" for one in self.unreadable[:_LINES_SHOWN]]
        if (more := len(self.unreadable) - _LINES_SHOWN) > 0:
            lines.append(f"  and {more:,} more")
        if self.out_of_reach:
            lines.append(f"  Not read: {'; '.join(one.place for one in self.out_of_reach)}.")
        if self.absent:
            lines.append(
                f"  Not here: {'; '.join(one.place for one in self.absent)}. If your index has none, there "
                "is nothing to do. If it keeps them somewhere else, the receipt says how to clean them."
            )
        for why in dict.fromkeys(one.why for one in self.kept):
            places = Counter(one.place for one in self.kept if one.why == why)
            named = [place if count == 1 else f"{place} ({count:,} files)" for place, count in places.items()]
            if len(named) > _LINES_SHOWN and not why.startswith(INPUTS_STAY):  # each of those needs work
                named[_LINES_SHOWN:] = [f"and {len(named) - _LINES_SHOWN:,} more"]
            lines.append(f"  Kept: {', '.join(named)}. {why}")
        return "\n".join([*lines, *(f"  {line}" for line in (*self.notes, *self.next_steps))])

    def _repr_html_(self) -> str:
        return render("lines_of_receipt.html", lines=str(self).split("\n"))


def log_level(receipt: Receipt) -> int:
    """A warning, unless all is gone: sentences that were offered and not cut can still be retrieved."""
    return logging.INFO if receipt.clean and not receipt.sentences_left else logging.WARNING


def write_receipt(run: Path, receipt: Receipt) -> None:
    write_readable_json(run / RECEIPT_JSON, receipt)
    write_whole(run / RECEIPT_HTML, render("receipt.html", receipt=receipt).encode())


def read_receipt(run: Path) -> Receipt | None:
    return read_json(run / RECEIPT_JSON, Receipt, _VERSION) if (run / RECEIPT_JSON).exists() else None


def remove_receipt(run: Path) -> None:
    for name in RECEIPT_JSON, RECEIPT_HTML:
        (run / name).unlink(missing_ok=True)


def kinds_in_words(kinds: dict[str, int]) -> str:
    return ", ".join(counted(count, kind) for kind, count in sorted(kinds.items()))


class Masker:
    """A path or a key may itself be what was to be forgotten."""

    def __init__(self, *every: Sought) -> None:
        self._finders = finders_for(every).values()
        self._withheld = {value for sought in every for value in sought.withheld}

    def __call__(self, text: str) -> str:
        """Without the parts of a path, or the ends of a fact, that would tell."""
        parts = re.split(
            _BETWEEN,
            text.encode(errors="replace").decode(),
        )
        masked = "".join(
            part if part in _OWN_WORDS or not (self._tells(part) or self._names(words_of(part))) else WITHHELD
            for part in parts
        )
        rest = " ".join(part for part in re.split(_BETWEEN, masked) if part not in _OWN_WORDS)
        return WITHHELD if self._tells(rest) else masked

    def _tells(self, text: str) -> bool:
        return any(finder.find([words_of(text)])[0] for finder in self._finders)

    def _names(self, words: list[str]) -> bool:
        joined = "".join(words)
        parts = {
            joined[start:end]
            for start in range(len(joined))
            for end in range(start + _SHORTEST_PART, min(start + _LONGEST_WORD, len(joined)) + 1)
        }
        return any(
            finder.hasher.of_text(part) in self._withheld
            for finder in self._finders
            for part in (*words, *parts)
        )
