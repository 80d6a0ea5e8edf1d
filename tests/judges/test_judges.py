"""The judges that need no model of their own."""

import pytest

from kgwork._judges.claims import Claim
from kgwork._judges.evidence import evidence_for
from kgwork._judges.judges import open_judge

MILL = "Orla Venn runs Harrow Mill, which stands on the river Teal."
BAKERY = "Crumb Bakery buys its flour from Harrow Mill. Piet Lom owns Crumb Bakery."
FACTS = [
    (Claim("ORLA VENN", "RELATED", "HARROW MILL", "She runs it."), MILL, True),
    (Claim("HARROW MILL", "RELATED", "TEAL", "It stands on it."), MILL, True),
    (Claim("CRUMB BAKERY", "RELATED", "HARROW MILL", "Buys flour."), BAKERY, True),
    (Claim("PIET LOM", "RELATED", "CRUMB BAKERY", "He owns it."), BAKERY, True),
    (Claim("Harrow Mill", "DIRECTED", "Crumb Bakery", "Buys flour."), BAKERY, True),
    (Claim("Crumb Bakery", "DIRECTED", "Piet Lom", "He owns it."), BAKERY, True),
    (Claim("ORLA VENN", "RELATED", "MOON AGENCY", "She works there."), MILL, False),
    (Claim("Harrow Mill", "DIRECTED", "Jane Roe", "She founded it."), MILL, False),
    (Claim("Harrow Mill", "DIRECTED", "Jane Roe", "She founded it."), BAKERY, False),
    (Claim("Moon Agency", "DIRECTED", "Jane Roe", "She flies for it."), BAKERY, False),
]


def passes(judge, claim, text):
    (score,) = judge.score([(claim, evidence_for(claim, [text]))])
    return score >= judge.threshold


@pytest.mark.parametrize(("claim", "text", "is_stated"), FACTS)
def test_words_flags_the_invented_facts_only(claim, text, is_stated):
    assert passes(open_judge("words", None, None), claim, text) == is_stated
