"""Domains: data that says what the lines of a kind of document mean.

docs/reference/documents.md has each key.
"""

import os
import re
from pathlib import Path

from msgspec import Struct

from kgwork._base.errors import KgworkError
from kgwork._base.files import read_toml
from kgwork._matching.records import Affinity

_BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("domains").glob("*.toml"))}


class _Strict(Struct, forbid_unknown_fields=True, frozen=True):
    """A misspelt key is an error, never a rule that is silently not kept."""


class SectionRule(_Strict, frozen=True):
    names: tuple[str, ...] = ()
    letters: tuple[str, ...] = ()  # abbreviations
    numbered: bool = False  # there are several, so its letter with a number marks one anywhere
    attached: bool = False  # a part of the section before it


class Domain(_Strict, frozen=True):
    """With no sections, a document goes by its own headings."""

    sections: dict[str, SectionRule] = {}
    untyped: tuple[str, ...] = ()  # labels that are dropped, and start nothing
    scripts: dict[str, tuple[str, ...]] = {}  # the headers that announce each
    metadata: dict[str, tuple[str, ...]] = {}
    translation: str = "meaning"  # the kind of metadata that an unmarked one is
    # Regular expressions, each sought in a line.
    parts: dict[str, str] = {}
    boilerplate: tuple[str, ...] = ()
    lyric_sign: str | None = None  # a script's lyric has it, and its prose has not
    mentions: dict[str, tuple[str, ...]] = {}  # by type, with a group `name`
    affinity: tuple[Affinity, ...] = ()

    def __post_init__(self) -> None:
        named = [pattern for patterns in self.mentions.values() for pattern in patterns]
        for pattern in (*named, *self.parts.values(), *self.boilerplate, self.lyric_sign or ""):
            try:
                groups = re.compile(pattern).groupindex
            except re.error as error:
                raise ValueError(f"{pattern!r} is not a regular expression ({error})") from error
            if pattern in named and "name" not in groups:
                raise ValueError(f"the mention {pattern!r} has no group (?P<name>...)")

    def is_boilerplate(self, line: str) -> bool:
        return any(re.search(pattern, line, re.IGNORECASE) for pattern in self.boilerplate)


def is_built_in(name: str) -> bool:
    return name in _BUILT_IN


def domain_name(name_or_file: str | os.PathLike[str]) -> str | None:
    """As it holds from any folder. None is the default."""
    if (name := os.fspath(name_or_file)) in ("", "default"):
        return None
    return name if is_built_in(name) else os.path.abspath(name)


def load_domain(name_or_file: str | os.PathLike[str] | None) -> Domain:
    if name_or_file in (None, "default"):
        return Domain()
    path = _BUILT_IN.get(os.fspath(name_or_file or "")) or Path(name_or_file or "")
    if not path.is_file():
        names = ", ".join(["default", *_BUILT_IN])
        raise KgworkError(f"There is no domain {name_or_file}. Give --domain one of {names}, or a TOML file.")
    return read_toml(path, Domain)
