"""Which sentences of the sources name a forgotten entity, and which may mean it."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from kgwork._base.mentions import Mentions
from kgwork._base.sentences import places_of, sentences_in, without_sentences, words_in
from kgwork._base.words import TITLES

_PRONOUN = re.compile(
    r"\b(?:he|she|him|his|hers?|himself|herself)\b|^\W*(?:its?|they|their)\b", re.IGNORECASE
)
_NAME_PART = re.compile(r"\b[^\W\d_]{2,}\b(?!['\u2019][sS]\b)")
NO_NAME = TITLES | {"the", "inc", "ltd", "llc", "gmbh"}
_SHORTEST_PART = 3
_SHORTEST_INFLECTED = 6  # characters: with an ending, a shorter name is any word


class Sentences(NamedTuple):
    """Of one source."""

    text: str
    named: list[str]
    doubtful: dict[str, str]  # each with the reason

    @property
    def left(self) -> str:
        return without_sentences(self.text, self.named)

    @property
    def undoubted(self) -> str:
        return without_sentences(self.text, [*self.named, *self.doubtful])


class Signs(NamedTuple):
    """How a sentence of some source shows that it is about the entity."""

    names: Mentions
    hints: Mentions  # a part of a name, or a name that may be another's


def parts_of_names(names: Iterable[str]) -> list[str]:
    """The first and the last word of each name that has several: a given name, or a surname.

    In "Holt's niece", Holt is someone else.
    """
    split = ([word for word in _NAME_PART.findall(name) if word.casefold() not in NO_NAME] for name in names)
    ends = (word for words in split if words for word in (words[0], words[-1]))
    return list(dict.fromkeys(word for word in ends if len(word) >= _SHORTEST_PART))


def logins_of(names: Iterable[str]) -> list[str]:
    """An initial and a surname in one word, as an address may have them."""
    split = (parts_of_names([name]) for name in names)
    return [parts[0][0] + parts[-1] for parts in split if len(parts) > 1]


def is_variant(other: str, names: Iterable[str]) -> bool:
    """Ms Holt, N. Holt and Nia Ann Holt may be Nia Holt. Ben Holt is not."""
    theirs = set(words_in(other)) - NO_NAME
    for own in (set(words_in(name)) - NO_NAME for name in names):
        initials = {word[0] for word in own}
        if theirs <= own | initials or (len(own) > 1 and own <= theirs):
            return True
    return False


def may_be_inflected(name: str) -> bool:
    """In a script without letter case, a name is found whatever follows it."""
    is_english_like = name.isascii() and len(name.split()) == 1
    return len(name) >= _SHORTEST_INFLECTED and name.lower() != name.upper() and not is_english_like


def sentences_about(text: str, signs: Signs) -> Sentences:
    spans = list(signs.names.spans(text))
    sentences = sentences_in(text) if spans or signs.hints(text) else []
    named, doubtful, start, follows, before = [], {}, 0, False, ""
    for sentence in sentences:
        end, own = start + len(sentence), sentence.strip()
        # A line break inside a name may have been taken for the end of a sentence.
        if any(first < end and start < last for first, last in spans):
            named.append(own)
            follows = True
        elif follows and _PRONOUN.search(sentence):
            doubtful[own] = f"It has a pronoun that may mean the entity, and follows this: {before}"
        elif follows := signs.hints(sentence):
            doubtful[own] = "It has a name that may mean the entity" + (
                f", and follows this: {before}" if before else "."
            )
        start, before = end, own or before
    return Sentences(text, list(dict.fromkeys(filter(None, named))), doubtful)


def with_fragments(found: Mapping[int, Sentences], sources: Collection[int]) -> dict[int, Sentences]:
    """These are a document and its chunks. One may have the end of a sentence whose name another has."""
    own = {source: found[source] for source in sources if source in found}
    named = [sentence for sentences in own.values() for sentence in sentences.named]
    doubtful = [sentence for sentences in own.values() for sentence in sentences.doubtful]
    completed = {}
    for source, sentences in own.items() if named or doubtful else ():
        every = [sentence.strip() for sentence in sentences_in(sentences.text)]
        going = [every[place] for place in sorted(places_of(every, named))]
        parts = {every[place]: "" for place in sorted(places_of(every, doubtful))}
        in_doubt = {
            sentence: why for sentence, why in (parts | sentences.doubtful).items() if sentence not in going
        }
        completed[source] = Sentences(
            sentences.text, list(dict.fromkeys([*sentences.named, *going])), in_doubt
        )
    return completed
