"""Three documents about a made-up estuary, with what a model would extract from each chunk.

Most tests remove harbour.txt. It is ingested between the others, because some frameworks record only the
first source of what several documents state.
"""

from typing import NamedTuple

Fact = tuple[str, str, str]


class Chunk(NamedTuple):
    text: str
    entities: list[str]  # a fact may have an end that is not listed here, as in a model's output
    facts: list[Fact]


SEPARATOR = "\n\n"
REMOVED = "harbour.txt"
SURVIVORS = ["bridges.txt", "mills.txt"]

DOCUMENTS = {
    "bridges.txt": [
        Chunk(
            "The Iron Bridge crosses the Teal River.",
            ["Iron Bridge", "Teal River"],
            [("Iron Bridge", "CROSSES", "Teal River")],
        ),
        Chunk(
            "A mile further on, the Teal River enters Gull Bay.",
            ["Teal River", "Gull Bay"],
            [("Teal River", "ENTERS", "Gull Bay")],
        ),
        Chunk("The Toll House stands empty.", ["Toll House"], []),
    ],
    "harbour.txt": [
        Chunk(
            "The North Light overlooks Gull Bay where the Teal River enters it, and signals the Pilot Boat.",
            ["North Light", "Gull Bay", "Teal River"],
            [
                ("North Light", "OVERLOOKS", "Gull Bay"),
                ("Teal River", "ENTERS", "Gull Bay"),  # an earlier document states it too
                ("North Light", "SIGNALS", "Pilot Boat"),  # no document lists this end
            ],
        ),
        Chunk(
            "The Rope Yard adjoins the Salt Quay, which supplies the Old Mill.",
            ["Rope Yard", "Salt Quay", "Old Mill"],
            [
                ("Rope Yard", "ADJOINS", "Salt Quay"),
                ("Salt Quay", "SUPPLIES", "Old Mill"),  # a later document states it too
            ],
        ),
        Chunk(
            "The Grain Barge passes the Iron Bridge at dawn. The Fog Bell is cracked.",
            ["Grain Barge", "Iron Bridge", "Fog Bell"],
            [("Grain Barge", "PASSES", "Iron Bridge")],  # both ends outlive this document
        ),
    ],
    "mills.txt": [
        Chunk(
            "The Salt Quay supplies the Old Mill with coal.",
            ["Salt Quay", "Old Mill"],
            [("Salt Quay", "SUPPLIES", "Old Mill")],
        ),
        Chunk(
            "The Old Mill loads the Grain Barge every week.",
            ["Old Mill"],
            [("Old Mill", "LOADS", "Grain Barge")],  # only harbour.txt lists this end
        ),
        Chunk(
            "In a dry summer the Old Mill drains the Long Pond.",
            ["Old Mill"],
            [("Old Mill", "DRAINS", "Long Pond")],  # no document lists this end
        ),
    ],
}

# Facts that a user adds without a document, where the framework offers that.
TRIPLETS = [("Ferry Steps", "FACES", "Gull Bay"), ("Sea Wall", "SHELTERS", "Ferry Steps")]


def text_of(document: str) -> str:
    return SEPARATOR.join(chunk.text for chunk in DOCUMENTS[document])


def ends(facts: list[Fact]) -> list[str]:
    return [name for start, _, end in facts for name in (start, end)]


def named_in(chunk: Chunk) -> list[str]:
    return list(dict.fromkeys(chunk.entities + ends(chunk.facts)))


def type_of(name: str) -> str:
    return "Vessel" if name.endswith(("Boat", "Barge")) else "Place"


def sentence(fact: Fact) -> str:
    start, predicate, end = fact
    return f"{start} {predicate.lower()} {end}."
