"""The sentence of a text that says most about some names, with the passage around it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct
from rapidfuzz import fuzz, process

from kgwork._base.mentions import Span
from kgwork._base.sentences import rough_sentences
from kgwork._base.stems import stem
from kgwork._base.words import FUNCTION_WORDS, TITLES, WORD_OR_RUN, words_of

_SENTENCE, _LEAD, _AROUND = 400, 120, 400  # characters: at most, before its first name, and on each side
_ALIKE = 80  # of 100
_NAME_WEIGHT = 2  # of a whole name, against all the other words together
_OTHER_FORM = 0.6
_MINOR = FUNCTION_WORDS | TITLES | {"s"}
_FILE_NAME = re.compile(r"\Atitle: .*\.\w{2,4}\.\n")  # which GraphRAG puts before each passage
_WITHIN_A_NAME = re.compile("(?:['\u2019]s)?[ -]?(?:of (?:the )?)?")


class Excerpt(Struct, omit_defaults=True, gc=False):
    document: str  # its name
    before: str
    sentence: str
    after: str
    marks: list[Span]  # in the sentence
    is_named: bool = True  # if not, the sentence is only the nearest
    lacks_an_end: bool = False  # of a fact, whose other end it names


class Match(NamedTuple):
    score: float
    place: int  # of the sentence
    words: set[str]  # the text's own forms of the names' words
    is_named: bool


class IndexedText:
    def __init__(self, text: str) -> None:
        self.sentences = rough_sentences(_FILE_NAME.sub("", text))
        self._places: dict[str, set[int]] = defaultdict(set)
        for place, sentence in enumerate(self.sentences):
            for word in words_of(sentence):
                self._places[word].add(place)
        self._first = min(next(iter(self._places.values()), [0]))  # sentence that has a word
        self._by_stem, self._by_initial = defaultdict(list), defaultdict(list)
        for word in self._places:
            self._by_stem[stem(word)].append(word)
            self._by_initial[word[0]].append(word)

    @property
    def words(self) -> Collection[str]:
        return self._places.keys()

    def best(self, names: Iterable[str], about: str = "", *, is_quote: bool = False) -> Match | None:
        """The first sentence with most of the names, and of the words that are said `about` them.

        If those are a quote from the text, the names only break a tie.
        """
        if not self._places:
            return None
        sought = [words for name in names if (words := _main_words(name))]
        forms = {word: self._forms(word) for words in sought for word in words}
        is_near = not any(forms.values())  # then a name may be misspelt
        forms = {word: self._alike(word) for word in forms} if is_near else forms
        if not (about or any(forms.values())):
            return Match(0, self._first, set(), False)
        shares = [self._shares({word: forms[word] for word in words}) for words in sought]
        said = set(words_of(about)).difference(_MINOR, forms)
        # No sentence without a name beats one with a whole name, so a long text need not be scored whole.
        has_name = not is_quote and any(share > 0.99 for own in shares for share in own.values())
        scores = self._shares(
            {word: self._forms(word) if stem(word) in self._by_stem else () for word in said},
            among=set[int]().union(*shares) if has_name else None,
        )
        for own in filter(None, shares):
            # Of a fact's ends, the one that the text seldom names shows better where it is stated.
            weight = 0.01 if is_quote else _NAME_WEIGHT + (len(sought) > 1) / len(own)
            for place, share in own.items():
                scores[place] += share * weight
        place = min(scores, key=lambda place: (-round(scores[place], 6), place), default=self._first)
        is_named = not is_near and any(own[place] >= 0.5 for own in shares)  # Mr Venn names Orla Venn
        score = scores[place] / (10 if is_near else 1)
        return Match(score, place, {form for own in forms.values() for form in own}, is_named)

    def excerpt(self, match: Match, document: str = "", ends: Sequence[Sequence[str]] = ()) -> Excerpt:
        """`ends` has the spellings of each end of a fact."""
        whole = _on_one_line(self.sentences[match.place])
        marks = _joined(whole, _spans(whole, match.words)) if match.words else []
        start = _word_start(whole, marks[0][0] - _LEAD) if marks and len(whole) > _SENTENCE else 0
        end = _word_start(whole, start + _SENTENCE)
        before = _on_one_line("".join(self.sentences[: match.place])[-2 * _AROUND :] + " " + whole[:start])
        after = _on_one_line(whole[end:] + " " + "".join(self.sentences[match.place + 1 :])[: 2 * _AROUND])
        cut, rest = _word_start(before, len(before) - _AROUND), _word_start(after, _AROUND)
        return Excerpt(
            document,
            "…" * bool(cut) + before[cut:],
            whole[start:end].rstrip(),
            after[:rest].rstrip() + "…" * (rest < len(after)),
            [(first - start, last - start) for first, last in marks if start <= first and last <= end],
            match.is_named,
            match.is_named and self._lacks_an_end(match.place, ends),
        )

    def _lacks_an_end(self, place: int, ends: Sequence[Sequence[str]]) -> bool:
        """An end is told by the words that the other lacks: "Orla" does not name Orla's nephew."""

        def is_named(words: frozenset[str]) -> bool:
            return self._shares({word: self._forms(word) for word in words})[place] >= 0.5

        spellings = [list(filter(None, map(_main_words, end))) for end in ends]
        return not all(
            any(is_named(words.difference(*other) or words) for words in own)
            for own, other in zip(spellings, reversed(spellings), strict=True)
        )

    def _forms(self, word: str) -> list[str]:
        """A stem is short, so Christian has that of Christmas, and time that of Tim."""
        if len(word) <= 3:
            return [own for own in (word, word + "s") if own in self._places]
        return [
            own
            for own in self._by_stem.get(stem(word), ())
            if own.startswith(word[:-1]) or word.startswith(own[:-1])
        ]

    def _alike(self, word: str) -> list[str]:
        """A misspelling seldom has the first letter wrong."""
        words = self._by_initial.get(word[0], ()) if word.isalpha() else ()
        found = process.extractOne(word, words, scorer=fuzz.ratio, score_cutoff=_ALIKE)
        return [found[0]] if found else []

    def _shares(
        self, forms: Mapping[str, Sequence[str]], among: set[int] | None = None
    ) -> defaultdict[int, float]:
        """How many of these words each sentence has. Another form counts less, as a bell is not Belle."""
        shares = defaultdict[int, float](float)
        for word, own in forms.items():
            places = (self._places[form] if among is None else self._places[form] & among for form in own)
            for place in set[int]().union(*places) if own else ():
                shares[place] += (1 if place in self._places.get(word, ()) else _OTHER_FORM) / len(forms)
        return shares


