"""Files with no extension, which only their content tells from keys, settings and programs."""

import re
from pathlib import Path, PurePath

from kgwork._base.errors import KgworkError
from kgwork._base.files import read_saved

_LARGEST_IN_A_FOLDER = 20 * 2**20  # each is read whole in every run, and larger ones are dumps
_DOT_OF_NO_EXTENSION = re.compile(r"(?<=\d)\.(?=\d)|\.(?= |$)")  # Apache-2.0, Dr. Who
# Control codes, or the start of HTML, XML, PDF, PostScript, RTF or JSON.
_NOT_PLAIN = re.compile(r"[\x00-\x08\x0e-\x19]|\A\s*(?:<[!?]|<html|%PDF|%!|\{)", re.IGNORECASE)
_SECRET_NAME = re.compile(
    r"(?:.*[\W_])?(?:pass(?:word|wd|phrase)|secret|credential|token|key)s?", re.IGNORECASE
)
_SCRIPT_OR_KEY = re.compile(r"\A#!|PRIVATE KEY(?: BLOCK)?-----")
# Not a comment, a setting or an assignment.
_RUNNING_LINE = re.compile(r"^(?![ \t]*(?:#|;|//|--|/\*))[^=$\n]+$", re.MULTILINE)
_LETTERS = r"[^\x00-@\[-`{-\x7f]+"  # all that is not ASCII counts, for the marks of other scripts
_WORD = re.compile(rf"(?<!\S)[(\"'*]*({_LETTERS}(?:['-]{_LETTERS})*)[)\"'*.,;:!?]*(?!\S)")
_SENTENCE_END = re.compile(r"[^\x00-@][.!?][)\"']?(?!\S)|[\u0964\u3002\u061f\u06d4]")
_LEAST_IN_WORDS = 0.75  # of its letters
_SAMPLE = 20_000  # characters


def is_bare(path: PurePath) -> bool:
    return "." not in _DOT_OF_NO_EXTENSION.sub("", path.name)


def is_plain_text(path: Path) -> bool:
    """Enough for a file that the user has named."""
    return _plain_text(path) is not None


def is_prose(path: Path) -> bool:
    """What a file in a folder must be, since nobody chose it: sentences, with no sign of a secret."""
    if _SECRET_NAME.fullmatch(path.name) or path.stat().st_size > _LARGEST_IN_A_FOLDER:
        return False
    text = _plain_text(path)
    if text is None or _SCRIPT_OR_KEY.search(text):
        return False
    running = "\n".join(_RUNNING_LINE.findall(text[:_SAMPLE]))
    in_words, in_all = (
        sum(map(str.isalpha, part)) for part in ("".join(_WORD.findall(running)), text[:_SAMPLE])
    )
    return in_words >= _LEAST_IN_WORDS * in_all and bool(_SENTENCE_END.search(running))


def _plain_text(path: Path) -> str | None:
    if not path.is_file():  # reading a pipe would never end
        return None
    try:
        text = read_saved(path).text
    except KgworkError:
        return None
    return None if _NOT_PLAIN.search(text) else text
