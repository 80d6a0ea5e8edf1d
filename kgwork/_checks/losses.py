"""Checks on what the audit before had, and this one has not. They never fail without a threshold."""

from kgwork._checks.check import Examined, check
from kgwork._snapshot.findings import Checked

LOSSES = ("lost_entities", "lost_facts")


@check(
    "Lost entities",
    "Entities that the audit before had, and that are gone although no repair removed them.",
    among="entities at the audit before",
)
def lost_entities(graph: Examined) -> Checked:
    return graph.lost[0]


@check(
    "Lost facts",
    "Facts that the audit before had, and that are gone although no repair removed them.",
    among="facts at the audit before",
)
def lost_facts(graph: Examined) -> Checked:
    return graph.lost[1]