indexed = lru_cache(maxsize=64)(IndexedText)


def excerpt_in(text: str, names: Iterable[str], about: str = "", document: str = "") -> Excerpt | None:
    """None if the text has no word."""
    match = indexed(text).best(names, about)
    return match and indexed(text).excerpt(match, document)


@lru_cache(maxsize=4096)  # an entity's name comes again with each of its facts
def _main_words(name: str) -> frozenset[str]:
    return (words := frozenset(words_of(name))) - _MINOR or words


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def _word_start(text: str, at: int) -> int:
    """At or shortly before this place."""
    if not 0 < at < len(text):
        return min(max(at, 0), len(text))
    return text.rfind(" ", max(at - 30, 0), at) + 1 or at


def _spans(sentence: str, words: Collection[str]) -> Iterator[Span]:
    for found in WORD_OR_RUN.finditer(sentence):
        if (own := found[0]).isascii():
            if own.lower() in words:
                yield found.span()
            continue
        # In a script that sets no spaces, each pair of characters is a word.
        pairs = range(found.start(), max(found.end() - 1, found.start() + 1))
        for start, end in [(at, min(at + 2, found.end())) for at in pairs] if found[1] else [found.span()]:
            if any(word in words for word in words_of(sentence[start:end])):
                yield start, end


def _joined(sentence: str, spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in spans:
        if joined and _WITHIN_A_NAME.fullmatch(sentence[joined[-1][1] : start]):
            start = joined.pop()[0]
        joined.append((start, end))
    return joined
