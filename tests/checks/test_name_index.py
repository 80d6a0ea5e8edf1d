"""The index settles a name only as the rules for one name in one text would."""

import random

import numpy as np

from kgwork._checks.text.name_index import NameIndex
from kgwork._checks.text.names import forms_of
from kgwork._checks.text.passage import Passage

WORDS = """Orla Venn Venns mill Mills milling Harrow harrowed of the Mr Corp World Health Organization WHO
W.H.O. HM OV U.S. United States store manager StoreManager Łódź Lodz Иван Иваном Ivan 门店 经理 서울
007 7 7th 12 2024 r2d2 r2d2s bakery Bakeries tumor necrosis (TNF) C++ - Christmas Christian Nexon
Technologies""".split()  # noqa: SIM905


def test_it_agrees_with_the_rules_on_random_names_and_texts():
    chance = random.Random(0)
    names = [" ".join(chance.choices(WORDS, k=chance.randint(1, 3))) for _ in range(400)]
    texts = [chance.choice([" ", " ", "", ". "]).join(chance.choices(WORDS, k=4)) for _ in range(100)]
    index = NameIndex([names], np.zeros(len(names), bool), enumerate(texts))
    forms, passages = [forms_of(name, ()) for name in names], list(map(Passage, texts))
    asked, sources = np.divmod(np.arange(len(names) * len(texts)), len(texts))
    is_in = np.array(
        [any(form.is_in(passages[s]) for form in forms[n]) for n, s in zip(asked, sources, strict=True)]
    )
    plain = index.can_be_plain(asked) & index.is_plain(asked, sources)
    possible = index.can_be_traced(asked) & index.may_be_in(asked, sources)
    wrong = np.flatnonzero((plain & ~is_in) | (is_in & ~possible))
    assert [(names[asked[at]], texts[sources[at]]) for at in wrong] == []
    assert plain.sum() > 300
    assert (is_in & ~plain).sum() > 300
    assert (~possible).sum() > len(asked) / 3
