"""Names that a purge has replaced by their hashes. A decision holds again wherever such a name is met."""

from collections.abc import Iterable

from kgwork._base.text import fold_name
from kgwork._graph.values import digest

_MARK = "hash:"


def hidden(name: str, *, exactly: bool) -> str:
    """Stored decisions depend on every detail here."""
    return _MARK + digest(["exactly", name] if exactly else fold_name(name))


def is_hidden(name: str) -> bool:
    return name.startswith(_MARK)


def by_hash(names: Iterable[str]) -> dict[str, str]:
    return {hidden(name, exactly=exactly): name for name in names for exactly in (False, True)}
