"""The sentences of a fact's sources that bear on it, and how many of its words they have."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from kgwork._base.sentences import sentences_in
from kgwork._base.stems import stems
from kgwork._judges.claims import Claim, claim_text

_PASSAGE_WORDS = 100


class Evidence(NamedTuple):
    passage: str  # the best sentences, in the text's order
    sentence: str  # the best one
    words: float  # from 0 to 1


def evidence_for(claim: Claim, texts: Sequence[str]) -> Evidence:
    sentences = [sentence for text in texts for sentence in _sentences(text)]
    sought = stems(claim_text(claim))
    if not sentences or not sought:
        return Evidence("", "", 0.0)
    ranked = sorted(range(len(sentences)), key=lambda place: -len(sought & sentences[place][1]))
    chosen: list[int] = []
    room = _PASSAGE_WORDS
    for place in ranked:
        room -= len(sentences[place][0].split())
        if chosen and room < 0:
            break
        chosen.append(place)
    found = set().union(*(sentences[place][1] for place in chosen))
    passage = " ".join(sentences[place][0] for place in sorted(chosen))
    return Evidence(passage, sentences[ranked[0]][0], len(sought & found) / len(sought))


@lru_cache(maxsize=256)
def _sentences(text: str) -> list[tuple[str, set[str]]]:
    return [
        (" ".join(sentence.split()), stems(sentence)) for sentence in sentences_in(text) if sentence.strip()
    ]
