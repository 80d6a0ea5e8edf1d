"""A fact as the one sentence that is judged, and that a reviewer is shown."""

import re
from functools import lru_cache
from typing import NamedTuple

from kgwork._base.sentences import sentences_in
from kgwork._base.stems import stems
from kgwork._judges.predicates import phrase_of, says_nothing, sentences_of

_PARTS = re.compile(r"<SEP>|\n\s*\n")
# Models end a fact with their own reading of it: ", reflecting his change of heart". No text states that.
_COMMENT = re.compile(r", (?!during|including|according|following)[a-z]{3,}ing \D*$")
_SHOUTED = re.compile(r"[^\W\d_]+(?:['\u2019][^\W\d_]+)?")
_SMALL_WORDS = frozenset(["and", "for", "in", "of", "on", "the", "to"])
_LONGEST_ACRONYM = 4
_LONGEST = 400  # characters of a description


class Claim(NamedTuple):
    start: str
    type: str
    end: str
    description: str = ""
    start_aliases: tuple[str, ...] = ()
    end_aliases: tuple[str, ...] = ()


def claim_text(claim: Claim) -> str:
    """A fact that can be read both ways is shown as it is stored."""
    first, *others = readings_of(claim)
    parts = _written(claim.start), phrase_of(claim.type), _written(claim.end)
    return " \u2013 ".join(parts) if others else first


@lru_cache(maxsize=4096)
def readings_of(claim: Claim) -> list[str]:
    """A description that names both ends is the fact in its extractor's words, and goes before the type."""
    start, end = _written(claim.start), _written(claim.end)
    sentence, named = _main_sentence(claim)
    if named == 2:
        return [sentence]
    if not says_nothing(claim.type):
        return sentences_of(start, claim.type, end)
    # An edge's direction may be arbitrary, so the names cannot be put in the place of "she" and "it".
    return [f"{start} \u2013 {end}: {sentence}" if sentence else f"{start} is related to {end}."]


def _main_sentence(claim: Claim) -> tuple[str, int]:
    """The first that names the most ends, and how many. A long description sums up many sources."""
    parts = (part.strip().strip('"') for part in _PARTS.split(claim.description))
    sentences = (" ".join(sentence.split()) for part in parts for sentence in sentences_in(part))
    start, end = stems(claim.start), stems(claim.end)
    best, most = "", -1
    wordings = (wording for whole in filter(None, sentences) for wording in (_COMMENT.sub(".", whole), whole))
    for sentence in wordings:
        found = stems(sentence)
        # Of Bob Cratchit and Peter Cratchit, the surname names neither.
        named = bool(found & (start - end or start)) + bool(found & (end - start or end))
        if named > most:
            best, most = sentence, named
        if most == 2:
            break
    return best if len(best) <= _LONGEST else best[:_LONGEST].rsplit(" ", 1)[0] + "\u2026", most


def _written(name: str) -> str:
    """As prose has it: frameworks quote names, and put them in capitals."""
    name = " ".join(name.replace("_", " ").strip("\"' ").split())
    if not name.isupper() or (" " not in name and (len(name) <= _LONGEST_ACRONYM or not name.isalpha())):
        return name
    return _SHOUTED.sub(
        lambda word: (
            word[0].lower() if word.start() and word[0].lower() in _SMALL_WORDS else word[0].capitalize()
        ),
        name,
    )
