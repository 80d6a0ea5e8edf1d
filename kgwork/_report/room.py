"""How much of a repair a page shows."""

from typing import NamedTuple

from kgwork._report.words import brief, shortened


class Room(NamedTuple):
    characters: int  # of one value, or one sentence of a text
    items: int  # of one list, sentences of one text, or properties of one element
    relationships: int  # that go with one node


AMPLE = Room(2_000, 200, 1_000)
_SHORT = 40  # characters, which fit any room and hold no long hash


def clipped(text: str, room: Room) -> str:
    return text if len(text) < _SHORT else shortened(brief(text), room.characters)


def clipped_line(text: str, room: Room) -> str:
    """A sentence has the room of three values."""
    return text if len(text) < _SHORT else shortened(brief(text), 3 * room.characters)
