"""The sentences of a fact's sources that bear on it, and how much of the claim they have."""

import heapq
import math
import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from kgwork._base.sentences import sentences_in
from kgwork._judges.claims import Claim
from kgwork._judges.overlap import Sought, overlap, sought_in
from kgwork._judges.terms import Terms, terms_of

_PASSAGE = 600  # characters, or about 100 words: a model is slower on more, and no better
_SENTENCE = 400  # characters: a longer one is cut into pieces
_CANDIDATES = 12
_REPEATED = 0.3  # the worth of a term that the passage has already, in a sentence next to it
_REFERS_BACK = re.compile(r"\b(?:he|she|it|they|his|her|its|their|him|them|this|these)\b", re.IGNORECASE)

Place = tuple[int, int]  # of a text, and of a sentence in it


class Evidence(NamedTuple):
    passage: str  # the best sentences, in the text's order
    sentence: str  # the best one
    words: float  # from 0 to 1


class _Text(NamedTuple):
    sentences: list[str]
    terms: list[Terms]
    places: dict[str, list[int]]  # of the sentences that have a term


def evidence_for(claim: Claim, texts: Sequence[str]) -> Evidence:
    """If no sentence has a word of the claim, the passage is the beginning of the first text."""
    indexed = [text for text in map(_indexed, dict.fromkeys(texts)) if text.sentences]
    if not indexed:
        return Evidence("", "", 0.0)
    sought = sought_in(claim)
    chosen = _chosen(indexed, sought)
    passage = " ".join(indexed[text].sentences[at] for text, at in sorted(chosen))
    found = frozenset().union(*(indexed[text].terms[at] for text, at in chosen))
    text, at = chosen[0]
    return Evidence(passage, indexed[text].sentences[at], overlap(sought, found))


@lru_cache(maxsize=256)
def _indexed(text: str) -> _Text:
    whole = filter(None, (" ".join(sentence.split()) for sentence in sentences_in(text)))
    sentences = [piece for sentence in whole for piece in _pieces(sentence)]
    terms = list(map(terms_of, sentences))
    places = defaultdict(list)
    for at, own in enumerate(terms):
        for term in own:
            places[term].append(at)
    return _Text(sentences, terms, dict(places))


def _pieces(sentence: str) -> list[str]:
    return [sentence] if len(sentence) <= _SENTENCE else textwrap.wrap(sentence, _SENTENCE * 3 // 4)


def _chosen(texts: list[_Text], sought: Sought) -> list[Place]:
    """The best first. Then, as they fit: those that add most, those with both ends, and its neighbours."""
    weights = _weights(texts, sought)
    candidates = _candidates(texts, weights)
    text, at = best = next(iter(candidates), (0, 0))
    chosen: list[Place] = []
    room, missing = _PASSAGE, set(weights)

    def take(text: int, at: int) -> None:
        nonlocal room
        sentences = texts[text].sentences
        if 0 <= at < len(sentences) and len(sentences[at]) <= room and (text, at) not in chosen:
            chosen.append((text, at))
            missing.difference_update(texts[text].terms[at])
            room -= len(sentences[at]) + 1

    def gain(place: Place) -> float:
        is_near = (place[0], place[1] - 1) in chosen or (place[0], place[1] + 1) in chosen
        repeated = _REPEATED if is_near else 0
        return sum(weights[term] * (1 if term in missing else repeated) for term in candidates[place])

    def has_both_ends(place: Place) -> bool:
        return not any(end.isdisjoint(candidates.get(place, ())) for end in sought.names)

    take(text, at)
    if not has_both_ends(best) and _REFERS_BACK.search(texts[text].sentences[at]):
        take(text, at - 1)
    waiting = [place for place in candidates if place not in chosen]
    while waiting and gain(place := max(waiting, key=gain)):
        waiting.remove(place)
        take(*place)
    for place in *filter(has_both_ends, waiting), (text, at - 1), (text, at + 1):
        take(*place)
    return chosen


def _weights(texts: list[_Text], sought: Sought) -> dict[str, float]:
    """Inverse document frequency, among the sentences. The ends count double."""
    total, names = sum(len(text.sentences) for text in texts), frozenset().union(*sought.names)
    counts = {
        term: sum(len(text.places.get(term, ())) for text in texts) for term in sorted(names | sought.rest)
    }
    return {term: math.log(1 + total / n) * (2 if term in names else 1) for term, n in counts.items() if n}


def _candidates(texts: list[_Text], weights: dict[str, float]) -> dict[Place, list[str]]:
    """The sentences with most weight, and the terms that they have."""
    scores: dict[Place, float] = defaultdict(float)
    for number, text in enumerate(texts):
        for term, weight in weights.items():
            for at in text.places.get(term, ()):
                scores[number, at] += weight
    best = heapq.nlargest(_CANDIDATES, scores, key=scores.__getitem__)
    return {(text, at): [term for term in weights if term in texts[text].terms[at]] for text, at in best}
