"""Rules of language and transliteration, which are data: those in rules/, then the user's own."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from msgspec import Struct

from kgwork._base.errors import KgworkError
from kgwork._base.files import TOML_MEBIBYTES, read_toml, read_utf8

_BUILT_IN = Path(__file__).parent / "rules"


class _RuleFile(Struct, forbid_unknown_fields=True):
    minor: list[str] = []
    articles: list[str] = []
    connectives: list[str] = []
    legal_forms: list[str] = []
    endings: list[str] = []
    plurals: dict[str, str] = {}
    words: dict[str, str] = {}
    letters: dict[str, str] = {}
    sounds: dict[str, str] = {}
    across_scripts: dict[str, str] = {}


@dataclass(frozen=True, eq=False)  # hashed by identity, to key caches cheaply
class NameRules:
    minor: frozenset[str]  # with the articles and the connectives
    articles: frozenset[str]
    connectives: frozenset[str]
    legal_forms: frozenset[str]
    endings: frozenset[str]
    words: Mapping[str, str]
    singular: Callable[[str], str]
    letters: Callable[[str], str]
    sounds: Callable[[str], str]
    across_scripts: Callable[[str], str]


def load_rules(paths: Sequence[str]) -> NameRules:
    own = [Path(path).absolute() for path in paths]
    for path in own:
        if not path.is_file():
            raise KgworkError(f"There is no rules file {path}. Correct `matching.rules` in kgwork.toml.")
    return _load(tuple((path, read_utf8(path, TOML_MEBIBYTES)) for path in own))


@lru_cache(maxsize=4)
def _load(own: tuple[tuple[Path, str], ...]) -> NameRules:
    """The contents are in the key, so that a notebook sees an edit."""
    paths = [*sorted(_BUILT_IN.glob("*.toml")), *(path for path, _ in own)]
    files = [read_toml(path, _RuleFile) for path in paths]

    def table(name: str) -> dict[str, str]:
        return {
            lower_case(old): lower_case(new)
            for file in files
            for old, new in getattr(file, name).items()
            if old
        }

    def listed(name: str) -> frozenset[str]:
        return frozenset(lower_case(word) for file in files for word in getattr(file, name))

    return NameRules(
        minor=listed("minor") | listed("articles") | listed("connectives"),
        articles=listed("articles") - listed("minor"),
        connectives=listed("connectives") - listed("minor"),
        legal_forms=listed("legal_forms"),
        endings=listed("endings"),
        words=table("words"),
        singular=_ending_replacer(table("plurals")),
        letters=_replacer(table("letters")),
        sounds=_replacer(table("sounds")),
        across_scripts=_replacer(table("across_scripts")),
    )


def lower_case(text: str) -> str:
    """For the rules and the names alike. Accents and spaces stay, since a rule may be about them."""
    return unicodedata.normalize("NFKC", text).casefold()


def _replacer(table: Mapping[str, str], before: str = "", after: str = "") -> Callable[[str], str]:
    longest_first = "|".join(map(re.escape, sorted(table, key=len, reverse=True)))
    pattern = re.compile(f"{before}(?:{longest_first}){after}")
    return partial(pattern.sub, lambda found: table[found[0]])


def _ending_replacer(table: Mapping[str, str]) -> Callable[[str], str]:
    replace, endings = _replacer(table, before="(?<=...)", after="$"), tuple(table)
    return lambda text: replace(text) if text.endswith(endings) else text
