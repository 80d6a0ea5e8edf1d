"""An entailment model's verdict on a claim, weighed with the share of the claim's words."""

import math
from collections.abc import Iterator, Sequence

from kgwork._judges.claims import Claim, readings_of
from kgwork._judges.evidence import Evidence
from kgwork._judges.terms import share, terms_of
from kgwork._models.entailment import entailment

# In log odds, between none of the words and all. A model takes what is likely for what is stated.
_WORDS_WEIGHT = 6
_ENTAILED = 0.9  # a first reading that is as likely as this saves the time of the second


def local_scores(model: str, cases: Sequence[tuple[Claim, Evidence]]) -> list[float]:
    pairs = [(premise(claim, found.passage), readings_of(claim)) for claim, found in cases]
    chances = entailment(model, [(passage, readings[0]) for passage, readings in pairs])
    again = [at for at, (_, readings) in enumerate(pairs) if readings[1:] and chances[at] < _ENTAILED]
    others = entailment(model, [(pairs[at][0], pairs[at][1][1]) for at in again])
    for at, chance in zip(again, others, strict=True):
        chances[at] = max(chances[at], chance)
    return [_weighed(chance, found.words) for chance, (_, found) in zip(chances, cases, strict=True)]


def premise(claim: Claim, passage: str) -> str:
    """The model cannot know an alias, so it is told of one that the passage has in place of the name."""
    return " ".join([*_aliases_used(claim, passage), passage])


def _aliases_used(claim: Claim, passage: str) -> Iterator[str]:
    found = terms_of(passage)
    for name, aliases in (claim.start, claim.start_aliases), (claim.end, claim.end_aliases):
        used = max((name, *aliases), key=lambda form: share(terms_of(form), found))
        if used != name and terms_of(used) <= found:
            yield f"{used} is another name for {name}."


def _weighed(chance: float, words: float) -> float:
    stated = chance * math.exp(_WORDS_WEIGHT * (words - 0.5))
    return stated / (stated + 1 - chance)
