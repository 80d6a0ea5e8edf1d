"""The names and sentences that a forget removed, and whether some stored value holds any of them."""

import contextlib
import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, TypeAlias

import msgspec

from kgwork._base.mentions import Mentions
from kgwork._base.quotes import quotable, quotes_in
from kgwork._base.sentences import sentences_in
from kgwork._base.words import UNSPACED, words_or_characters
from kgwork._frameworks.companions.files import content_in
from kgwork._frameworks.companions.protocol import CONTENT
from kgwork._provenance.contributions import DOCUMENT

Words: TypeAlias = tuple[str, ...]

_SENTENCE = 4  # words. A shorter one may be anybody's.
_CUT_SHORT = 6  # words of a sentence's beginning by which it is known where a text ends in it
_LONG, _PIECE = 200, 12  # letters of a sentence that may be quoted in pieces, and of a piece that counts
_IS_PROSE = re.compile(f"[\\s{UNSPACED}]")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{64,}={0,2}")
_FACT = re.compile(r"(?:fact )?(.+?) (?:—.*)?→ (.+)")
_SEPARATOR = "<SEP>"
_OF_QUESTIONS = "query", "keywords"  # in LightRAG's cache


class RemovedText:
    def __init__(self) -> None:
        self._long: dict[Words, str] = {}  # the long sentences, without their spaces
        self.entities: list[Mentions] = []  # that were forgotten by name. They count whatever the graph says.
        self.keys: set[str] = set()  # of sources: what stands beside one was made from its text
        self.values: set[str] = set()  # too short to count inside another text
        self.facts: set[tuple[str, str]] = set()  # by the names of their ends
        self._names: dict[str, dict[Words, str]] = defaultdict(dict)  # by their first word
        self._sentences: dict[Words, set[Words]] = defaultdict(set)  # by their first words
        self._quotable: set[str] = set()  # whole texts, of which a finding may quote any part
        self._every_name: set[str] = set()  # also those that are numbers, or that something else has too
        self._trigrams, self._indexed = set[int](), 0  # of so many of the whole texts

    def add_name(self, name: str) -> None:
        self._every_name.add(quotable(name))
        words = words_or_characters(name)
        if len(name) < 3 and name.isascii():
            self.values.add(name)
        elif any(char.isalpha() for char in name) and words:
            self._names[words[0]][words] = name

    def add_text(self, text: str, *, or_value: bool = False) -> None:
        self._quotable.add(quotable(text))
        for words in map(words_or_characters, sentences_in(text) if _IS_PROSE.search(text) else ()):
            if sum(map(str.isalpha, words)) >= _SENTENCE:
                self._sentences[words[:_SENTENCE]].add(words)
                if len(whole := "".join(words)) >= _LONG:
                    self._long[words] = whole
        if (
            or_value
            and len(words := words_or_characters(text)) < 2 * _SENTENCE
            and any(map(str.isalpha, words))
        ):
            self.values.add(text)

    def update(self, other: "RemovedText") -> None:
        self.entities += other.entities
        self._long |= other._long
        self.keys |= other.keys
        self.values |= other.values
        self.facts |= other.facts
        self._quotable |= other._quotable
        self._every_name |= other._every_name
        for first, names in other._names.items():
            self._names[first] |= names
        for start, sentences in other._sentences.items():
            self._sentences[start] |= sentences

    def keep(self, texts: Iterable[str]) -> None:
        """What these texts say is not removed, since something else says it too."""
        for text in texts:
            self.keys.discard(text)
            self.values.discard(text)
            for found in list(self._found_in(text, whole=True)):
                self._names[found[0]].pop(found, None)
                self._sentences[found[:_SENTENCE]].discard(found)

    def is_in_text(self, text: str) -> bool:
        return any(map(self._is_in_part, texts_in(text)))

    def is_quoted_in(self, detail: str) -> bool:
        return any(self.is_quoted(source, [quote]) for source, quote in quotes_in(detail))

    def is_quoted(self, source: str, quotes: Iterable[str]) -> bool:
        """Also if the graph still says it: a run loses little with a quote.

        What is quoted under a removed name may be from an earlier version of that document.
        """
        return bool(source and (source in self.keys or quotable(source) in self._every_name)) or any(
            self._may_be_a_piece(quote) and any(quote in text for text in self._quotable)
            for quote in map(quotable, quotes)
        )

    def _may_be_a_piece(self, text: str) -> bool:
        """A quick test before the slow search. The first and the last word may be cut."""
        if self._indexed != len(self._quotable):
            self._trigrams = {
                own for whole in self._quotable for own in _trigrams(words_or_characters(whole))
            }
            self._indexed = len(self._quotable)
        return self._trigrams.issuperset(_trigrams(words_or_characters(text)[1:-1]))

    def is_in(self, value: Any, *, is_older: bool = False) -> bool:
        """Of plain JSON. If that is older than the forget, a cached answer may have the text in any words."""
        texts: set[str] = set()
        for part in _walk(value):
            if isinstance(part, str):
                texts.add(part)
            elif (
                self._cites_a_source(part)
                # A journal names a document by its file, which may have had another name then.
                or (part.get("label") == DOCUMENT and str(part.get("key")) in self.keys)
                or (is_older and part.get("cache_type") in _OF_QUESTIONS)
                or ("claim" in part and self.is_in_evidence(str(part.get("sentence", ""))))
            ):
                return True
        return any(map(self._is_in_part, texts))

    def is_in_evidence(self, sentence: str) -> bool:
        """A judge's best sentence may be any piece of a long one."""
        piece = "".join(words_or_characters(sentence))
        is_piece = (
            len(piece) >= _PIECE
            and self._may_be_a_piece(sentence)
            and any(
                piece in whole
                for words, whole in self._long.items()
                if words in self._sentences[words[:_SENTENCE]]
            )
        )
        return is_piece or self.is_in_text(sentence)

    def _is_in_part(self, text: str) -> bool:
        if text in self.values or ((fact := _FACT.fullmatch(text[:500])) and fact.groups() in self.facts):
            return True
        return any(names(_plain(text)) for names in self.entities) or any(self._found_in(text, whole=False))

    def _cites_a_source(self, element: dict[str, Any]) -> bool:
        """Then its text may be an earlier wording, which the forget never saw."""
        texts = [value for value in element.values() if isinstance(value, str)]
        listed = (item for value in element.values() if isinstance(value, list) for item in value)
        cited = (key for text in (*texts, *listed) if isinstance(text, str) for key in text.split(_SEPARATOR))
        return not self.keys.isdisjoint(cited) and any(text.count(" ") >= _SENTENCE - 1 for text in texts)

    def _found_in(self, text: str, *, whole: bool) -> Iterator[Words]:
        words = words_or_characters(text := _plain(text))
        for at, word in enumerate(words):
            for name, spelt in self._names[word].items() if word in self._names else ():
                if words[at : at + len(name)] == name and (len(name) > 1 or _is_name(spelt, text)):
                    yield name
            for sentence in self._sentences.get(words[at : at + _SENTENCE], ()):
                rest = words[at : at + len(sentence)]
                if rest == sentence or (
                    not whole
                    and len(rest) >= _CUT_SHORT
                    and _is_cut(text)
                    and rest[:-1] == sentence[: len(rest) - 1]
                ):
                    yield sentence


