"""The card of a forget: one decision, with the report's lists of what goes, is rewritten and stays."""

from collections.abc import Iterator, Sequence
from functools import partial

from kgwork._base.errors import counted, listing
from kgwork._base.text import fold_for_search
from kgwork._plan.repair import Repair
from kgwork._plan.subsets import with_needs_of_forget
from kgwork._report.forget import Line, Part
from kgwork._workbench.parts import Widget, column, html, text
from kgwork._workbench.review_cards import Cards, macro, paged

_LINES = 15  # to a page


def forget_card(steps: Sequence[Repair], cards: Cards, search: str) -> Widget:
    """With words to search for, its lists have only the lines that they find."""
    run, numbers = cards.draft.run, {step.id for step in steps}
    view = cards.forget
    assert view
    whole = "This is one decision: all of it is done, or none."
    if needs := [repair.id for repair in with_needs_of_forget(run.plan, steps) if repair.id not in numbers]:
        others = f"{counted(len(needs), 'other repair')} that it needs: {listing(needs)}"
        whole += f" To approve it is also to approve {others}."
    # Of the steps that a reviewer has rejected, one is enough to say who and why.
    told = [steps[0], *[step for step in steps if step.id in run.rejections][:1]]
    skips = dict.fromkeys(cards.row(step).why for step in steps if run.statuses[step.id].reason)
    top = html(
        cards.title("The forget", steps),
        text(whole),
        *map(text, dict.fromkeys(line for step in told for line in cards.row(step).decided)),
        *(text(warning, "warning") for warning in (*list(skips)[:_LINES], *view.warnings) if warning),
    )
    words = fold_for_search(search).split()
    parts = (widget for part in view.parts for widget in _part(part, cards, words))
    return column(top, *cards.choices(steps, decide=cards.draft.decide_forget), *parts, style="repair")


def _part(part: Part, cards: Cards, words: list[str]) -> Iterator[Widget]:
    repairs = cards.draft.run.plan.repairs

    def is_found(line: Line) -> bool:
        said = " ".join([line.name, line.remark, *(repairs[number - 1].reason for number in line.steps)])
        return all(word in fold_for_search(said) for word in words)

    yield html(text(part.title, "subheading"), text(part.explanation, "quiet"))
    for listed in part.lists:
        if lines := list(filter(is_found, listed.lines)) if words else listed.lines:
            title = listed.title + f", {len(lines):,} found" * (len(lines) < len(listed.lines))
            shown = partial(paged, lines, partial(_line, cards), _LINES)
            yield cards.fold(title, (part.title, listed.title), shown)


def _line(cards: Cards, line: Line) -> Widget:
    if not line.steps:
        return html(text(line.name), text(line.remark, "quiet"))
    steps = [cards.draft.run.plan.repairs[number - 1] for number in line.steps]

    def details() -> Widget:
        return html(*(macro("article")(cards.row(step), cards.details(step)) for step in steps))

    flag = " (see the warning)" * any(step.notes for step in steps)
    return cards.fold(line.name + flag, (line.name, *line.steps), details)
