"""The two entities of a merge, side by side."""

from msgspec import Struct, structs

from kgwork._graph.values import Value
from kgwork._plan.repair import Merge, Side
from kgwork._report.plain import Wording
from kgwork._report.room import Room, clipped
from kgwork._report.words import shortened

_COMPARED = 600  # characters of a value, in a narrow column
# What a merge makes of two values, in the order in which they are shown.
HOW = {
    "conflict": "Conflict: the survivor's holds",
    "joined": "Joined",
    "sum": "Added up",
    "min": "The smaller",
    "max": "The larger",
    "filled": "Kept",
    "kept": "The survivor's",
}


class Difference(Struct, gc=False):
    property: str
    found: str
    present: str
    how: str


class Comparison(Struct, gc=False):
    sides: tuple[Side, Side]
    differences: list[Difference]
    equal: list[tuple[str, str]]


def comparison_of(merge: Merge, wording: Wording, room: Room) -> Comparison:
    def shown(name: str, value: Value) -> str:
        return shortened("\n".join(wording.items(name, value)), min(room.characters, _COMPARED))

    def side(whole: Side) -> Side:
        lists = {
            name: [clipped(wording.name(item), room) for item in getattr(whole, name)[: room.items]]
            for name in ("sources", "neighbours")
        }
        return structs.replace(whole, name=clipped(whole.name, room), **lists)

    compared = [
        value
        for value in merge.compared
        if not (
            value.property.startswith("__")
            or wording.is_technical(value.property, value.found or value.present)
        )
    ]
    differing = sorted(
        (value for value in compared if value.how != "same"), key=lambda value: list(HOW).index(value.how)
    )
    return Comparison(
        (side(merge.sides[0]), side(merge.sides[1])),
        [
            Difference(
                wording.label(value.property),
                shown(value.property, value.found),
                shown(value.property, value.present),
                HOW[value.how],
            )
            for value in differing[: room.items]
        ],
        [
            (wording.label(value.property), shown(value.property, value.present))
            for value in compared
            if value.how == "same"
        ][: room.items],
    )
