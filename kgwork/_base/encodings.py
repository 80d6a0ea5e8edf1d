"""The one place where the bytes of a user's file become text."""

import re
from pathlib import Path
from typing import NamedTuple

from kgwork._base.errors import KgworkError

_READ_AS = "It was read as "
# Python's name and the user's. With DOS, Mac and ISO code pages too, short files are misread more often.
_ENCODINGS = {
    **dict.fromkeys(("ascii", "utf-8", "utf-8-sig"), "UTF-8"),
    **dict.fromkeys(("utf-16", "utf-16-le", "utf-16-be"), "UTF-16"),
    "utf-32": "UTF-32",
    **{f"cp{page}": f"Windows-{page}" for page in (874, 932, 949, *range(1250, 1259))},
    "gb18030": "GB18030",
    "big5hkscs": "Big5",
}
_LETTERS_SHOWN = 8
# A colour code, or the NULs that pad a field of fixed width.
_ADDED = re.compile(r"\x1b\[[\d;]*m|\x00(?<!\x00\x00)\x00*+(?!\w)")


class SavedText(NamedTuple):
    text: str  # with its own line ends, and no byte order mark
    codec: str  # which writes it as it was

    @property
    def note(self) -> str:
        """Empty for UTF-8. A code page is a guess, so its reader gets some letters to check."""
        name = _ENCODINGS[self.codec]
        if name.startswith("UTF"):
            return "" if name == "UTF-8" else f"{_READ_AS}{name}."
        letters = [letter for letter in dict.fromkeys(self.text) if letter > "~" and letter.isprintable()]
        shown = " ".join(letters[:_LETTERS_SHOWN]) or "only spaces and marks"
        return f"{_READ_AS}{name}, which gives {shown}. If that is wrong, save it as UTF-8."


def decoded(content: bytes, path: Path) -> SavedText:
    import chardet  # it is slow to import

    found = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS, compat_names=False
    )
    codec = found["encoding"] or "utf-8"
    try:
        text = content.decode(codec)
    except UnicodeDecodeError as error:
        raise KgworkError(
            f"{path} is not text in UTF-8, UTF-16 or a Windows code page, or is damaged. Save it as UTF-8."
        ) from error
    # Encodings share many letters. Of those that give this very text, the commonest is named.
    alike = (common for common in ("utf-8", "cp1252") if content.decode(common, "replace") == text)
    return SavedText(text, next(alike, codec))


def encoding_named_in(note: str) -> str | None:
    found = re.match(rf"{_READ_AS}([\w-]+)", note)
    return found[1] if found else None


def as_plain_text(text: str) -> str:
    """With one kind of line end, and without what terminals and old programs add."""
    return _ADDED.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
