"""The card of a group of duplicates: which members become one, and which is left. groups.js does the same.

The group's merges form a tree. The choices are only decisions and swaps on those merges.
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


class GroupCard:
    def __init__(self, merges: Sequence[Repair], cards: Cards) -> None:
        self._merges, self._cards, self._draft = merges, cards, cards.draft
        self._sides = {
            node: side
            for repair in merges
            for node, side in zip(_pair(repair), _merge(repair).sides[::-1], strict=True)
        }
        self._labels = _told_apart(self._sides)
        self._outcome = html()
        cards.follow(self._outcome, self._refresh)
        choices = cards.choices(merges, lambda: [r for r in self._wanted if self._draft.is_open(r)])
        question = "The graph has both of these. Are they the same?"
        if merges[1:]:
            question = f"The graph has these {len(self._sides):,}. Are they the same? Untick any that is not."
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
        self.widget = column(top, self._outcome, *choices, members, *below, style="repair")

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

    def _refresh(self) -> None:
        draft, approved, rejected = self._draft, self._cards.approved, self._cards.rejected
        in_force = draft.run.journal.effects.applied
        made = [r for r in self._merges if r.id in in_force or (draft.is_open(r) and r.id in approved)]
        undecided = [
            r for r in self._merges if draft.is_open(r) and not (r.id in approved or r.id in rejected)
        ]
        self._wanted = sorted([*made, *undecided], key=lambda repair: repair.id)
        self._parts = self._parts_of(self._wanted)
        lines = [self._result(made)]
        if undecided:
            lines = [f"So far: {lines[0]}"] * bool(made)
            lines.append(f"If you approve{' the rest' * bool(made)}: {self._result(self._wanted)}")
        self._outcome.value = "".join(text(line, "outcome") for line in lines)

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
            sentences.append(f"{_in_words(apart.values())} {'stay' if len(apart) > 1 else 'stays'} apart")
        return " ".join(f"{sentence.removesuffix('.')}." for sentence in sentences) or "Nothing is merged."

    def _member(self, node: int) -> Widget:
        box = widgets.Checkbox(indent=False)
        keep = button("Keep this name", partial(self._keep, node), "keep", tooltip=self._labels[node])
        self._cards.follow(keep, partial(self._refresh_member, node, box, keep))
        on_change(box, partial(self._choose, node, box))
        show_if(box, self._merges[1:])
        return row(box, html(*self._about(node)), keep, style="item").add_class("member")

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

    def _refresh_member(self, node: int, box: Widget, keep: Widget) -> None:
        own, effects = self._merges_of(node), self._draft.run.journal.effects
        box.value = self._is_in(node)
        box.disabled = not any(map(self._draft.is_open, own)) or any(r.id in effects.applied for r in own)
        members = next((members for members in self._parts.values() if node in members), ())
        is_open = any(self._draft.is_open(r) and _merge(r).duplicate in members for r in self._wanted)
        keep.disabled = not is_open or effects.now(node) != node
        mark(keep, "chosen", node in self._parts)

    def _merges_of(self, node: int) -> list[Repair]:
        return [repair for repair in self._merges if node in _pair(repair)]

    def _is_in(self, node: int) -> bool:
        return any(node in members for members in self._parts.values())

    def _keep(self, node: int) -> None:
        if own := [repair for repair in self._wanted if node in _pair(repair)]:
            self._draft.choose_survivor(own[0], node, {repair.id for repair in self._wanted})
            self._cards.changed()

    def _choose(self, node: int, box: Widget) -> None:
        """A member that is left out is merged with nothing. One that comes back joins those that are in."""
        if box.value == self._is_in(node):  # it only follows the draft
            return
        draft = self._draft
        own = [repair for repair in self._merges_of(node) if draft.is_open(repair)]
        if not box.value:
            draft.decide(own, False)
        else:
            decisions = {draft.decision(repair.id) for repair in self._wanted if draft.is_open(repair)}
            for repair in [r for r in own if any(map(self._is_in, _pair(r)))] or own[:1]:
                # Only an approval ends a recorded rejection.
                draft.decide([repair], decisions == {True} or repair.id in draft.run.rejections or None)
        self._cards.changed()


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
