"""`--sources` as the address of a PostgreSQL database. It holds no password, so it may be written down."""

import ipaddress
import os
import re
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from kgwork._base.errors import KgworkError
from kgwork._graph.connect import environment

# Also what a `Path` makes of an address, and libpq's other way to write one.
_NO_FOLDER = re.compile(r"^\s*[a-z][a-z0-9+]+:[/\\]|\b(host|password|dbname)\s*=", re.IGNORECASE)
_FORM = "postgresql://user@host:5432/database"
_FROM_ENVIRONMENT = {
    "PGPASSWORD": "password",
    "PGUSER": "user",
    "PGSSLMODE": "sslmode",
    "PGSSLROOTCERT": "sslrootcert",
    "PGOPTIONS": "options",
}


class Address(NamedTuple):
    user: str
    host: str  # or the folder of a socket
    port: int
    database: str
    workspace: str = ""
    model: str = ""  # the ending of the vector tables' names

    def __str__(self) -> str:
        user = f"{quote(self.user, safe='')}@" if self.user else ""
        host = f"[{self.host}]" if ":" in self.host else quote(self.host, safe="")
        query = urlencode({name: value for name in ("workspace", "model") if (value := getattr(self, name))})
        return f"postgresql://{user}{host}:{self.port}/{quote(self.database, safe='')}?{query}".rstrip("?")

    def login(self) -> dict[str, str | int]:
        """libpq's keywords. It reads the environment itself, but not `.env`."""
        given = environment()
        login = {keyword: given[name] for name, keyword in _FROM_ENVIRONMENT.items() if name in given}
        login |= {"user": self.user} if self.user else {}
        fixed = {"application_name": "kgwork", "client_encoding": "UTF8", "connect_timeout": "10"}
        return {**login, **fixed, "host": self.host, "port": self.port, "dbname": self.database}


def address_in(sources: str | os.PathLike[str] | None) -> Address | None:
    """None for a folder. No message repeats what was given, which may hold a password."""
    text = os.fspath(sources or "")
    if not _NO_FOLDER.search(text) or os.path.isdir(text):
        return None
    wrong = KgworkError(f"--sources must be a folder, or look like {_FORM}. The password goes in PGPASSWORD.")
    try:
        parts = urlsplit(text)
        port = parts.port or int(environment().get("PGPORT") or 5432)
        options = dict(parse_qsl(parts.query, strict_parsing=True))
    except ValueError:
        raise wrong from None
    if parts.password is not None or "password" in options:
        raise KgworkError(
            "The address in --sources may not hold a password. Set PGPASSWORD in the environment or in .env."
        )
    host = unquote(parts.hostname or "")
    is_plain = host and "," not in host and "@" not in parts.path + parts.query and not parts.fragment
    if not (parts.scheme in ("postgresql", "postgres") and is_plain and parts.path[1:]):
        raise wrong
    if options.keys() - {"workspace", "model"}:
        raise KgworkError(
            "The address in --sources takes only `workspace` and `model` after its `?`. "
            "Give other options in PostgreSQL's own variables, such as PGSSLMODE."
        )
    return Address(unquote(parts.username or ""), host, port, unquote(parts.path[1:]), **options)


def from_run(sources: str | None) -> str | None:
    """The sources that a run has stored. A run must not decide where a login goes."""
    address = address_in(sources)
    if address and not (_is_loopback(address.host) or _is_named(address.host)):
        raise KgworkError(
            f"This run's sources are in PostgreSQL on {address.host!r}. If that is your server, set PGHOST "
            "to that name in the environment or in .env, and run this again."
        )
    return sources


def _is_named(host: str) -> bool:
    return host.lower() == environment().get("PGHOST", "").lower()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
