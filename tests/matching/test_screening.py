"""Screening saves time, and never costs a match."""

import random
from itertools import combinations

import numpy as np
import pytest

from kgwork._matching.candidates.screening import screened
from kgwork._matching.record_set import record_set_of
from kgwork._matching.records import Affinity, Matching, Record
from kgwork._matching.scoring import judge

WORDS = """world health organization organisation WHO law EU european union john jon J. smith smyth Dr. the of
diabetes diabetic international internationally philip filip mc donald mcdonald 2 two II 12 C++ (old) Иван
ivan corp corporation"""


def made_up(chance):
    words = chance.choices(WORDS.split(), k=chance.randint(1, 5))
    case = chance.choice([str, str, str.title, str.upper])
    for _ in range(6):  # each is an edit away from the one before
        at = chance.randrange(len(words))
        words[at : at + chance.randint(0, 2)] = chance.choices(WORDS.split(), k=chance.randint(1, 2))
        words = words[:6]
        yield Record(
            case(" ".join(words)),
            aliases=[chance.choice(WORDS.split())] * (chance.random() < 0.05),
            external_id="1" * (chance.random() < 0.03),
            sources=frozenset([chance.choice("ab")]),
            neighbours=frozenset("xyz"),
            properties=dict.fromkeys("pqr", str(chance.randrange(9))) if chance.random() < 0.5 else {},
            embedding=np.array([1, chance.uniform(-9, 9)], np.float32) if chance.random() < 0.2 else None,
        )


@pytest.mark.parametrize(
    "settings", [Matching(), Matching(with_metadata=0), Matching(affinity=(Affinity("a", "john smith law"),))]
)
def test_no_pair_that_would_match_is_dropped(settings):
    chance = random.Random(1)
    records = [record for _ in range(20) for record in made_up(chance)]
    names = ["UK law", "United Kingdom law", "renal failure", "renal disease", "", "?!"]
    names += ["Royal Society Ship Owners North", "Royal Society Ship Owners East"]  # only with their evidence
    records += [Record(name, sources=frozenset("a"), properties=dict.fromkeys("pqr", "x")) for name in names]
    record_set = record_set_of(records, settings, across_types=True)
    pairs = list(combinations(range(len(records)), 2))
    kept = set(map(tuple, screened(np.array(pairs), record_set, settings).tolist()))
    matching = {pair for pair in pairs if judge(*pair, record_set, settings)}
    assert len(matching) > 50
    assert matching <= kept
    assert len(pairs) - len(kept) > 1_000
