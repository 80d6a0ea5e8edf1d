"""Printing what may hold a name from a graph or a file."""

from typing import TextIO

from kgwork._base.text import one_line


def say(*parts: object, sep: str = "\n", file: TextIO | None = None) -> None:
    """A line for each part. Of the control characters, only a line break reaches the terminal."""
    print(*map(one_line, sep.join(map(str, parts)).split("\n")), sep="\n", file=file)
