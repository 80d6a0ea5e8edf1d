"""How much of a repair a page shows."""

from typing import NamedTuple

from kgwork._report.words import brief, shortened


class Room(NamedTuple):
    characters: int  # of one value, or one sentence of a text
    items: int  # of one list, sentences of one text, or properties of one element
    relationships: int  # that go with one node


AMPLE = Room(2_000, 200, 1_000)


def clipped(text: str, room: Room) -> str:
    return shortened(brief(text), room.characters)


def clipped_line(text: str, room: Room) -> str:
    """A sentence has the room of three values."""
    return shortened(brief(text), 3 * room.characters)
