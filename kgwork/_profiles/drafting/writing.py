"""A draft as TOML. Whatever came from the graph is written as a quoted string, in comments too."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from kgwork._base.errors import listing

Setting: TypeAlias = str | int | bool | list[str]

_WIDTH = 110


@dataclass
class Table:
    header: str  # empty for the top level
    comment: str = ""
    entries: list[tuple[str, Setting, str]] = field(default_factory=list)
    is_left_out: bool = False

    def set(self, key: str, value: Setting | None, why: str = "") -> None:
        """An empty value is the default, and is not written."""
        if value:
            self.entries.append((key, value, why))


def quoted(text: object) -> str:
    """What a terminal or an editor would obey is escaped."""
    escaped = str(text).replace("\\", "\\\\").replace('"', '\\"')
    return '"{}"'.format("".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in escaped))


def kinds_in_words(kinds: Iterable[tuple[str, ...]]) -> str:
    return listing(quoted(":".join(kind)) if kind else "no label" for kind in kinds)


def as_toml(tables: Iterable[Table]) -> str:
    return "\n\n".join("\n".join(_lines(table)) for table in tables) + "\n"


def _lines(table: Table) -> Iterator[str]:
    yield from _comment(table.comment)
    start = "# " * table.is_left_out
    yield from [start + table.header] if table.header else []
    for key, value, why in table.entries:
        line = f"{start}{key} = {_written(value, start)}"
        if why and len(line) + len(why) + 4 <= _WIDTH:
            yield f"{line}  # {why}"
        else:
            yield from (*_comment(why), line)


def _comment(text: str) -> Iterator[str]:
    for paragraph in text.split("\n"):
        lines = textwrap.wrap(paragraph, _WIDTH - 2, break_long_words=False, break_on_hyphens=False)
        yield from (f"# {line}" for line in lines)


def _written(value: Setting, start: str) -> str:
    if isinstance(value, list):
        items = list(map(quoted, value))
        if len(line := f"[{', '.join(items)}]") < _WIDTH - 20:
            return line
        return "".join(["[", *(f"\n{start}    {item}," for item in items), f"\n{start}]"])
    return quoted(value) if isinstance(value, str) else str(value).lower()
