"""URLs in a form that may be written down, and by which a document is known whatever its token."""

import hashlib
import re
from urllib.parse import unquote_plus

_URL = re.compile(r"\w+://[^\s'\"]+")
_LOGIN = re.compile(r"(?<=//)[^/?#]*@")
_SESSION = re.compile(r";\w*(?:sess|token)\w*=[^/;]*", re.IGNORECASE)  # within the path
_DIGEST = re.compile("~[0-9a-f]{16}")
# These say who may fetch a document, and until when.
_CREDENTIAL = re.compile(
    r"x-(?:amz|goog|oss|obs|tos|bce)-.*|oauth_.*|q-(?:ak|sign|key|header|url).*"
    r"|.*(?:token|secret|signature|passw(?:or)?d|credentials?|hmac|jwt|sessid|session[-_]?id|nonce)"
    r"|.*(?:api|access|auth|secret|subscription|private|license)[-_]?(?:key|code)(?:[-_]?id)?"
    r"|(?:.*[-_.])?(?:sig|sign|auth|tok|pwd|pass|expires?|expiry|expiration|expires[-_]at)"
    r"|authorization|tempauth|session|ticket|otp|exp|googleaccessid|key-pair-id|hdn(?:ts|ea|tl)"
)
# These come with a signature, at Azure, CloudFront and nginx among others. Without one they may be anything.
_OF_A_SIGNATURE = re.compile(
    "s[cdeiprstv]|spr|sip|srt|ses|sdd|scid|s[au]oid|sk[a-z]{1,5}|rsc[a-z]|response-.*"
    "|policy|keyname|urlprefix|md5|e|ts|timestamp"
)
_MAY_BE_CREDENTIAL = ("key", "code", "k", "t")  # if its value looks like one
_KEY = re.compile(r"[\w+=%-]{8,}")
_NAMING = re.compile(
    r"(?:.*[-_])?(?:id|doc|document|file|filename|name|path|title|page|article|lang|format|type|version)"
    r"|docid|pageid|p|q|v|action|view|export|download|date|year"
)
_PLAIN = re.compile(r"[\w.-]{0,5}|[0-9]{1,9}|[a-z]{1,10}")  # too short to be a token
_RANDOM = re.compile(r"(?=[a-z]*[0-9])(?=[0-9]*[a-z])[a-z0-9]{12,}|[\w+/=-]{32,}|[?=@]", re.IGNORECASE)


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def without_secrets(url: str) -> str:
    """Without its login, fragment and credentials. Another value that could be a secret becomes its digest.

    >>> without_secrets("https://example.org/get?id=7&token=abc&share=Zm9vYmFyMTIz#top")
    'https://example.org/get?id=7&share=~0dd13c18d06a051b'
    """
    base, _, query = url.partition("#")[0].partition("?")
    parts = [(unquote_plus(part.partition("=")[0]).lower(), part) for part in re.split("&(?:amp;)?", query)]
    is_signed = any(_CREDENTIAL.fullmatch(name) for name, _ in parts)
    kept = [
        _masked(name, part)
        for name, part in parts
        if part and not (_is_credential(name, part) or (is_signed and _OF_A_SIGNATURE.fullmatch(name)))
    ]
    return _SESSION.sub("", _LOGIN.sub("", base, 1)) + f"?{'&'.join(kept)}" * bool(kept)


def told_apart(url: str) -> str:
    """As `without_secrets`, but unlike that of any URL with other credentials."""
    fetched, _, fragment = url.partition("#")
    if (plain := without_secrets(url)) == fetched:
        return url if _DIGEST.fullmatch(fragment) else plain
    return with_digest(fetched)


def with_digest(url: str) -> str:
    return f"{without_secrets(url)}#{_digest(url)}"


def with_plain_urls(text: str) -> str:
    """For an id, a fingerprint or a message, which may be or hold a URL."""
    if is_url(text):
        return without_secrets(text)
    return _URL.sub(lambda found: without_secrets(found[0]), text)


def _is_credential(name: str, part: str) -> bool:
    looks_like_one = name in _MAY_BE_CREDENTIAL and _KEY.fullmatch(part.partition("=")[2])
    return bool(looks_like_one or _CREDENTIAL.fullmatch(name))


def _masked(name: str, part: str) -> str:
    spelt, _, value = part.partition("=")
    if not value.strip("=") or _RANDOM.search(spelt):  # a token may stand alone
        return part if _DIGEST.fullmatch(part) or _PLAIN.fullmatch(spelt) else _digest(part)
    is_name = _NAMING.fullmatch(name) and not _RANDOM.search(unquote_plus(value))
    is_plain = name not in _MAY_BE_CREDENTIAL and _PLAIN.fullmatch(value)
    return part if is_name or is_plain or _DIGEST.fullmatch(value) else f"{spelt}={_digest(value)}"


def _digest(text: str) -> str:
    return "~" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
