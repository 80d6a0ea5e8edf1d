"""A source that a forgotten entity was erased from still has that entity in its input."""

from typing import NamedTuple

from kgwork._commit.input.version import Version
from kgwork._commit.previous import by_key
from kgwork._graph.model import Node
from kgwork._graph.store import Transaction
from kgwork._provenance.contributions import DOCUMENT, ERASED, nameless_id

WOULD_RETURN = "An entity was erased from it, and this version would bring that back. Take it out first."


class Erased(NamedTuple):
    is_same_version: bool  # and so nothing is written
    warning: str


def erased_from(transaction: Transaction, version: Version, document: Node | None) -> Erased | None:
    """A source whose id spelt the name has another id now."""
    renamed = nameless_id(version.source)
    stored = document or by_key(transaction, DOCUMENT, [renamed]).get(renamed)
    if version.is_rescored or not (stored and ERASED in stored.properties):
        return None
    if stored.properties[ERASED] in (version.digest, version.document.get("fingerprint")):
        return Erased(True, WOULD_RETURN)
    earlier = "" if document else f" The graph also has the earlier version, as {renamed}."
    return Erased(
        False,
        f"An entity was erased from an earlier version. If this one has it, forget it again.{earlier}",
    )
