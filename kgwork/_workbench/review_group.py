"""The card of a group of duplicates: which members become one, and which is left. groups.js does the same.

The group's merges form a tree. What is recorded is only decisions and swaps on those merges.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from html import escape

import ipywidgets as widgets

from kgwork._base.errors import listing
from kgwork._base.excerpts import Excerpt
from kgwork._plan.repair import Merge, Repair, Side, needs_a_person
from kgwork._report.excerpts import excerpt_html
from kgwork._report.words import shortened
from kgwork._workbench.parts import Widget, button, column, html, on_change, row, show_if, text
from kgwork._workbench.review_cards import Cards, macro, mark, paged

_MEMBERS, _PAIRS = 12, 3  # to a page
_IN_A_TITLE, _NAMED = 3, 20  # names in a title, and in what a decision does
_MIXED = "Several of these matches are uncertain, so they may be more than one thing."
_TICK_FIRST = "Tick two or more that are the same, and then approve."
_WHAT_IS_KEPT = (
    "A member that you leave unticked stays undecided, and is proposed again. "
    "Reject keeps them all apart, and is remembered."
)


class GroupCard:
    def __init__(self, merges: Sequence[Repair], cards: Cards) -> None:
        self._merges, self._cards, self._draft = merges, cards, cards.draft
        self._sides = {
            node: side
            for repair in merges
            for node, side in zip(_pair(repair), _merge(repair).sides[::-1], strict=True)
        }
        self._labels = _told_apart(self._sides)
        self._open = [repair for repair in merges if self._draft.is_open(repair)]
        self._outcome = html()
        cards.follow(self._outcome, self._refresh)
        choices = cards.choices(merges, self._open_and_wanted)
        question = "The graph has both of these. Are they the same?"
        if merges[1:]:
            advice = _WHAT_IS_KEPT if self._open[1:] else "Untick any that is something else."
            question = f"The graph has these {len(self._sides):,}. Which are the same? {advice}"
            pairs = partial(paged, merges, cards.repair, _PAIRS)
            below = [cards.fold("Why they match, pair by pair", merges[0].id, pairs)]
        else:
            below = [html(*self._why()), cards.fold("Compare their values", merges[0].id, self._comparison)]
        is_mixed = sum(needs_a_person(repair) and self._draft.is_open(repair) for repair in merges) > 1
        top = html(
            cards.title(_in_words(self._labels.values(), _IN_A_TITLE), merges),
            text(question) * bool(choices),
            text(_MIXED, "warning") * is_mixed,
        )
        members = paged(list(self._sides), self._member, _MEMBERS)
        # Below the outcome, whose length changes, a button would move during a double click.
        self.widget = column(top, *choices, self._outcome, members, *below, style="repair")

    def _why(self) -> Iterator[str]:
        (repair,) = self._merges
        line = self._cards.row(repair)
        yield text(" ".join([f"{_match(repair)}.", *self._cards.details(repair).evidence]), "quiet")
        yield from (text(note, "warning") for note in (*line.notes, line.why) if note)
        yield from map(text, line.decided)

    def _comparison(self) -> Widget:
        cards, shown, (repair,) = self._cards, html(), self._merges
        table = partial(macro("compared"), comparison=cards.details(repair).comparison)
        return cards.follow(shown, lambda: setattr(shown, "value", table(cards.row(repair))))

    def _read_draft(self) -> None:
        draft, approved, rejected = self._draft, self._cards.approved, self._cards.rejected
        in_force = draft.run.journal.effects.applied
        self._made = [r for r in self._merges if r.id in in_force or (draft.is_open(r) and r.id in approved)]
        self._undecided = [r for r in self._open if not (r.id in approved or r.id in rejected)]
        # Uncertain matches chain different things, so one starts ticked only if it is all that the card asks.
        self._unasked = self._made + [
            r for r in self._undecided if not (self._open[1:] and needs_a_person(r))
        ]
        by_hand = draft.ticked & self._sides.keys()
        self._ticked = by_hand.union(*map(_pair, self._unasked))
        asked = [r for r in self._undecided if self._ticked.issuperset(_pair(r)) and by_hand & {*_pair(r)}]
        wanted = {repair.id for repair in (*self._unasked, *asked)}
        self._wanted = [repair for repair in self._merges if repair.id in wanted]

    def _open_and_wanted(self) -> list[Repair]:
        return [repair for repair in self._wanted if self._draft.is_open(repair)]

    def _refresh(self) -> None:
        self._read_draft()
        made, self._parts = self._made, self._parts_of(self._wanted)
        lines = [self._result(made)]
        if len(self._wanted) > len(made):
            lines = [f"So far: {lines[0]}"] * bool(made)
            lines.append(f"If you approve{' the rest' * bool(made)}: {self._result(self._wanted)}")
        self._outcome.value = "".join(text(line, "outcome") for line in (*lines, self._advice()) if line)

    def _advice(self) -> str:
        alone = self._ticked.difference(*self._parts.values())
        if alone:
            node = next(node for node in self._sides if node in alone)
            matched = (other for repair in self._open if node in _pair(repair) for other in _pair(repair))
            if names := [self._labels[other] for other in matched if other not in self._ticked]:
                advice = f"To merge {self._labels[node]}, also tick a member that it was matched with"
                return f"{advice}: {_in_words(names, _IN_A_TITLE).removesuffix('.')}."
        return _TICK_FIRST if self._open[1:] and not self._open_and_wanted() else ""

    def _parts_of(self, merges: Sequence[Repair]) -> dict[int, list[int]]:
        """What these merges make: each survivor, with its members."""
        survivors = self._draft.survivors({repair.id for repair in merges})
        parts: dict[int, list[int]] = defaultdict(list)
        for repair in merges:
            parts[survivors[repair.id]] += _pair(repair)
        return {survivor: list(dict.fromkeys(members)) for survivor, members in parts.items()}

    def _result(self, merges: Sequence[Repair]) -> str:
        verbs = ("is", "are") if any(map(self._draft.is_open, merges)) else ("was", "were")
        apart, sentences = dict(self._labels), []
        for survivor, members in self._parts_of(merges).items():
            others = [apart.pop(node) for node in members if node != survivor]
            sentences.append(
                f"{_in_words(others)} {verbs[len(others) > 1]} merged into {self._labels[survivor]}"
            )
            apart.pop(survivor, None)
        if sentences and apart:
            verb = "stay" if len(apart) > 1 else "stays"
            sentences.append(f"{_in_words(apart.values(), _IN_A_TITLE)} {verb} apart")
        return " ".join(f"{sentence.removesuffix('.')}." for sentence in sentences) or "Nothing is merged."

    def _member(self, node: int) -> Widget:
        box, standing = widgets.Checkbox(indent=False), html()
        keep = button("Keep this name", partial(self._keep, node), "keep", tooltip=self._labels[node])
        self._cards.follow(keep, partial(self._refresh_member, node, box, keep, standing))
        on_change(box, partial(self._choose, node, box))
        show_if(box, self._merges[1:])
        return row(
            box, html(*self._about(node)), column(keep, standing, style="standing"), style="item"
        ).add_class("member")

    def _about(self, node: int) -> Iterator[str]:
        own = self._merges_of(node)
        details, place = self._cards.details(own[0]), int(node != _merge(own[0]).duplicate)
        assert details.comparison
        sides = details.comparison.sides  # as the report words them
        side = sides[place]
        yield f'<p><b>{escape(self._labels[node])}</b> <span class="quiet">{escape(side.type)}</span></p>'
        if excerpt := _excerpt(details.excerpts, sides, place):
            yield excerpt_html(excerpt)
        context = [f"From {_some(side.sources, side.source_count)}."] * (side.source_count > bool(excerpt))
        if side.neighbour_count:
            context.append(f"Related to {_some(side.neighbours, side.neighbour_count)}.")
        joining = [repair for repair in own if self._merges[1:] and _merge(repair).duplicate == node]
        context += [f"{_match(repair)} with {self._labels[_merge(repair).survivor]}." for repair in joining]
        yield text(" ".join(context), "quiet")
        for line in map(self._cards.row, joining):
            yield "".join(map(text, line.decided)) + text(line.why, "warning") * bool(line.why)

    def _refresh_member(self, node: int, box: Widget, keep: Widget, standing: Widget) -> None:
        own, effects = self._merges_of(node), self._draft.run.journal.effects
        box.value = node in self._ticked
        said = "" if box.value or not self._merges[1:] else self._standing(own)
        standing.value = text(said, "quiet") * bool(said)
        box.disabled = not any(map(self._draft.is_open, own)) or any(r.id in effects.applied for r in own)
        members = next((members for members in self._parts.values() if node in members), ())
        is_open = any(self._draft.is_open(r) and _merge(r).duplicate in members for r in self._wanted)
        keep.disabled = not is_open or effects.now(node) != node
        mark(keep, "chosen", node in self._parts)

    def _standing(self, own: Sequence[Repair]) -> str:
        """Of a member that is not ticked."""
        is_rejected = any(repair.id in self._cards.rejected for repair in own)
        if any(repair in self._undecided for repair in own):
            return "Partly rejected, partly undecided" if is_rejected else "Left undecided"
        return "Rejected, and not proposed again" * is_rejected

    def _merges_of(self, node: int) -> list[Repair]:
        return [repair for repair in self._merges if node in _pair(repair)]

    def _keep(self, node: int) -> None:
        if own := [repair for repair in self._wanted if node in _pair(repair)]:
            self._draft.choose_survivor(own[0], node, {repair.id for repair in self._wanted})
            self._cards.changed()

    def _choose(self, node: int, box: Widget) -> None:
        if box.value != (node in self._ticked):  # or else it only follows the draft
            (self._tick if box.value else self._untick)(node)
            self._cards.changed()

    def _tick(self, node: int) -> None:
        draft = self._draft
        is_approved = {draft.decision(repair.id) for repair in self._open_and_wanted()} == {True}
        draft.ticked.add(node)
        for repair in self._open:
            if node in _pair(repair) and self._ticked.intersection(_pair(repair)):
                # Only an approval ends a recorded rejection.
                draft.decide([repair], is_approved or repair.id in draft.run.rejections or None)

    def _untick(self, node: int) -> None:
        """It rejects only the merges that would otherwise be made, as by Approve all."""
        own = [repair for repair in self._open_and_wanted() if node in _pair(repair)]
        self._draft.ticked.discard(node)
        self._draft.decide(own, None)
        self._cards.read_draft()
        self._read_draft()
        self._draft.decide([repair for repair in own if repair in self._unasked], False)


def _merge(repair: Repair) -> Merge:
    assert repair.merge
    return repair.merge


def _pair(repair: Repair) -> tuple[int, int]:
    return _merge(repair).survivor, _merge(repair).duplicate


def _excerpt(quoted: list[tuple[str, Excerpt]], sides: Sequence[Side], place: int) -> Excerpt | None:
    """They are in the order of the sides, but a side that no source names has none."""
    if quoted[1:]:
        return quoted[place][1]
    fits = [bool(quoted and side.source_count and side.name == quoted[0][0]) for side in sides]
    return quoted[0][1] if fits[place] and not all(fits) else None


def _match(repair: Repair) -> str:
    return "An uncertain match" if needs_a_person(repair) else "A confident match"


def _some(names: list[str], count: int) -> str:
    shown = [shortened(name, 80) for name in names[:_IN_A_TITLE]]
    return ", ".join(shown) + f" and {count - len(shown):,} more" * (count > len(shown))


def _told_apart(sides: dict[int, Side]) -> dict[int, str]:
    """Namesakes get their type, or else their sources, or else a number."""
    namesakes, labels = defaultdict(list), {}
    for node, side in sides.items():
        namesakes[side.name].append(node)
    for name, nodes in namesakes.items():
        tellings = (
            [sides[node].type or "no type" for node in nodes],
            [listing(sides[node].sources) or "no source" for node in nodes],
            [str(place + 1) for place in range(len(nodes))],
        )
        telling = next(marks for marks in tellings if len(set(marks)) == len(nodes))
        for node, own in zip(nodes, telling, strict=True):
            labels[node] = shortened(name, 200) + f" ({own})" * (len(nodes) > 1)
    return {node: labels[node] for node in sides}


def _in_words(names: Collection[str], most: int = _NAMED) -> str:
    listed = list(names)
    *first, last = listed if len(listed) <= most + 1 else [*listed[:most], f"{len(listed) - most:,} more"]
    return f"{', '.join(first)} and {last}" if first else last
