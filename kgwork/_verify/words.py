"""Text as words, and a search for runs of words of which only salted hashes are known."""

import hashlib
import html
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, TypeAlias
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from kgwork._base.text import fold_for_search

Words: TypeAlias = tuple[str, ...]
Hashes: TypeAlias = NDArray[np.uint64]

SHORT = 5  # words: a longer run is looked for only where its first five are found
_MODULUS = 2**64
_BASE = 0x9E3779B97F4A7C15
_INVERSE = pow(_BASE, -1, _MODULUS)
_SIEVE_BITS = 22
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\[nrt]")
_NO_CHARACTER = re.compile(r"&#(?=[0-9]{100})")  # `html.unescape` raises at so long a number
_NUMBER = re.compile(r"[0-9](?:(?<!\w[0-9])[0-9]{0,2}(?:[,.' ][0-9]{3})+(?![0-9])|\.[0-9]{4,})")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


class _Separators(dict[int, str]):
    """For `str.translate`. In a script that sets no spaces, each character is a word."""

    def __missing__(self, code: int) -> str:
        char, category = chr(code), unicodedata.category(chr(code))
        if category == "Cf":  # such as a soft hyphen
            self[code] = ""
        else:
            self[code] = " " if category[0] not in "LMN" else f" {char} " if is_unspaced(char) else char
        return self[code]


_SEPARATORS = _Separators()


def is_unspaced(text: str) -> bool:
    return not text.isascii() and bool(_UNSPACED.search(text))


def unescaped(text: str) -> str:
    """Without the escapes of JSON, XML and addresses."""
    if "\\" in text:
        text = _ESCAPE.sub(_from_escape, text)
    if "&" in text:
        text = html.unescape(_NO_CHARACTER.sub(" ", text))
    return unquote(text) if "%" in text else text


def _from_escape(match: re.Match[str]) -> str:
    if len(match[0]) == 2:
        return "\n"
    return bytes.fromhex(match[0].replace("\\u", "")).decode("utf-16-be", "replace")


def spelt(text: str) -> list[str]:
    """Its words as they are written. 480,000 is one, and the end of 0.480000 is another."""
    return _NUMBER.sub(_one_number, text).translate(_SEPARATORS).split()


def _one_number(match: re.Match[str]) -> str:
    whole, point, fraction = match[0].partition(".")
    return f"{whole} d{fraction}" if point and fraction[:4].isdigit() and fraction[3:] else _digits(match[0])


def _digits(number: str) -> str:
    return "".join(filter(str.isdigit, number))


def words_of(text: str) -> list[str]:
    """Without letter case and accents."""
    return spelt(text.lower()) if text.isascii() else fold_for_search(" ".join(spelt(text))).split()


class Hasher(dict[str, int]):
    """It keeps each word's hash, so a long text costs one real hash for each distinct word."""

    def __init__(self, salt: str) -> None:
        self._salt = salt.encode()

    def __missing__(self, word: str) -> int:
        self[word] = self.of_text(word)
        return self[word]

    def of_text(self, text: str) -> int:
        return self._of_bytes(text.encode(errors="replace"))

    def of_keys(self, keys: Iterable[str]) -> int:
        """Of a node's key, or of those of a fact's ends in any order."""
        return self.of_text("\0".join(sorted(set(keys))))

    def of_words(self, words: Sequence[str]) -> int:
        value = 0
        for word in reversed(words):
            value = (value * _BASE + self[word]) % _MODULUS
        return value

    def of_vector(self, vector: Any) -> int | None:
        """The same for a vector that a framework has scaled, or saved with other last digits."""
        values = np.asarray(vector, np.float64)
        length = float(np.linalg.norm(values))
        if not 0 < length < np.inf:
            return None
        return self._of_bytes(np.rint(values * (1000 / length)).astype("<i2").tobytes())

    def _of_bytes(self, content: bytes) -> int:
        return int.from_bytes(hashlib.blake2b(content, key=self._salt, digest_size=8).digest())


class Finder:
    """`beginnings` has, for each longer run, the hash of its first `SHORT` words and its length."""

    def __init__(self, hasher: Hasher, hashes: Iterable[int], beginnings: Iterable[tuple[int, int]]) -> None:
        self.hasher, self.hashes = hasher, set(hashes)
        self._lengths: dict[int, set[int]] = defaultdict(set)
        for beginning, length in beginnings:
            self._lengths[beginning].add(length)
        self._sieve = np.zeros(2**_SIEVE_BITS, bool)
        self._sieve[_top_bits(np.array([*self.hashes, *self._lengths], np.uint64))] = True

    def find(self, texts: Collection[Sequence[str]]) -> list[dict[int, Words]]:
        """For each of these texts, which are lists of words, the runs that it has."""
        words: list[str] = []
        ends = []
        for text in texts:
            words += text
            words.append("")  # so that no run leads into the next text
            ends.append(len(words))
        found: list[dict[int, Words]] = [{} for _ in texts]
        hashes = np.fromiter(map(self.hasher.__getitem__, words), np.uint64, len(words))
        for length, starts, values in self._candidates(hashes):
            places = np.searchsorted(ends, starts, side="right")
            for place, start, value in zip(places.tolist(), starts.tolist(), values.tolist(), strict=True):
                if value in self.hashes and value not in found[place]:
                    found[place][value] = tuple(words[start : start + length])
        return found

    def _candidates(self, hashes: Hashes) -> Iterator[tuple[int, NDArray[np.intp], Hashes]]:
        """With sums from the start, the hash of any run is one subtraction and one product."""
        count = len(hashes)
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes * _powers(_BASE, count))])
        inverses = _powers(_INVERSE, count)
        longer = defaultdict(list)
        for length in range(1, min(SHORT, count) + 1):
            values = (sums[length:] - sums[:-length]) * inverses[: count - length + 1]
            starts = np.flatnonzero(self._sieve[_top_bits(values)])
            yield length, starts, values[starts]
            if length == SHORT:
                for start, value in zip(starts.tolist(), values[starts].tolist(), strict=True):
                    if value in self._lengths:
                        longer[value].append(start)
        for beginning, listed in longer.items():
            every = np.array(listed, np.intp)
            for length in self._lengths[beginning]:
                starts = every[every + length <= count]
                values = (sums[starts + length] - sums[starts]) * inverses[starts]
                passed = self._sieve[_top_bits(values)]
                yield length, starts[passed], values[passed]


def _powers(base: int, count: int) -> Hashes:
    factors = np.full(count, base, np.uint64)
    factors[:1] = 1
    return np.cumprod(factors)


def _top_bits(values: Hashes) -> NDArray[np.intp]:
    return (values >> np.uint64(64 - _SIEVE_BITS)).astype(np.intp)
