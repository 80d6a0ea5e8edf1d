"""URLs in a form that may be written down, and by which a document is known whatever its credentials."""

import hashlib
import re
from urllib.parse import unquote_plus

_URL = re.compile(r"\w+://[^\s'\"]+")
_LOGIN = re.compile(r"(?<=//)[^/?#]*@")
_PATH_PARAMETER = re.compile(r";(\w*(?:sess|token)\w*=[^/;]*)", re.IGNORECASE)
_DIGEST = re.compile("~[0-9a-f]{16}")
# These say who fetches a document, and never which.
_CREDENTIAL = re.compile(
    r"x-(?:amz|goog|oss|obs|tos|bce)-.*|oauth_.*|q-(?:ak|sign|key|header|url).*|hdn(?:ts|ea|tl)"
    r"|.*(?:access|api|auth|bearer|private|security)[-_]?token|.*(?:api|subscription)[-_]?key"
    r"|client[-_]?secret|passw(?:or)?d|authorization|tempauth|jsessionid|phpsessid"
)
_SIGNATURE = re.compile(r"(?:sig|(?:.*[-_])?signature|hmac)=[^~]{12,}")  # a short one may be a shelf mark
# Without a signature these may be anything.
_OF_A_SIGNATURE = re.compile(
    "expires|policy|keyname|urlprefix|key-pair-id|googleaccessid|(?:aws|oss)accesskeyid|response-.*"
)
_OF_AZURES_SIGNATURE = re.compile("s[eiprstv]|spr|sip|srt|ses|sdd|scid|s[au]oid|sk[a-z]{1,5}|rsc[a-z]")
# Where a URL has none of these, its `token` may be what picks the document, as in a shared link.
_NAMES_A_DOCUMENT = re.compile(r"\.(?:pdf|docx|md|txt)\?|[?&](?:id|docid|file|filename)=", re.IGNORECASE)
# These may be a secret however short they are, or may pick the document.
_AMBIGUOUS = re.compile(
    r".*(?:token|secret|sess|credential|key|code|jwt|nonce).*"
    r"|(?:.*[-_.])?(?:sig|sign|signature|hmac|auth|tok|pwd|pass|passw(?:or)?d|ticket|otp)|k|t"
)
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
    parts = [(_name_of(part), part) for part in re.split("&(?:amp;)?", query) if part]
    credentials = _credentials_in(parts) | (
        {"token"} if _NAMES_A_DOCUMENT.search(f"{base}?{query}") else set()
    )
    kept = [_masked(name, part) for name, part in parts if name not in credentials]
    base = _PATH_PARAMETER.sub(lambda found: _in_path(found[1]), _LOGIN.sub("", base, 1))
    return base + f"?{'&'.join(kept)}" * bool(kept)


def with_digest(url: str) -> str:
    """As `without_secrets`, but unlike that of any other URL."""
    return f"{without_secrets(url)}#{_digest(url)}"


def with_plain_urls(text: str) -> str:
    """For an id, a fingerprint or a message, which may be or hold a URL."""
    if is_url(text):
        return without_secrets(text)
    return _URL.sub(lambda found: without_secrets(found[0]), text)


def _name_of(part: str) -> str:
    return unquote_plus(part.partition("=")[0]).lower()


def _credentials_in(parts: list[tuple[str, str]]) -> set[str]:
    """Only the unmistakable ones: two documents would share an id if what tells them apart were left out."""
    names = {name for name, _ in parts}
    found = {name for name, part in parts if _SIGNATURE.fullmatch(part.lower())}
    if found:
        found.update(filter(_OF_A_SIGNATURE.fullmatch, names))
    if "sig" in found and "sv" in names:
        found.update(filter(_OF_AZURES_SIGNATURE.fullmatch, names))
    return found.union(filter(_CREDENTIAL.fullmatch, names))


def _in_path(part: str) -> str:
    return "" if _CREDENTIAL.fullmatch(name := _name_of(part)) else f";{_masked(name, part)}"


def _masked(name: str, part: str) -> str:
    spelt, _, value = part.partition("=")
    if not value.strip("=") or _RANDOM.search(spelt):  # a token may stand alone
        return part if _DIGEST.fullmatch(part) or _PLAIN.fullmatch(spelt) else _digest(part)
    is_name = _NAMING.fullmatch(name) and not _RANDOM.search(unquote_plus(value))
    is_harmless = (is_name or _PLAIN.fullmatch(value)) and not _AMBIGUOUS.fullmatch(name)
    return part if is_harmless or _DIGEST.fullmatch(value) else f"{spelt}={_digest(value)}"


def _digest(text: str) -> str:
    return "~" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
