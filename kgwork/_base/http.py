"""What every HTTP client here shares: how long to wait, and what of an answer may be shown."""

import contextlib
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from urllib.parse import unquote

PAUSES = (0.5, 1, 2)  # before each further try, unless the server names its own
LONGEST_PAUSE = 120
_EXCERPT = 200
# Of an address: a password, a value in its query, or a long step of its path.
_SECRET_PARTS = re.compile(r"(?<=:)[^:/@]+(?=@)|(?<==)[^&#]{4,}|(?<=/)[^/?#]{16,}")


def asked_pause(headers: Mapping[str, str], default: float) -> float:
    """In seconds. `headers` ignores the case of its keys."""
    with contextlib.suppress(KeyError, ValueError):
        return max(0.0, float(headers["Retry-After-Ms"]) / 1000)
    with contextlib.suppress(KeyError, ValueError):
        return max(0.0, float(headers["Retry-After"]))
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["Retry-After"]).timestamp() - time.time())
    return default


def excerpt(text: str, token: str, url: str) -> str:
    """The start of what a service said, which may quote the request's secrets."""
    for secret in filter(None, [token, *_SECRET_PARTS.findall(url)]):
        for spelling in secret, unquote(secret), secret.replace("/", r"\/"):
            text = text.replace(spelling, "…")
    return " ".join(text.split())[:_EXCERPT] or "no text"
