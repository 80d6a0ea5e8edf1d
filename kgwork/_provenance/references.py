"""Judge the references in a text or a `source_id` against the ids that exist."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Literal, TypeAlias

from msgspec import Struct, structs

from kgwork._provenance.uris import BARE_DOCUMENT, root_document_id

ReferenceState: TypeAlias = Literal["live", "dead", "foreign", "unknown"]

# How much text after a dead reference could still turn out to be part of an id with spaces in it.
_LONGEST_RETURNING_ID = 200
_REMEMBERED = 20_000  # values of `source_id`

_WORD = "[A-Za-z0-9_-]"
# Before Python 3.11.5, `*+` after a group keeps what a failed turn of the group has taken.
_WELL_FORMED_ID = rf"(?>{_WORD}+(?:[./]{_WORD}+)*)"
_QUALIFIER = rf"(?:\?p=(?:{_WELL_FORMED_ID})?)?"

_SCHEME = re.compile(r"(?<![A-Za-z0-9])(doc|kg|inno)://", re.IGNORECASE | re.ASCII)
_ANY_SCHEME = re.compile(r"(?:doc|kg|inno)://")
_WELL_FORMED = re.compile(_WELL_FORMED_ID + _QUALIFIER)
_WORD_END = re.compile(rf"\S(?!{_WORD})")
_ONE_URI = re.compile(rf"(?:doc|kg|inno)://{_WELL_FORMED_ID}{_QUALIFIER}")
_PIECE = re.compile(r"[^\s;|\[\]()\"']+")
# What may follow an id, and belongs to the reference.
_TAIL = rf"(?!{_WORD})(?:/{_WELL_FORMED_ID}(?!://))?(?:\?p=(?:{_WELL_FORMED_ID}(?!://))?)?"
_AFTER_ID = {"document": re.compile(rf"(?:-c[0-9]+(?:-p[0-9]+)?)?{_TAIL}"), "entity": re.compile(_TAIL)}


class Reference(Struct, frozen=True, gc=False):
    state: ReferenceState
    text: str
    start: int  # where `text` stands in what was judged
    role: str = "document"  # or "entity"
    key: str = ""  # of a live one: the id it names
    revived_by: tuple[str, ...] = ()  # of a dead or foreign one: the ids that would make it live

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Resolver:
    def __init__(self, document_ids: Iterable[str], entity_ids: Iterable[str]) -> None:
        """The ids of each role are read when a reference first needs them."""
        given = {"document": document_ids, "entity": entity_ids}
        self._ids = ids = cache(lambda role: set(given[role]))
        self._lengths = cache(lambda role: sorted(set(map(len, ids(role))) - {0}, reverse=True))
        self.in_source_id = lru_cache(_REMEMBERED)(self._in_source_id)
        self.in_text = lru_cache(_REMEMBERED // 20)(self._in_text)

    def _in_text(self, text: str) -> list[Reference]:
        """Each `doc://`, `kg://` and `inno://` in a text."""
        found: list[Reference] = []
        live_until = 0
        for scheme in _SCHEME.finditer(text):
            live = self._live(text, scheme.start(), scheme.end(), _role(scheme))
            if live:
                found.append(live)
                live_until = max(live_until, live.end)
            elif scheme.start() >= live_until:  # or else it is part of a live id
                found.append(_missing_in_text(text, scheme))
        return found

    def _in_source_id(self, text: str) -> tuple[Reference, ...]:
        """Each comma-separated token of a `source_id`."""
        found: list[Reference] = []
        position = 0
        while position < len(text):
            end = _token_end(text, position)
            token = text[position:end].strip()
            judged = self._token(text, text.index(token, position), token) if token else []
            found += judged
            # A live id may itself hold commas.
            position = _token_end(text, max([end, *(reference.end for reference in judged)])) + 1
        return tuple(found)

    def _live(self, text: str, start: int, id_start: int, role: str) -> Reference | None:
        ids = self._ids(role)
        for length in self._lengths(role):
            key = text[id_start : id_start + length]
            if key in ids and (after := _AFTER_ID[role].match(text, id_start + len(key))):
                return Reference("live", text[start : after.end()], start, role, key)
        return None

    def _token(self, text: str, start: int, token: str) -> list[Reference]:
        whole = self._whole_token(text, start, token)
        judged_until = whole.end if whole.state == "live" else start
        rest = text[judged_until : start + len(token)]
        if not rest or (rest == token and _ONE_URI.fullmatch(token)):
            return [whole]
        # People also join references with spaces or semicolons. Such a token cannot be dropped whole.
        inner = [reference for reference in self.in_text(rest) if reference.start + judged_until > start]
        inner += [
            bare
            for piece in _PIECE.finditer(rest)
            if piece[0] != token and (bare := self._bare(piece[0], piece.start())).state == "live"
        ]
        if whole.state != "foreign":
            inner += [
                Reference("foreign", piece[0], piece.start())
                for piece in _PIECE.finditer(rest)
                if "://" in piece[0] and not _SCHEME.search(piece[0])
            ]
        if not inner:
            return [whole]
        shifted = [structs.replace(reference, start=reference.start + judged_until) for reference in inner]
        shifted = [_unknown(reference) if reference.state == "dead" else reference for reference in shifted]
        return [whole if whole.state == "live" else _unknown(whole), *sorted(shifted, key=lambda r: r.start)]

    def _whole_token(self, text: str, start: int, token: str) -> Reference:
        scheme = _SCHEME.match(text, start)
        if not scheme:
            return self._bare(token, start)
        if live := self._live(text, start, scheme.end(), _role(scheme)):
            return live
        state: ReferenceState = "dead" if scheme[0].islower() else "unknown"
        return Reference(
            state, token, start, _role(scheme), revived_by=_revivers(text, scheme.end(), _role(scheme))
        )

    def _bare(self, token: str, start: int) -> Reference:
        if "://" in token and token not in self._ids("document"):
            return Reference("foreign", token, start)
        node_id = token.partition("?p=")[0]
        names = tuple(dict.fromkeys([token, node_id, root_document_id(node_id)]))
        for name in names:
            if name in self._ids("document"):
                return Reference("live", token, start, key=name)
        if not BARE_DOCUMENT.match(token):
            return Reference("foreign", token, start, revived_by=names)
        if live := self._live(token, 0, 0, "document"):
            return structs.replace(live, start=start)
        return Reference("dead", token, start, revived_by=_revivers(token, 0, "document"))


def _role(scheme: re.Match[str]) -> str:
    return "document" if scheme[1].lower() == "doc" else "entity"


def _token_end(text: str, position: int) -> int:
    comma = text.find(",", position)
    return len(text) if comma < 0 else comma


def _unknown(reference: Reference) -> Reference:
    return structs.replace(reference, state="unknown")


def _missing_in_text(text: str, scheme: re.Match[str]) -> Reference:
    start, role = scheme.start(), _role(scheme)
    span = _WELL_FORMED.match(text, scheme.end())
    # After `_`, the scheme may be in Markdown italics, whose closing `_` would read as part of the id.
    if span and scheme[0].islower() and text[start - 1 : start] != "_" and _ends_cleanly(text, span.end()):
        return Reference(
            "dead", text[start : span.end()], start, role, revived_by=_revivers(text, scheme.end(), role)
        )
    return Reference("unknown", text[start : start + _LONGEST_RETURNING_ID].split()[0], start, role)


def _ends_cleanly(text: str, end: int) -> bool:
    if text.startswith(("'", "\u2019"), end):
        return False
    place = end + text.startswith((".", "/"), end)  # the id may go on, as in kg://St.Émile
    if place < len(text) and unicodedata.category(text[place])[0] in "LM":
        return False
    return not text.startswith("://", end)  # the span swallowed the scheme of the next reference


def _revivers(text: str, id_start: int, role: str) -> tuple[str, ...]:
    rest = _ANY_SCHEME.split(text[id_start : id_start + _LONGEST_RETURNING_ID], maxsplit=1)[0]
    names = [rest[: match.end()] for match in _WORD_END.finditer(rest)]
    if span := _WELL_FORMED.match(text, id_start):
        names.append(span[0].partition("?")[0])
    roots = [root_document_id(name) for name in names] if role == "document" else []
    return tuple(dict.fromkeys(names + roots))
