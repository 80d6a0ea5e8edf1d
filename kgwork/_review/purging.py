"""Take forgotten text out of a decisions file, so that its decisions still hold."""

from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec import structs

from kgwork._base.errors import KgworkError
from kgwork._base.files import read_utf8, replacing_like, stamp_of
from kgwork._matching.hidden_names import hidden, is_hidden
from kgwork._matching.verdicts import Known, differ_only_in_case, fingerprint_of, names_in
from kgwork._review.decisions import Decision, read_decisions

PURGED = "(purged)"


def purge_decisions(path: Path, is_forgotten: Callable[[str], bool]) -> int:
    """Returns how many lines it changed. The others stay as a person may have written them."""
    if (stamp := stamp_of(path)) is None:
        return 0
    lines = [line for line in read_utf8(path).split("\n") if line.strip()]
    decisions = list(read_decisions(path))
    edited = [_without(decision, is_forgotten) for decision in decisions]
    if edited == decisions:
        return 0
    with replacing_like(path) as file:
        for line, old, new in zip(lines, decisions, edited, strict=False):
            file.write((line.encode() if old == new else msgspec.json.encode(new)) + b"\n")
        if stamp_of(path) != stamp:
            raise KgworkError(f"A decision was added to {path} meanwhile. Run the purge again.")
    return sum(old != new for old, new in zip(decisions, edited, strict=True))


def _without(line: Decision, is_forgotten: Callable[[str], bool]) -> Decision:
    """A repair is known by its fingerprint alone, and a pair by its names."""
    subject, comment = (PURGED if is_forgotten(text) else text for text in (line.subject, line.comment))
    line = structs.replace(line, subject=subject, comment=comment)
    if not (pair := line.pair):
        return line

    def hide(name: str, *, exactly: bool) -> str:
        return hidden(name, exactly=exactly) if not is_hidden(name) and is_forgotten(name) else name

    def side(known: Known) -> Known:
        documents = tuple(hide(document, exactly=True) for document in known.documents)
        name = hide(known.name, exactly=differ_only_in_case(pair))
        return structs.replace(known, name=name, documents=documents, aliases=())

    if (new := (side(pair[0]), side(pair[1]))) == pair:
        return line
    repair = line.repair if any(map(is_hidden, names_in(pair))) else fingerprint_of(pair)
    return structs.replace(line, pair=new, repair=repair)
