"""Checks on what the model may have made up. One pass over the text, in `text`, serves all three."""

from kgwork._checks.check import Examined, check
from kgwork._snapshot.findings import Checked

NAMES, FACTS, DESCRIPTIONS = IN_SOURCE = (
    "names_not_in_source",
    "facts_not_in_source",
    "descriptions_not_in_source",
)


@check(
    "Names not in their text",
    "Entities whose name is in none of the text that they cite. It may be invented, reworded or translated.",
    among="names with a text",
    quotes=True,
)
def names_not_in_source(graph: Examined) -> Checked:
    return graph.in_source.names


@check(
    "Facts not in their text",
    "Facts with an end that the text they cite does not name.",
    among="facts with a text",
    quotes=True,
)
def facts_not_in_source(graph: Examined) -> Checked:
    return graph.in_source.facts


@check(
    "Descriptions not in their text",
    "Descriptions that share hardly a word with the text that they cite, or have a number that it lacks.",
    among="descriptions with a text",
    quotes=True,
)
def descriptions_not_in_source(graph: Examined) -> Checked:
    return graph.in_source.descriptions
