"""How alike two names are, from 0 to 100, and why.

From 90 the names are one name. From 85 they are worth a look by themselves, and from 75 if more agrees.
A new way for names with different words to be alike needs its exception in `candidates.screening`.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA, Prefix

from kgwork._base.errors import listing
from kgwork._matching.names.abbreviations import is_contraction, is_initials, is_short_form, run_abbreviated
from kgwork._matching.names.parsing import ParsedName, Word, skeleton_of
from kgwork._matching.names.spelling import NameRules

Weight: TypeAlias = Callable[[Word], float]  # its rarity


class Similarity(NamedTuple):
    score: float
    reason: str
    equal: bool = False  # one name, however it is written
    clash: bool = False  # a number, a symbol or a letter tells them apart
    partial: bool = False  # one name says more, which may be what sets it apart
    article_or_plural: bool = False  # a father need not be the father
    respaced: bool = False  # to re-sign is not to resign


UNLIKE = Similarity(0, "The names are not alike.")
_REORDERED = Similarity(88, "The names have the same words in another order.")
_SOUND = Similarity(87, "The names are spellings of the same sounds.")
_TYPO = Similarity(85, "The names differ by one letter in a word.")
_PREFIX = Similarity(85, "The names differ by one letter, in what may be a prefix.", partial=True)
_CLIPPED = Similarity(85, "One name cuts short a word of the other.", partial=True)
_FORM = Similarity(83, "The names have different forms of one word.", partial=True)
_ABBREVIATED = Similarity(82, "One name abbreviates some words of the other.")
_INITIAL = Similarity(80, "One name has an initial where the other has the word.")
HOPELESS = 50  # no evidence makes a match of names that score less
_REPLACED = 45  # points, for each whole name's worth of words that the other lacks
_POSSESSIVE = re.compile("['\u2019][sS] ")
_BETWEEN_LETTERS = re.compile(r"(?<=\b[^\W\d]) (?=[^\W\d]\b)")
_MARKS = ("number", "symbol", "letter")
_ROOT = 5  # letters, at least, that two forms of one word share
_LONGEST_PREFIX = 3  # letters in which two prefixes differ: upload and unload, micro and macro


def compare_names(one: ParsedName, other: ParsedName, rules: NameRules, weight: Weight) -> Similarity:
    if not one.key or not other.key:
        return UNLIKE
    if found := _as_one_name(one, other):
        respaced = found.equal and _is_respaced(one, other)
        return _with_small_words(found._replace(respaced=respaced), one, other)
    if one.script != other.script:
        return _across_scripts(one, other, rules)
    best = _with_small_words(_by_words(one, other, rules, weight), one, other)
    for a, b in ((one, other), (other, one)):
        if a.bare and (found := _without_brackets(a, a.bare, b)):
            return found
        if a.bare and not b.bare and not best.clash:
            found = _with_small_words(_by_words(a.bare, b, rules, weight), a.bare, b)
            best = max(best, found._replace(score=found.score - 2))
        if best.score < _TYPO.score and len(a.key) < len(b.key) and is_short_form(a):
            best = max(best, _as_abbreviation(a, b.bare or b))
    return best


def _with_small_words(found: Similarity, one: ParsedName, other: ParsedName) -> Similarity:
    """Names are compared by their main words in the singular. This weighs what that leaves out."""
    if one.key == other.key or found.partial or not found.score:
        return found
    if one.connectives != other.connectives:
        ours, theirs = ({word for word, _ in name.connectives} for name in (one, other))
        words = listing(f"“{word}”" for word in sorted(ours ^ theirs or ours))
        reason = f"The names differ in their use of {words}, which can change the meaning."
        return Similarity(min(found.score, 85), reason, partial=True)
    spelt = {word.stem: word.text for word in one.words if word.kind == "word"}
    plural = any(spelt.get(word.stem, word.text) != word.text for word in other.words)
    return found._replace(article_or_plural=plural or one.articles != other.articles)


def _is_respaced(one: ParsedName, other: ParsedName) -> bool:
    """Whether one name is divided into other words. Letters in a row are one word, as in U.S.A."""

    def divided(words: Iterable[str]) -> str:
        return _BETWEEN_LETTERS.sub("", " ".join(words))

    texts = {divided(word.text for word in name.words) for name in (one, other)}
    return len(texts) > 1 and len({divided(word.stem for word in name.words) for name in (one, other)}) > 1


def _as_one_name(one: ParsedName, other: ParsedName) -> Similarity | None:
    if one.text == other.text:
        return Similarity(100, "The names are equal.", equal=True)
    acronym = one.text.isupper() != other.text.isupper() and len(one.stems) <= 3 and one.stems.isalpha()
    if acronym and one.stems == other.stems:
        return Similarity(
            88, "The names are alike, but only one is in capitals, as with US and us.", equal=True
        )
    if one.key == other.key:
        return Similarity(97, "The names differ only in case, accents, spaces or punctuation.", equal=True)
    if one.stems == other.stems:
        # Among proper names, William is not Williams.
        common = not (one.proper and other.proper)
        plain = [word.text for word in one.words if word.kind == "word"] == [
            word.text for word in other.words if word.kind == "word"
        ]
        reason = "The names differ only in a plural, a minor word or how a number is written."
        return Similarity(93 if common or plain else 88, reason, equal=True)
    if one.sound == other.sound and one.script == other.script != "CJK" and len(one.sound) >= 4:
        coded = any(word.kind == "letter" for word in (*one.words, *other.words))
        return None if coded or _has_code(one, other) else _SOUND
    return None


def _has_code(one: ParsedName, other: ParsedName) -> bool:
    """Every letter of an acronym counts, so it has no other spelling."""
    return any(len(name.key) <= 5 and is_short_form(name) for name in (one, other))


def _across_scripts(one: ParsedName, other: ParsedName, rules: NameRules) -> Similarity:
    if _marks(one.words, ("number", "symbol")) != _marks(other.words, ("number", "symbol")):
        return UNLIKE
    if one.sound == other.sound:
        return Similarity(87, "The names sound the same in two scripts.")
    skeleton = skeleton_of(one.sound, rules)
    if skeleton == skeleton_of(other.sound, rules) and "CJK" not in (one.script, other.script):
        needed = 70 if len(skeleton) < 3 else 60 if len(skeleton) < 6 else 45
        if fuzz.ratio(one.sound, other.sound) >= needed:
            return Similarity(85, "The names have the same consonants in two scripts.")
    if (ratio := fuzz.ratio(one.sound, other.sound)) >= 80:
        return Similarity(min(85, ratio - 5), "The names sound alike in two scripts.")
    return UNLIKE


def _without_brackets(name: ParsedName, bare: ParsedName, other: ParsedName) -> Similarity | None:
    if bare.stems == other.stems or (bare.sound == other.sound and len(bare.sound) >= 4):
        return Similarity(86, "One name is the other with an addition in brackets.", partial=True)
    if f"({other.text})" in name.text and is_short_form(other) and is_initials(other, bare):
        return Similarity(88, "One name gives the other as its abbreviation.")
    return None


def _as_abbreviation(short: ParsedName, long: ParsedName) -> Similarity:
    if is_initials(short, long):
        # Two letters fit too many names to mean anything by themselves.
        return Similarity(
            85 if len(long.words) > 2 else 80, f"“{short.text}” is the initials of “{long.text}”."
        )
    if is_contraction(short, long):
        return Similarity(78, f"“{short.text}” can be an abbreviation of “{long.text}”.")
    return UNLIKE


def _by_words(one: ParsedName, other: ParsedName, rules: NameRules, weight: Weight) -> Similarity:
    """Pair off the words. The loosest pair sets the score, and words left over lower it by their rarity."""
    ours, theirs = {word.sound[:2] for word in one.words}, {word.sound[:2] for word in other.words}
    # Most pairs end here: no words begin alike, or in long names few do.
    fewer = min(len(ours), len(theirs))
    if len(ours & theirs) < (1 if fewer < 5 else fewer / 2):
        return UNLIKE
    left, right = _unshared(one.words, other.words), _unshared(other.words, one.words)
    if not left and not right:
        return _reordered(one, other)
    anchored = len(left) < len(one.words)
    base, partial = _REORDERED, False
    for word in list(left):
        for partner in right:
            if found := _compare_words(word, partner, rules, anchored):
                left.remove(word)
                right.remove(partner)
                base, partial = min(base, found), partial or found.partial
                break
    if anchored and (_drop_abbreviated(one, left, right) or _drop_abbreviated(other, right, left)):
        base = min(base, _ABBREVIATED)
    if clash := _clash(left, right):
        return clash
    if not left and not right:
        if _has_code(one, other):
            return UNLIKE
        if base is _FORM and not (one.proper or other.proper):
            return base._replace(score=85)
        if base is _CLIPPED and not (one.proper and other.proper):
            return base._replace(score=78)
        # In a short name, one letter often makes another name.
        is_short = base in (_TYPO, _PREFIX) and max(len(one.key), len(other.key)) < 7
        return base._replace(score=78 if is_short else base.score, partial=partial)
    if len(left) == len(one.words):
        return UNLIKE
    if left and right:
        return _with_replacements(base, one, left, other, right, weight)
    short, long = (other, one) if left else (one, other)
    return _with_additions(base, short, long, left or right, weight)


def _drop_abbreviated(name: ParsedName, ours: list[Word], theirs: list[Word]) -> bool:
    """Take out an acronym of `name`, and the words that it stands for."""
    for word in ours if len(theirs) > 1 and not name.text.isupper() else ():
        if word.text.upper() in name.text and (run := run_abbreviated(word, theirs)):
            ours.remove(word)
            for matched in run:
                theirs.remove(matched)
            return True
    return False


def _reordered(one: ParsedName, other: ParsedName) -> Similarity:
    for kind in _MARKS:
        if _marks(one.words, (kind,)) != _marks(other.words, (kind,)):
            return Similarity(0, f"The names have their {kind}s in another order.", clash=True)
    if one.script == "CJK":
        return UNLIKE
    if one.text.count(",") + other.text.count(",") == 1:
        return Similarity(92, "One name is the other, inverted with a comma.", equal=True)
    return _REORDERED


def _with_additions(
    base: Similarity, short: ParsedName, long: ParsedName, extra: list[Word], weight: Weight
) -> Similarity:
    """All of one name is in the other."""
    rarest = max(map(weight, short.words))

    def weigh(word: Word) -> float:
        """Little for a title, a middle initial, or a last word that many names end in."""
        slight = weight(word) < 0.6 * rarest if word is long.words[-1] else word.kind == "letter"
        return weight(word) * (0.15 if word in extra and (slight or word.text in long.clipped) else 1)

    lost = sum(map(weigh, extra)) / sum(map(weigh, long.words))
    # Words after a name mostly say what it is (Acme Corporation). Before a common noun, they narrow it.
    narrows = len(short.words) == 1 and long.words[-1] not in extra and not long.proper
    score = base.score - lost * (40 if narrows else 20)
    last = long.words[-1]
    owned = last in extra and len(_POSSESSIVE.findall(long.text)) > len(_POSSESSIVE.findall(short.text))
    if owned or any(word.kind == "symbol" for word in extra):  # Scrooge's clerk is not Scrooge
        score -= 15
    elif any(word.kind == "number" for word in extra) or (last in extra and last.kind == "letter"):
        score = min(score, 76)
    return _but_for(score, extra)


def _with_replacements(
    base: Similarity, one: ParsedName, left: list[Word], other: ParsedName, right: list[Word], weight: Weight
) -> Similarity:
    """Each name has words that the other lacks."""
    lost = sum(
        sum(map(weight, extra)) / sum(map(weight, name.words))
        for name, extra in ((one, left), (other, right))
    )
    score = base.score - _REPLACED * lost - 12 * any(word.kind in _MARKS for word in (*left, *right))
    # Writers vary the plain noun that ends a phrase, and keep the rarer words before it.
    ours, theirs = one.words[-1], other.words[-1]
    reworded = (left, right) == ([ours], [theirs]) and ours.kind == theirs.kind == "word"
    common = not (one.proper or other.proper)
    if reworded and common and sum(map(weight, one.words[:-1])) >= min(map(weight, left + right)):
        score = max(score, base.score - 12)
    return _but_for(score, left + right)


def most_with_replacements(lost: NDArray[np.float64]) -> NDArray[np.float64]:
    """The highest that can score, unless only the last word is reworded."""
    return _REORDERED.score - _REPLACED * lost


def _but_for(score: float, extra: Sequence[Word]) -> Similarity:
    if score < HOPELESS:
        return UNLIKE
    return Similarity(
        score, f"The names are alike but for {listing(f'“{word.text}”' for word in extra)}.", partial=True
    )


def _unshared(words: Sequence[Word], others: Sequence[Word]) -> list[Word]:
    available, unshared = [word.stem for word in others], []
    for word in words:
        if word.stem in available:
            available.remove(word.stem)
        else:
            unshared.append(word)
    return unshared


def _compare_words(one: Word, other: Word, rules: NameRules, anchored: bool) -> Similarity | None:
    """`anchored`: the names have another word in common, without which a short form means nothing."""
    if one.sound[0] != other.sound[0] or one.script == "CJK":
        return None
    if {one.kind, other.kind} not in ({"word"}, {"word", "letter"}):
        return None
    short, long = sorted((one.stem, other.stem), key=len)
    if one.sound == other.sound and len(short) >= 3:
        return _SOUND
    root = Prefix.similarity(short, long)
    for cut in range(root, max(_ROOT - 1, root - 3), -1):
        if all(not word[cut:] or word[cut:] in rules.endings for word in (short, long)):
            return _FORM if cut > 5 or short[cut:] else None
    if len(long) >= (4 if anchored and len(short) < len(long) else 5) and OSA.distance(short, long) <= 1:
        return _PREFIX if root < _LONGEST_PREFIX else _TYPO
    if len(short) >= 7 and one.sound[:3] == other.sound[:3] and OSA.distance(one.sound, other.sound) <= 1:
        return _TYPO
    if anchored and root == len(short) != 2:
        return _CLIPPED if root > 1 else _INITIAL
    return None


def may_be_variants(ours: Sequence[Word], theirs: Sequence[Word]) -> NDArray[np.bool_]:
    """For many pairs of words that begin with the same sound: False where `_compare_words` finds nothing."""
    stems, sounds = (
        [list(map(attrgetter(form), words)) for words in (ours, theirs)] for form in ("stem", "sound")
    )
    shorter = np.minimum(*(np.fromiter(map(len, own), np.int64) for own in stems))
    found: NDArray[np.bool_] = process.cpdist(*stems, scorer=Prefix.similarity) >= np.minimum(shorter, _ROOT)
    for forms in stems, sounds:
        found |= process.cpdist(*forms, scorer=OSA.distance, score_cutoff=1) <= 1
    return found


def _clash(left: Sequence[Word], right: Sequence[Word]) -> Similarity | None:
    for kind in _MARKS:
        ours, theirs = _marks(left, (kind,)), _marks(right, (kind,))
        only_symbols = kind == "symbol" and len(ours) + len(theirs) == len(left) + len(right) > 0
        if (ours and theirs) or only_symbols:
            return Similarity(0, f"The names differ in a {kind}.", clash=True)
    return None


def _marks(words: Sequence[Word], kinds: tuple[str, ...]) -> list[str]:
    return [word.stem for word in words if word.kind in kinds]
