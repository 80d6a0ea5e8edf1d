"""Two chunks, and facts that they do and do not state, worded as briefly as a model may word them."""

from kgwork._judges.claims import Claim
from kgwork._judges.evidence import evidence_for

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


def case(claim, text):
    return claim, evidence_for(claim, [text])


def passes(judge, claim, text):
    return judge.score([case(claim, text)])[0] >= judge.threshold
