"""How names are compared, and how values are written as JSON or for a spreadsheet."""

import re
import unicodedata

import msgspec

_ACCENTS = re.compile("[\u0300-\u036f]")
_STRAIGHT_QUOTES = {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_FORMULA_STARTS = ("=", "+", "-", "@")
_NEGATIVE_NUMBER = re.compile(r"-(?:[0-9]+\.?[0-9]*|\.[0-9]+)")


def fold_name(name: str) -> str:
    """Without letter case and extra spaces. Use it to decide whether two names or types are the same.

    Stored ids and fingerprints are made from it, so it must never change.
    """
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def fold_for_search(text: str) -> str:
    """Also without accents, ligatures and curly quotes. Use it to look for a name in text, or for what a
    person typed. It makes different names equal, so nothing that is stored may rest on it."""
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
        for curly, straight in _STRAIGHT_QUOTES.items():
            text = text.replace(curly, straight)
    return fold_name(text)


def one_line(text: str) -> str:
    """A terminal would obey a control character in a document's text."""
    return _CONTROL.sub(" ", text)


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def csv_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula and not _NEGATIVE_NUMBER.fullmatch(str(value)) else value