def _trigrams(words: Words) -> Iterator[int]:
    return map(hash, zip(words, words[1:], words[2:], strict=False))


def texts_in(value: Any) -> Iterator[str]:
    """Every text in plain JSON, also inside a text that is JSON or a list itself."""
    return (part for part in _walk(value) if isinstance(part, str))


def _walk(value: Any) -> Iterator[str | dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        is_packed = value.get("compressed") is True and CONTENT in value
        value = _unpacked(content_in(value)) if is_packed else list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            if isinstance(item, str | dict | list | tuple):
                yield from _walk(item)
    elif isinstance(value, str):
        if value.startswith(("{", "[")):
            with contextlib.suppress(msgspec.DecodeError, RecursionError, UnicodeError):
                nested = msgspec.json.decode(value)
                yield from _walk([nested, list(nested) if isinstance(nested, dict) else ()])
                return
        yield from value.split(_SEPARATOR)


def _unpacked(file: bytes) -> Any:
    """A journal may hold a framework's file whole."""
    if not file.startswith(b"PAR1"):
        return file.decode(errors="replace")
    import pyarrow as pa  # it is slow to import
    import pyarrow.parquet as pq

    try:
        return pq.read_table(pa.BufferReader(file)).to_pylist()
    except pa.ArrowException:
        return file.decode(errors="replace")


def _plain(text: str) -> str:
    if _BASE64.fullmatch(text):  # a vector has short words by chance
        return ""
    return _ESCAPED_SPACE.sub(" ", html.unescape(text))


def _is_cut(text: str) -> bool:
    return text.rstrip("\"'\u201d) ").endswith(("…", "..."))


def _is_name(word: str, text: str) -> bool:
    """A name of one word may be a common word too, which is in lower case."""
    return word.islower() or _capitalised(word)(text)


@cache
def _capitalised(name: str) -> Mentions:
    return Mentions([name], [name])
