"""HTML with links into the kernel. A whole table or chart is then one widget, and one message."""

from collections.abc import Callable, Iterable
from html import escape
from importlib.resources import files
from itertools import count
from typing import NamedTuple, TypeAlias

from kgwork._report.words import brief, shortened
from kgwork._workbench.scripted import Scripted

_NUMBERS = count()
_SCRIPT = files(__package__).joinpath("clickable.js").read_text(encoding="utf-8")


class Link(NamedTuple):
    label: str
    act: Callable[[], object]
    style: str = ""
    html: str = ""  # to show in place of the label
    ticked: bool | None = None  # unless None, it is a checkbox


Parts: TypeAlias = Iterable[str | Link]  # each text is HTML


def plain(value: object, most: int = 300) -> str:
    """As HTML."""
    return escape(shortened(brief(str(value)), most))


class Clickable(Scripted):
    def __init__(self, parts: Parts = ()) -> None:
        super().__init__(_SCRIPT, "")
        self.on_msg(self._follow)
        self.show(parts)

    def show(self, parts: Parts) -> None:
        numbered = [(next(_NUMBERS), part) for part in parts]
        self.links = {number: part for number, part in numbered if isinstance(part, Link)}
        self.value = "".join(_button(n, part) if isinstance(part, Link) else part for n, part in numbered)

    def reveal(self) -> None:
        """Scroll to it, or to its table's headings, if that is out of view."""
        self.send("reveal")

    def _follow(self, _: object, number: int, __: object) -> None:
        if link := self.links.get(number):  # or else it was on an earlier page
            link.act()


def _button(number: int, link: Link) -> str:
    label, common = plain(link.label), f'data-link="{number}" class="{link.style or "link"}"'
    if link.ticked is not None:
        return f'<input type="checkbox" {common} aria-label="{label}"{" checked" * link.ticked}>'
    named = f' aria-label="{label}" title="{label}"' if link.html else ""
    return f"<button {common}{named}>{link.html or label}</button>"
