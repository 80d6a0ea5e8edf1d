"""A value before and after, as items or as sentences, of which those that go or come are marked."""

from collections.abc import Iterator
from itertools import groupby, takewhile
from operator import eq
from typing import TypeAlias

from msgspec import Struct

from kgwork._base.errors import counted
from kgwork._base.sentences import sentences_in
from kgwork._graph.values import Value
from kgwork._profiles.schema import Profile
from kgwork._report.changes import Shown, as_items
from kgwork._report.plain import Wording
from kgwork._report.room import Room, clipped
from kgwork._report.words import brief

Items: TypeAlias = list[
    tuple[str, bool | None]
]  # each with whether it changes. None: it counts omitted ones.


class Edit(Struct, omit_defaults=True, gc=False):
    property: str
    before: Items
    after: Items | None = None  # a text that only loses sentences is shown once
    is_text: bool = False


def edit_of(shown: Shown, wording: Wording, room: Room, *, rewrites: bool) -> Edit:
    """Where a repair `rewrites` texts, they are compared sentence by sentence."""
    name, values = (shown.property or "").partition(" in ")[0], (shown.before, shown.after)
    label = wording.label(name)
    if wording.listed_in(name):
        old, new = (wording.ids(name, value) for value in values)
        return Edit(label, _listed(name, old, new, wording, room), _listed(name, new, old, wording, room))
    if rewrites and all(map(_is_text, values)) and label != "files":
        old, new = (_sentences(str(text), joiner(wording.profile)) for text in values)
        return _rewritten(label, old, new, room)
    before, after = (wording.items(name, value) for value in values)
    return Edit(label, _marked(before, after, room), _marked(after, before, room))


def as_stored(shown: Shown, wording: Wording, room: Room) -> str:
    """Only the items that go or come, for an engineer."""
    name = (shown.property or "").partition(" in ")[0]
    old, new = (
        wording.ids(name, value) if wording.listed_in(name) else as_items(value)
        for value in (shown.before, shown.after)
    )
    stays = set(old).intersection(new)
    lines = [
        [f"{sign} {item}" for item in side if item not in stays][: room.items]
        for sign, side in (("\u2212", old), ("+", new))
    ]
    return "\n".join([*lines[0], *lines[1]])


def _listed(name: str, ids: list[str], others: list[str], wording: Wording, room: Room) -> Items:
    """Those that change come first."""
    other = set(others)
    changing, staying = (
        wording.listed(name, (own for own in ids if (own in other) == stays)) for stays in (False, True)
    )
    items: Items = [
        (clipped(text, room), place < len(changing))
        for place, text in enumerate([*changing, *staying][: room.items])
    ]
    left = len(changing) + len(staying) - len(items)
    return items + [(f"… and {left:,} more", None)] * bool(left)


def joiner(profile: Profile) -> str | None:
    """What a store without lists puts between the parts of a value."""
    return profile.merge.separator if profile.merge.joined_lists else None


def _is_text(value: Value) -> bool:
    return isinstance(value, str) and as_items(value) == [value]


def _sentences(text: str, separator: str | None) -> list[str]:
    """Each part begins a line, and a sentence keeps the space that follows it."""
    *parts, last = text.split(separator) if separator else [text]
    sentences: list[str] = []
    for part in (*(f"{part.rstrip()}\n" for part in parts), last):
        for piece in sentences_in(part):
            if piece.strip():
                sentences.append(piece)
            elif sentences:
                sentences[-1] += piece
    return sentences


def _rewritten(name: str, before: list[str], after: list[str], room: Room) -> Edit:
    old, new = ([" ".join(sentence.split()) for sentence in side] for side in (before, after))
    stays = set(old).intersection(new)
    goes, comes = ([sentence not in stays for sentence in side] for side in (old, new))
    removed = list(_in_context(before, goes, after, room))
    if any(goes) and new == [sentence for sentence in old if sentence in stays]:
        return Edit(name, removed, is_text=True)
    return Edit(name, removed, list(_in_context(after, comes, before, room)), is_text=True)


def _in_context(
    sentences: list[str], changes: list[bool], others: list[str], room: Room
) -> Iterator[tuple[str, bool | None]]:
    """Of a long text, the sentences that change and, as far as there is room, their neighbours."""
    places = range(len(sentences))
    is_short = sum(map(len, sentences)) <= room.characters
    context = [place for place in places if is_short or any(changes[max(place - 1, 0) : place + 2])]
    chosen = set(sorted(context, key=lambda place: not changes[place])[: room.items])
    for is_chosen, group in groupby(places, chosen.__contains__):
        if is_chosen:
            yield from ((_near_difference(sentences[place], others, room), changes[place]) for place in group)
        else:
            omitted = [changes[place] for place in group]
            changed = f", of which {sum(omitted):,} change" if any(omitted) else ""
            yield (
                f"… {counted(len(omitted), 'more sentence' if changed else 'unchanged sentence')}{changed}",
                None,
            )


def _marked(items: list[str], others: list[str], room: Room) -> Items:
    """Where not all fit, those that change are shown."""
    own, other = set(items), set(others)
    if len(items) <= room.items and max(map(len, items), default=0) <= room.characters:
        return [(brief(item), item not in other) for item in items]
    chosen = sorted(sorted(range(len(items)), key=lambda place: items[place] in other)[: room.items])
    new = [item for item in others if item not in own][: room.items]
    marked: Items = [(_near_difference(items[at], new, room), items[at] not in other) for at in chosen]
    changed = sum(item not in other for item in items) - sum(bool(changes) for _, changes in marked)
    if left := len(items) - len(marked):
        marked.append((f"… and {left:,} more" + (f", of which {changed:,} change" if changed else ""), None))
    return marked


def _near_difference(item: str, others: list[str], room: Room) -> str:
    """A long value is shown from just before the place where it changes."""
    if len(item) <= room.characters:
        return brief(item)
    same = max((sum(takewhile(bool, map(eq, item, other))) for other in others), default=0)
    start = min(max(same - room.characters // 3, 0), len(item) - room.characters)
    return ("…" if start else "") + clipped(item[start:], room)
