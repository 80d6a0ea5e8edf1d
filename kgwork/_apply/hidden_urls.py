"""Keep the tokens of some URLs out of a journal, and put them back for an undo."""

import hashlib
import re
from collections.abc import Callable, Mapping

import msgspec

_SIGN = b"#kgwork-hidden-"
_LEFT_OVER = re.compile(_SIGN + b"[0-9a-f]{16}")
_DEPTH = 3  # a record is JSON, and so are some of its values


class HiddenUrls:
    """It works on a record's JSON, since a document's id is part of many of its values."""

    def __init__(self, plain: Mapping[str, str]) -> None:
        """`plain` has each URL without its secrets."""
        hidden = {}
        for url, without in plain.items():
            for _ in range(_DEPTH):
                url, without = _escaped(url), _escaped(without)
                digest = hashlib.sha256(url.encode()).hexdigest()[:16]
                hidden[url.encode()] = without.encode() + _SIGN + digest.encode()
        self.hide = _replacing(hidden)
        self._reveal = _replacing({shown: url for url, shown in hidden.items()})

    def reveal(self, record: bytes) -> bytes:
        """A URL that is not among these stays without its token."""
        return _LEFT_OVER.sub(b"", self._reveal(record)) if _SIGN in record else record


def _escaped(text: str) -> str:
    return msgspec.json.encode(text)[1:-1].decode()


def _replacing(new: Mapping[bytes, bytes]) -> Callable[[bytes], bytes]:
    if not new:
        return lambda record: record
    longest_first = re.compile(b"|".join(map(re.escape, sorted(new, key=len, reverse=True))))
    return lambda record: longest_first.sub(lambda found: new[found[0]], record)
