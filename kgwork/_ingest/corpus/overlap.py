"""Whether two texts are versions of one document, by the runs of words that they share."""

from collections.abc import Iterable

from kgwork._base.words import words_or_characters


def shingles_of(texts: Iterable[str]) -> set[int]:
    """Of three words each. They are compared within one process only."""
    words = words_or_characters(" ".join(texts))
    return set(map(hash, zip(words, words[1:], words[2:], strict=False))) or {hash(tuple(words))}


def are_versions(one: set[int], other: set[int]) -> bool:
    return 2 * len(one & other) >= min(len(one), len(other))
